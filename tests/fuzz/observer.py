"""Any packets, lines, codes and link events, in both directions, become states with known atoms.

The first byte picks the bench. Each line after it is one event: a letter for what happens, a byte for the
time that has passed, a byte for the role and EEP, and the rest.
"""

from itertools import product

from stptester.judge.labelling import label_anew, observer_for
from stptester.records import Record, Role, ScenarioHeader, Start
from stptester.stpiss.describer import Describer
from stptester.stpiss.settings import Bench, DeviceSettings
from stptester.stpiss.suite import StpIss
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind, Packet
from stptester.text import MILLISECOND
from tests.stpiss.wire.layouts import MESSAGE, ODD

_STARTS = [
    Start(
        1,
        ScenarioHeader("fuzz", probed=probed),
        Bench(device=DeviceSettings(background_applications=(2,), buffer_packets=2), layout=layout),
        observable=("link", "console", "inside") if driver == "console" else ("link",),
        driven_by=driver,
    )
    for layout, probed, driver in product(
        (Layout(), ODD), (True, False), ("console", "echo", "operator", "nothing")
    )
]
_ROLES = (None, "opening", "closing", "stale", *Describer.roles)
_KINDS = tuple(Kind)
_LABELS = ("rcv", "snd", "snd_ack", "disc", "ack", "rt", "lt", "msg_req")


def _event(letter: str, rest: bytes, role: Role | None = None) -> bytes:
    return letter.encode() + bytes((1, _ROLES.index(role))) + rest


_OPENING = [_event("P", b"\x02\x01\x01\x01a", "opening"), _event("p", b"\x03\x01\x01\x00")]
_SCRIPTS = [
    [
        _event("P", b"\x01\x01\x02\x01b"),
        _event("i", b"\x01\x01\x02\x01b"),
        _event("l", b"ind urgent ok 1 62"),
    ],
    [
        *(_event("L", b"send 1 general g 32 1 63", "request"), _event("l", b"ok")),
        *(_event("p", b"\x02\x01\x05\x01c"), _event("p", b"\x02\x01\x05\x01c", "lost")),
        *(_event("P", b"\x03\x01\x05\x00"), _event("l", b"status 1 acked")),
    ],
    [
        *(_event("L", b"hold"), _event("l", b"ok"), _event("L", b"set resend 9"), _event("l", b"ok")),
        *(_event("L", b"send 2 command ng 32 1 6364", "request"), _event("l", b"full")),
        *(_event("L", b"release"), _event("L", b"flush"), _event("L", b"reset"), _event("l", b"error x")),
        *(_event("l", b"status 2 expired"), _event("l", b"unsupported")),
    ],
    [_event("C", b"\x01"), _event("l", b"code 1"), _event("L", b"code 2"), _event("c", b"\x02")],
    [
        _event("S", b"\x00"),
        _event("s", b"\x01"),
        _event("s", b"\x02"),
        _event("R", MESSAGE),
        _event("r", b"?"),
    ],
    [_event("P", b"\x02\x01\x07\x01d", "request"), _event("p", b"\x02\x01\x08\x01d")],
]
SEEDS: list[bytes] = [
    bytes([bench]) + b"\n".join(_OPENING + script) for bench in (0, 1, 2, 7, 8) for script in _SCRIPTS
]


def run_one(data: bytes) -> None:
    start = _STARTS[data[0] % len(_STARTS) if data else 0]
    observer, records, now_ns = observer_for(start), [], 0
    for line in data[1:].split(b"\n"):
        if len(line) >= 4:
            now_ns += line[1] * line[1] * MILLISECOND // 16
            seen = Record("log", now_ns, role=_ROLES[line[2] % len(_ROLES)], eep=line[2] > 240)
            records += observer.observe(_filled(seen, chr(line[0]), line[3:], start.bench.layout))
            observer.deadline_ns()
    assert all(atom in StpIss.vocabulary.atoms for record in records for atom in record.atoms)
    assert list(label_anew(start, records)) == records


def _filled(seen: Record, letter: str, rest: bytes, layout: Layout) -> Record:
    """A capital letter goes to the device."""
    seen.dir = "out" if letter.isupper() else "in"
    match letter.lower():
        case "p":
            seen.bytes = _well_formed(rest, layout, to_device=letter.isupper()).hex()
        case "i":
            seen.dir, seen.bytes = "inside", _well_formed(rest, layout, to_device=letter.islower()).hex()
            seen.labels = (_LABELS[rest[0] // len(_KINDS) % len(_LABELS)],)
        case "l":
            seen.line = rest.decode("ascii", "backslashreplace")
        case "c":
            seen.code = rest[0]
        case "s":
            seen.link = ("restart", "down", "up")[rest[0] % 3]
        case _:
            seen.bytes = rest.hex()
    return seen


def _well_formed(fields: bytes, layout: Layout, to_device: bool) -> bytes:
    kind, application, packet_id, guaranteed = fields[:4].ljust(4, b"\x01")
    addresses = (0x40, 0x20) if to_device else (0x20, 0x40)
    packet = Packet(
        _KINDS[kind % 4], *addresses, application % 4, packet_id, bool(guaranteed & 1), fields[4:]
    )
    return codec_for(layout).encode(packet)
