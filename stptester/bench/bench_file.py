"""Reads a bench file, and checks that its tables agree with each other."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from stptester.bench.toml_file import Place, TomlFile
from stptester.errors import InputError
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind


def load_bench(path: Path | None, link_url: str | None = None) -> Bench:
    """The bench in the file, or the default one, with `link_url` in place of its own."""
    if link_url is not None and not link_url.strip():
        # An unset variable in a script must not fall back on the simulator, and pass.
        raise InputError("the URL given for the link is empty")
    bench = Bench()
    if path is not None:
        file = TomlFile.read(path)
        bench = file.convert(file.table, Bench)
        for place, cause in _disagreements(bench):
            raise file.error(cause, place)
    return replace(bench, link=replace(bench.link, url=link_url)) if link_url else bench


def file_hash(path: Path | None) -> str:
    return sha256(path.read_bytes()).hexdigest() if path else ""


def _disagreements(bench: Bench) -> Iterator[tuple[Place, str]]:
    codec, device = codec_for(bench.layout), bench.device
    try:
        codec.check_examples()
    except ValueError as error:
        yield ("layout", "examples"), str(error)
    yield from _too_wide(bench)
    if bench.tester.address == device.address:
        yield ("device", "address"), "the tester has the same address"
    if device.foreign_protocol == bench.layout.protocol_id:
        yield ("device", "foreign_protocol"), "this is the layout's own protocol_id; choose another"
    command, message = codec.shape(Kind.COMMAND), codec.shape(Kind.GENERAL)
    for payload in device.safe_commands:
        if not command.smallest <= len(payload) <= command.largest:
            sizes = f"{command.smallest} to {command.largest} bytes"
            yield ("device", "safe_commands"), f"'{payload.hex()}' is not a command payload of {sizes}"
    if len(device.message_prefix) > message.largest:
        yield ("device", "message_prefix"), f"longer than the largest payload, {message.largest} bytes"


def _too_wide(bench: Bench) -> Iterator[tuple[Place, str]]:
    values = (
        (("tester", "address"), bench.tester.address, ("source", "destination")),
        (("device", "address"), bench.device.address, ("source", "destination")),
        (("device", "application"), bench.device.application, ("application",)),
    )
    for place, value, fields in values:
        for kind in Kind:
            for field in fields:
                width = codec_for(bench.layout).shape(kind).width(field)
                if width and value >> width:
                    yield place, f"{value} does not fit the {width} bits of the layout's {field} field"
