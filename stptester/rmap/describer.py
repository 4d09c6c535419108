"""RMAP packets in words, and whose they are, for timelines, captures, `decode` and `doctor`."""

from collections.abc import Hashable, Iterator, Mapping
from importlib.resources import files
from textwrap import wrap
from types import MappingProxyType

from spwlink import Packet
from stptester.records import Direction, Identity, other_protocol
from stptester.rmap.settings import Bench
from stptester.rmap.wire.codec import Fault, decode_reply, names_rmap, read_header
from stptester.rmap.wire.wording import Reading, read_packet

_DATA_BYTES_PER_LINE = 16
_DRAFT_CRC = "A device built to draft E of the standard uses another CRC, which this tool does not support."


class _Dissection:
    def __init__(self, bench: Bench, data: bytes, eep: bool, direction: Direction | None) -> None:
        self._bench, self._data, self._eep, self._direction = bench, data, eep, direction
        self._reading = read_packet(data, False)

    @property
    def text(self) -> str:
        bench, fields = self._bench, dict(self.fields)
        usual = {"target": bench.device.address, "key": bench.rmap.key, "initiator": bench.tester.address}
        unusual = [
            f"{name} 0x{fields[name]:02X}" for name in usual if fields.get(name, usual[name]) != usual[name]
        ]
        reading = read_packet(self._data, True) if self._eep else self._reading
        return reading.with_clauses(*unusual)

    @property
    def fields(self) -> list[tuple[str, int]]:
        return self._reading.fields()

    @property
    def right_addresses(self) -> int:
        packet, bench = self._reading.packet, self._bench
        if packet is None or not self._goes_its_way():
            return 0
        return (packet.target == bench.device.address) + (packet.initiator == bench.tester.address)

    @property
    def identity(self) -> Identity:
        reading, packet, judged = self._reading, self._reading.packet, False
        if self._data and self._direction:
            judged = self._is_stimulus() if self._direction == "out" else self._is_response()
        if packet is None:
            return (
                Identity("RMAP", "? -> ?", judged)
                if names_rmap(self._data)
                else other_protocol(self._data, judged=judged)
            )
        ends = f"0x{packet.initiator:02x}", f"0x{packet.target:02x}"
        # With no router to consume it, a reply keeps the path that its command asked for.
        in_place = not reading.path or (reading.is_reply and self._bench.link.direct)
        return Identity(
            "RMAP",
            " -> ".join(reversed(ends) if reading.is_reply else ends),
            judged,
            fits=self._goes_its_way()
            and in_place
            and not reading.problems
            and self._is_target(packet.target),
            answer=reading.is_reply,
            exchange=None if Fault.HEADER_CRC in reading.problems else (packet.initiator, packet.transaction),
        )

    def _goes_its_way(self) -> bool:
        """Commands go to the target, and replies come from it."""
        return self._direction == ("in" if self._reading.is_reply else "out")

    def _is_target(self, address: int) -> bool:
        """Whether the logical address is known to lead to the target."""
        return address in (*self._bench.own_addresses, self._bench.rmap.wrong_address)

    def _is_stimulus(self) -> bool:
        """Whatever reaches the target, of any protocol, and what may write its scratch by another address."""
        bench, data = self._bench, self._data
        if bench.link.direct or self._is_target(data[0]):
            return True
        command, scratch = read_header(data) if names_rmap(data) else None, bench.rmap.scratch
        if command is None or scratch is None:
            return False
        return command.carries_data and scratch.holds(command.address, 1, bench.rmap.address_unit)

    def _is_response(self) -> bool:
        bench, data, reading = self._bench, self._data, self._reading
        reply = decode_reply(data)
        if reply and Fault.HEADER_CRC not in reply.faults and self._is_target(reply.reply.target):
            # Even with a wrong protocol id or packet type.
            return True
        if reading.packet and reading.is_reply and Fault.HEADER_CRC not in reading.problems:
            return bench.link.direct or self._is_target(reading.packet.target)
        damaged_reply = names_rmap(data) and data[0] == bench.tester.address and bool(reading.problems)
        return damaged_reply or not bench.device.other_traffic


class Describer:
    roles: Mapping[str, str] = MappingProxyType(
        {
            "set-up": "part of backing up scratch before the test",
            "register": "address given by the scenario",
            "swallowed": "the reply to this command may be merged into an earlier, damaged reply",
            "read_back": "memory check",
            "not_kept": "the data that was read back differs",
            "spoiled": "a link or recording error affects this exchange",
        }
    )
    #: A target only answers, and an answer cannot be judged without its command.
    one_way_rules: tuple[str, ...] = ()
    has_layout = False
    #: RMAP has no console.
    unseen_effects: Mapping[str, str] = MappingProxyType({})

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._explained: set[Hashable] = set()

    def dissect(self, data: bytes, eep: bool, direction: Direction | None) -> _Dissection:
        return _Dissection(self._bench, data, eep, direction)

    def decode(self, pieces: list[bytes], eep: bool) -> tuple[list[str], bool]:
        """Pieces are packets if each has a header; otherwise a shell has split one packet at its spaces."""
        readings = [read_packet(piece, eep) for piece in pieces]
        if not all(each.packet for each in readings) and all(each.problems for each in readings):
            readings = [read_packet(b"".join(pieces), eep)]
        return ["\n".join(_lines(each)) for each in readings], not any(map(_is_faulty, readings))

    def diagnose_once(self, whole: Packet) -> list[str]:
        strip, reading = self._bench.link.strip, read_packet(whole.data, whole.eep)
        advice = []
        if Fault.HEADER_CRC in reading.problems:
            advice = [_DRAFT_CRC]
        elif reading.packet and len(reading.path) != strip and not (self._bench.link.direct and not strip):
            size = len(reading.path)
            advice = [f"The header begins at byte {size}. Write under [link]: strip = {size}"]
        if whole.eep or tuple(advice) in self._explained:
            return []
        self._explained.add(tuple(advice))
        return advice

    def settings_for(self, data: bytes, direction: Direction | None) -> list[str]:
        bench, reading = self._bench, read_packet(data, False)
        if reading.packet is None or reading.problems:
            return []
        settings = []
        if reading.path and not reading.is_reply:
            settings.append(f"under [link]: path = {list(reading.path)}")
        elif reading.path and not bench.link.direct:
            settings.append(f"under [link]: strip = {bench.link.strip + len(reading.path)}")
        if reading.packet.target != bench.device.address:
            settings.append(f"under [device]: address = 0x{reading.packet.target:02X}")
        return settings

    def dissector(self) -> str:
        return files("stptester.rmap.wire").joinpath("dissector.lua").read_text("utf-8")


def _is_faulty(reading: Reading) -> bool:
    return bool(reading.problems or reading.clauses)


def _lines(reading: Reading) -> Iterator[str]:
    yield f"{'FAULTY' if _is_faulty(reading) else 'CORRECT'}  {reading.with_clauses()}"
    for name, value in reading.fields():
        yield f"  {name:<11}  {f'0x{value:02X}':<12}  {value}"
    for number, line in enumerate(wrap(reading.parse()[1].hex(" "), 3 * _DATA_BYTES_PER_LINE)):
        yield f"  {'' if number else 'data':<11}  {line}"
    if Fault.HEADER_CRC in reading.problems:
        yield f"  {_DRAFT_CRC}"
