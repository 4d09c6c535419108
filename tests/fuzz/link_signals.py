"""Any signals in a trace of the link suite are labelled with known atoms, in order, and can be drawn."""

from stptester.records import Record
from stptester.spacewire.describer import lanes_of
from stptester.spacewire.observer.atoms import VOCABULARY
from stptester.spacewire.observer.observer import PinObserver
from stptester.spacewire.settings import Bench, SpaceWireSettings

_BENCH = Bench(spacewire=SpaceWireSettings(connected=("data", "ticks", "link-start")))
_NAMES = [
    "design",
    "tester",
    "sent",
    "pause",
    "offered",
    "tick",
    "controls",
    "received",
    "ticked",
    "handshake",
    "drained",
    "reset_timer",
]
_NULL = [1, 3, 2, 3, 1, 3, 1, 0]

SEEDS: list[bytes] = [
    b"".join(bytes([10, 0, 0, level]) for level in _NULL * 4)
    + bytes([9, 2, 1, 4, 9, 2, 1, 2, 255, 10, 0, 0]),
    bytes(range(256)) * 2,
]


def run_one(data: bytes) -> None:
    """Four bytes give a signal: the time since the last, its name, and its value."""
    observer, t, records = PinObserver(_BENCH), 0, []
    for step, name, high, low in zip(*(data[at::4] for at in range(4)), strict=False):
        t += step**2
        signal = t, _NAMES[name % len(_NAMES)], int.from_bytes([high, low], signed=True)
        records += observer.observe(Record("log", t, dir="inside", signals=(signal,)))
    assert all(set(record.atoms) <= VOCABULARY.atoms.keys() for record in records)
    assert [record.t for record in records] == sorted(record.t for record in records)
    lanes_of(records)
