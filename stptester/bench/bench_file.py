"""Reads a bench file, and checks that its tables agree with each other."""

from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from stptester.bench.toml_file import TomlFile
from stptester.errors import InputError
from stptester.protocol import protocol_name, suite_named
from stptester.settings import DEFAULT_PROTOCOL, Bench, LinkSettings


class BenchSource(NamedTuple):
    """How the user named a bench."""

    file: Path | None = None
    link_url: str | None = None
    protocol: str | None = None

    @property
    def options(self) -> tuple[str, ...]:
        """The same, as words of a command line."""
        named = zip(("--bench", "--link", "--protocol"), self, strict=True)
        return tuple(str(word) for option in named if option[1] for word in option)


def file_hash(path: Path | None) -> str:
    return sha256(path.read_bytes()).hexdigest() if path else ""


def load_bench(path: Path | None, link_url: str | None = None, protocol: str | None = None) -> Bench:
    """The bench in the file, or the protocol's default one, with `link_url` in place of its own."""
    if link_url is not None and not link_url.strip():
        # An unset variable in a script must not fall back on the simulator, and pass.
        raise InputError("the URL given for the link is empty")
    wanted = protocol_name(protocol or DEFAULT_PROTOCOL)
    if path is None:
        bench = suite_named(wanted).settings()
    else:
        file = TomlFile.read(path)
        named = file.protocol() or DEFAULT_PROTOCOL
        if protocol and named != wanted:
            raise InputError(
                f"this bench file is for {named}, not {wanted}; change `protocol` in the file, or leave out"
                " the protocol option",
                path,
            )
        bench = replace(file.convert(file.table, suite_named(named).settings), protocol=named)
        for place, cause in bench.disagreements():
            raise file.error(cause, place)
        if commands := bench.simulator:
            folder = path.absolute().parent / commands.folder
            bench = bench.with_simulator(replace(commands, folder=str(folder)))
    return _on_link(bench, replace(bench.link, url=link_url)) if link_url else bench


def _on_link(bench: Bench, link: LinkSettings) -> Bench:
    if link.scheme == "hdl" and bench.link.scheme != "hdl":
        # The file's console is that of the unit which the simulation stands in for.
        return bench.on_link_of(Bench(link))
    return replace(bench, link=link)
