"""`doctor` on an STP-ISS bench. It sends correct messages, acks, and `release` on the console."""

from collections.abc import Iterator, Sequence

import spwlink
from stptester.findings import Finding, Grade
from stptester.records import Record
from stptester.stpiss.tester.doctor.console import check_console, check_deliveries
from stptester.stpiss.tester.doctor.layout import check_layout
from stptester.stpiss.tester.doctor.notes import Notes
from stptester.stpiss.tester.doctor.timing import check_round_trips
from stptester.stpiss.tester.doctor.traffic import check_driver, check_exchange, check_traffic
from stptester.stpiss.tester.lower_tester import LowerTester
from stptester.stpiss.tester.to_device import ToDeviceSteps
from stptester.stpiss.wire.packet import Kind
from stptester.text import MILLISECOND, SECOND

ROUND_TRIPS = 20
#: Long enough to hear telemetry that comes once a second.
LISTEN_NS = 1200 * MILLISECOND

_PATIENCE_NS = SECOND
# Keeps the messages from being a burst, and lets an echo and a console keep up.
_PAUSE_NS = 20 * MILLISECOND


def examine(tester: LowerTester, steps: ToDeviceSteps, records: Sequence[Record]) -> Iterator[Finding]:
    yield from check_layout(tester.bench.layout)
    unstripped: list[spwlink.Packet] = []
    tester.station.tap = unstripped.append
    # A console that could not be opened has been reported already.
    missing = tester.bench.device.console and not (tester.station.console or tester.station.traits.simulated)
    console = None if missing else check_console(tester, records)
    if console:
        yield console
    _exchange(tester, steps)
    notes = Notes(tester.bench, records, unstripped)
    yield from check_exchange(notes)
    if any(probe.ack for probe in notes.probes):
        yield check_round_trips(notes, tester.station.link)
        yield from check_driver(notes, tester.station.traits.driven_by)
        if console and console.grade is not Grade.FIX:
            yield from check_deliveries(notes, tester.station)
    yield from check_traffic(notes)


def _exchange(tester: LowerTester, steps: ToDeviceSteps) -> None:
    timing = tester.bench.timing

    def answered(kind: Kind) -> bool:
        tester.wait(_PAUSE_NS)
        message = steps.send_correct(kind, "opening")
        return tester.wait(max(_PATIENCE_NS, 2 * timing.ack_within), lambda: message.answered)

    tester.station.start_watching()
    # A second try, as in a run: one packet may be lost, and one kind may be broken.
    if answered(Kind.GENERAL) or answered(Kind.URGENT):
        for _ in range(ROUND_TRIPS - 1):
            if not answered(Kind.GENERAL):
                break
    listen_ns = timing.telemetry_within if tester.chooser else LISTEN_NS
    tester.wait(max(listen_ns, timing.console_within + timing.ack_within))
