"""Whose an overheard packet is, and whether it bears on the target."""

from stptester.records import Direction, Identity, other_protocol
from stptester.rmap.settings import Bench
from stptester.rmap.wire.codec import Fault, decode_reply, names_rmap, read_header
from stptester.rmap.wire.wording import Reading, read_packet


def identify(bench: Bench, data: bytes, direction: Direction | None) -> Identity:
    reading = read_packet(data, False)
    judged = bool(data) and direction is not None
    judged = judged and (
        _is_stimulus(bench, data) if direction == "out" else _is_response(bench, data, reading)
    )
    if not (reading.fields or names_rmap(data)):
        return other_protocol(data, judged=judged)
    fields = dict(reading.fields)
    ends = [f"0x{fields[name]:02x}" if name in fields else "?" for name in ("initiator", "target")]
    # With no router to consume it, a reply keeps the path that its command asked for.
    in_place = not reading.path or (reading.is_reply and bench.link.direct)
    its_way = direction == ("in" if reading.is_reply else "out")
    return Identity(
        "RMAP",
        " -> ".join(reversed(ends) if reading.is_reply else ends),
        judged,
        fits=its_way and in_place and not reading.problems and fields.get("target") in _addresses(bench),
        answer=reading.is_reply,
    )


def _addresses(bench: Bench) -> set[int]:
    """Those that are known to lead to the target."""
    wrong = bench.rmap.wrong_address
    return {bench.device.address} if wrong is None else {bench.device.address, wrong}


def _is_stimulus(bench: Bench, data: bytes) -> bool:
    """Whatever reaches the target, of any protocol, and what may write its scratch by another address."""
    if bench.link.direct or data[0] in _addresses(bench):
        return True
    command, scratch = read_header(data) if names_rmap(data) else None, bench.rmap.scratch
    return bool(
        command
        and scratch
        and command.carries_data
        and scratch.holds(command.address, 1, bench.rmap.address_unit)
    )


def _is_response(bench: Bench, data: bytes, reading: Reading) -> bool:
    reply = decode_reply(data)
    if reply and Fault.HEADER_CRC not in reply.faults and reply.reply.target in _addresses(bench):
        # Even with a wrong protocol id or packet type.
        return True
    if reading.is_reply and Fault.HEADER_CRC not in reading.problems:
        return bench.link.direct or dict(reading.fields)["target"] in _addresses(bench)
    damaged_reply = names_rmap(data) and data[0] == bench.tester.address and bool(reading.problems)
    return damaged_reply or not bench.device.other_traffic
