"""A new bench file: every key, with its default and a comment. For an HDL design, a test bench too."""

import json
import re
from pathlib import Path

from spwlink.hdl.settings import MODELS
from stptester.bench.bench_file import load_bench
from stptester.bench.simulation import completed
from stptester.errors import InputError
from stptester.protocol import suite_named
from stptester.station.connection import Connection

_HDL_TEMPLATES = Path(__file__).with_name("hdl_templates")
_SUFFIXES = {"vhdl": "vhd", "verilog": "v"}


def write_template(path: Path, link_url: str | None, protocol: str | None, overwrite: bool) -> None:
    bench = load_bench(None, link_url, protocol)
    Connection(completed(bench), only_looking=True).close()  # Refuses a bad URL before anything is written.
    _write({path: _template(bench.protocol, bench.link.url.strip())}, overwrite)


def write_hdl_templates(
    path: Path, language: str, attachment: str, protocol: str | None, overwrite: bool
) -> list[Path]:
    """Gives the bench file, the bus models and the test bench."""
    suffix, bench = _SUFFIXES[language], load_bench(None, None, protocol)
    models = [MODELS / f"spw_{attachment}.{suffix}"]
    if bench.plays_edges:
        if attachment != "pins":
            raise InputError(f"{bench.protocol} is tested at the pins; leave --stream out")
        attachment = "link"
        models.append(MODELS / f"spw_link.{suffix}")
    names = '", "'.join(model.name for model in models)
    commands = (_HDL_TEMPLATES / f"simulator.{suffix}.toml").read_text("utf-8").replace("MODEL", names)
    text = _template(bench.protocol, "hdl://" if bench.plays_edges else "hdl://?rate=10")
    text = re.sub(r"(?m)^(\w+ = ).*# with --hdl: ", r"\1", text)
    text = text.replace("Every value is the default, so any line can be left out.", "It runs an HDL design.")
    text = text.replace("\n[tester]", f"\n{commands}\n[tester]").replace("direct = false ", "direct = true  ")
    # A simulated millisecond takes seconds.
    text = re.sub(r'(?m)^(\w+ = "\d+)ms"', r'\1us"', text)
    files = {
        path: text,
        **{path.parent / model.name: model.read_text("utf-8") for model in models},
        path.parent / f"tb.{suffix}": (_HDL_TEMPLATES / f"tb_{attachment}.{suffix}").read_text("utf-8"),
    }
    if len(files) < len(models) + 2:
        raise InputError("is the name of the test bench or the bus model; choose another", path)
    _write(files, overwrite)
    return list(files)


def _template(protocol: str, url: str) -> str:
    template = (suite_named(protocol).folder / "bench_template.toml").read_text("utf-8")
    # A JSON string is a TOML string too.
    return template.replace('url = "sim://"', f"url = {json.dumps(url, ensure_ascii=False)}")


def _write(files: dict[Path, str], overwrite: bool) -> None:
    """Writes none if one is in the way."""
    for path in files:
        if path.is_dir():
            raise InputError(f"is a folder; name a file, such as {path / 'bench.toml'}", path)
        if path.exists() and not overwrite:
            raise InputError("already exists; choose another place, or add --force to replace it", path)
    for path, text in files.items():
        try:
            file = path.open("w" if overwrite else "x", encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot be created: {error.strerror}", path) from error
        with file:
            file.write(text)
