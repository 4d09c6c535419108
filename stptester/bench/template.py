"""A new bench file: every key, with its default and a comment."""

import json
from pathlib import Path

from stptester.bench.bench_file import load_bench
from stptester.errors import InputError
from stptester.protocol import protocol_named
from stptester.station.connection import Connection


def write_template(path: Path, link_url: str | None, protocol: str | None, overwrite: bool) -> None:
    bench = load_bench(None, link_url, protocol)
    Connection(bench).close()  # Refuses a bad URL before anything is written.
    template = (protocol_named(bench.protocol).folder / "bench_template.toml").read_text("utf-8")
    # A JSON string is a TOML string too.
    url = json.dumps(bench.link.url.strip(), ensure_ascii=False)
    if path.is_dir():
        raise InputError(f"is a folder; name a file, such as {path / 'bench.toml'}", path)
    try:
        file = path.open("w" if overwrite else "x", encoding="utf-8")
    except FileExistsError as error:
        raise InputError("already exists; choose another name, or add --force to replace it", path) from error
    except OSError as error:
        raise InputError(f"cannot be created: {error.strerror}", path) from error
    with file:
        file.write(template.replace('url = "sim://"', f"url = {url}"))
