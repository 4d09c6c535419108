"""Any bytes, in either direction, decode, can be told in words, and are labelled with known atoms."""

from stptester.records import FORMAT, Record, Start
from stptester.rmap.describer import Describer
from stptester.rmap.observer.atoms import VOCABULARY
from stptester.rmap.observer.observer import Observer
from stptester.rmap.settings import Bench
from stptester.rmap.simulator.build import build_target, for_a_run
from stptester.rmap.wire.codec import command_header_size, sealed
from tests.rmap.patterns import ANNEX_A, RMW

_BENCH = for_a_run(Bench())
_SEPARATOR = b"\xee\xee"

SEEDS: list[bytes] = [
    _SEPARATOR.join(b"\0" + each[1] + _SEPARATOR + b"\1" + each[2] + each[3] for each in [*ANNEX_A, RMW])
]


def run_one(data: bytes) -> None:
    """A packet's first byte gives its direction, its end marker, its time, and whether to mend its CRC."""
    observer, describer, t = Observer(Start(FORMAT, bench=_BENCH)), Describer(_BENCH), 0
    target = build_target(_BENCH, "ordinary", None, "link").firmware
    for piece in filter(None, data.split(_SEPARATOR)):
        flags, packet = piece[0], piece[1:]
        if flags & 8 and len(packet) > 2:
            size = command_header_size(packet[2])
            packet = sealed(packet[: size - 1]) + packet[size:]
        direction, eep, t = "in" if flags & 1 else "out", bool(flags & 2), t + (10**8 if flags & 4 else 1)
        assert describer.dissect(packet, eep, direction).text.isprintable()
        describer.decode([packet], eep)
        arrivals = [each.data for each in target.receive(packet, eep)] if flags & 16 else []
        for way, each in [(direction, packet), *(("in", reply) for reply in arrivals)]:
            for state in observer.observe(Record("log", t, dir=way, bytes=each.hex(), eep=eep)):
                assert set(state.atoms) <= VOCABULARY.atoms.keys()
