"""Where a bench file's simulator commands run, and when they must not."""

import re
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from stptester.settings import Bench

_COPY = re.compile(r"bench(-\d+)?\.toml", re.IGNORECASE)
_COMMAND_IN_URL = re.compile(r"^\s*hdl://[^?]*", re.IGNORECASE)


def as_read_from(path: Path, bench: Bench) -> Bench:
    """Commands run from the file's own folder. A run folder may be a stranger's, so its copy loses them."""
    link = bench.link
    if _is_a_runs_copy(path.resolve()):
        link = replace(link, url=_COMMAND_IN_URL.sub("hdl://", link.url), simulator=UNSET)
    elif commands := bench.simulator:
        link = replace(
            link, simulator=replace(commands, folder=str(path.absolute().parent / commands.folder))
        )
    return replace(bench, link=link)


def _is_a_runs_copy(path: Path) -> bool:
    folder = path.parent
    return bool(_COPY.fullmatch(path.name)) and (
        (folder / "report.json").exists() or any(folder.glob("[0-9][0-9][0-9]*-*.jsonl*"))
    )
