"""RMAP packets in words, for timelines, `decode`, `listen` and `doctor`."""

from collections.abc import Hashable, Iterator, Mapping
from importlib.resources import files
from textwrap import wrap
from types import MappingProxyType

from spwlink import Packet
from stptester.records import Direction
from stptester.rmap.settings import Bench
from stptester.rmap.wire.codec import Fault
from stptester.rmap.wire.wording import Reading, read_packet

_DATA_BYTES_PER_LINE = 16
_DRAFT_CRC = "A device built to draft E of the standard uses another CRC, which this tool does not speak."


class Describer:
    roles: Mapping[str, str] = MappingProxyType(
        {
            "set-up": "saves the scratch memory",
            "register": "the scenario's own address",
            "read_back": "its memory is read back",
        }
    )

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._explained: set[Hashable] = set()

    def describe(self, data: bytes, eep: bool, direction: Direction) -> str:
        reading, bench = read_packet(data, eep), self._bench
        fields = dict(reading.fields)
        usual = {"target": bench.device.address, "key": bench.rmap.key, "initiator": bench.tester.address}
        unusual = [
            f"{name} 0x{fields[name]:02X}" for name in usual if fields.get(name, usual[name]) != usual[name]
        ]
        return ", ".join([str(reading), *unusual])

    def fields(self, data: bytes, direction: Direction) -> list[tuple[str, int]]:
        return read_packet(data, False).fields

    def right_addresses(self, data: bytes, direction: Direction) -> int:
        """Commands go to the target, and replies come from it."""
        reading = read_packet(data, False)
        if reading.is_reply == (direction == "out") or not reading.fields:
            return 0
        fields = dict(reading.fields)
        return (fields["target"] == self._bench.device.address) + (
            fields["initiator"] == self._bench.tester.address
        )

    def decode(self, pieces: list[bytes], eep: bool) -> tuple[list[str], bool]:
        """Pieces are packets if each has a header; otherwise a shell has split one packet at its spaces."""
        readings = [read_packet(piece, eep) for piece in pieces]
        if not all(each.fields for each in readings) and all(each.problems for each in readings):
            readings = [read_packet(b"".join(pieces), eep)]
        return ["\n".join(_lines(each)) for each in readings], not any(each.problems for each in readings)

    def diagnose_once(self, whole: Packet) -> list[str]:
        strip, reading = self._bench.link.strip, read_packet(whole.data, whole.eep)
        advice = []
        if Fault.HEADER_CRC in reading.problems:
            advice = [_DRAFT_CRC]
        elif reading.fields and len(reading.path) != strip and not (self._bench.link.direct and not strip):
            size = len(reading.path)
            advice = [f"The header begins at byte {size}. Write under [link]: strip = {size}"]
        if whole.eep or tuple(advice) in self._explained:
            return []
        self._explained.add(tuple(advice))
        return advice

    def dissector(self) -> str:
        return files("stptester.rmap.wire").joinpath("dissector.lua").read_text("utf-8")


def _lines(reading: Reading) -> Iterator[str]:
    yield f"{'FAULTY' if reading.problems else 'CORRECT'}  {reading}"
    for name, value in reading.fields:
        yield f"  {name:<11}  {f'0x{value:02X}':<12}  {value}"
    for number, line in enumerate(wrap(reading.data.hex(" "), 3 * _DATA_BYTES_PER_LINE)):
        yield f"  {'' if number else 'data':<11}  {line}"
    if Fault.HEADER_CRC in reading.problems:
        yield f"  {_DRAFT_CRC}"
