"""`doctor` on an STP-ISS bench. It sends correct messages, acks, and `release` on the console."""

from collections.abc import Iterator, Sequence
from math import ceil
from statistics import median_low

import spwlink
from stptester.findings import Finding, Grade, fix, note, ok
from stptester.records import FORMAT, Record, Start
from stptester.stpiss.observer.windows import Delays
from stptester.stpiss.tester.doctor.console import check_console, check_deliveries
from stptester.stpiss.tester.doctor.notes import Notes
from stptester.stpiss.tester.doctor.traffic import check_driver, check_exchange, check_traffic
from stptester.stpiss.tester.lower_tester import LowerTester
from stptester.stpiss.tester.to_device import ToDeviceSteps
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.filler import filler_list, filler_warnings
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind
from stptester.text import MILLISECOND, SECOND, format_ms

ROUND_TRIPS = 20
#: Long enough to hear telemetry that comes once a second.
LISTEN_NS = 1200 * MILLISECOND

_PATIENCE_NS = SECOND
# Keeps the messages from being a burst, and lets an echo and a console keep up.
_PAUSE_NS = 20 * MILLISECOND


def examine(tester: LowerTester, steps: ToDeviceSteps, records: Sequence[Record]) -> Iterator[Finding]:
    yield from _check_layout(tester.bench.layout)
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
    if tester.bench.layout.provisional:
        yield _offer_examples(notes)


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


def _check_layout(layout: Layout) -> Iterator[Finding]:
    """What the layout leaves unjudged."""
    if listed := filler_list(layout):
        yield ok("filler", listed)
    yield from (note("filler", warning) for warning in filler_warnings(layout))


def _offer_examples(notes: Notes) -> Finding:
    layout = notes.bench.layout
    text = f"{layout.what_is_unconfirmed[0].upper()}{layout.what_is_unconfirmed[1:]}."
    new = {kind: data.hex() for kind, data in notes.examples.items() if data.hex() not in layout.examples}
    # The default layout goes without a note: the banner marks it.
    finding = note if layout.unconfirmed else ok
    if not new:
        return finding("examples", text, "Add a real packet of each kind to `examples` under [layout].")
    lines = [f'  "{example}",' for example in layout.examples]
    lines += [f'  "{example}",  # {kind.value}' for kind, example in new.items()]
    advice = "The device sent packets that fit. To keep them as examples, write under [layout]:"
    return finding("examples", text, advice, "examples = [", *lines, "]")


def check_round_trips(notes: Notes, link: spwlink.Link) -> Finding:
    answered = [probe for probe in notes.probes if probe.ack]
    within_ns = notes.bench.timing.ack_within
    allowed_ns = within_ns + _time_on_the_link_ns(notes, link)
    trips_ns = [probe.trip_ns for probe in answered]
    text = (
        f"Median {format_ms(median_low(trips_ns))} of {len(answered)},"
        f" longest {format_ms(max(trips_ns))}; ack_within is {format_ms(within_ns)}."
    )
    unstalled_ns = [probe.trip_ns - probe.stalled_ns for probe in answered]
    if max(unstalled_ns) <= allowed_ns:
        return ok("round trip", text)
    late = sum(trip_ns > allowed_ns for trip_ns in unstalled_ns)
    enough_ms = ceil(1.5 * max(unstalled_ns) / MILLISECOND)
    return (fix if 2 * late > len(answered) else note)(
        "round trip",
        text,
        f"{late} came late, which would fail the rule 'ack' in a run. Use --loopback to time the adapter"
        " alone.",
        "If the adapter is slow, or the device is allowed to be, write under [timing]: ack_within ="
        f' "{enough_ms}ms"',
    )


def _time_on_the_link_ns(notes: Notes, link: spwlink.Link) -> int:
    """What a run adds to `ack_within` for a message of this size."""
    bench = notes.bench
    start = Start(FORMAT, byte_ns=link.byte_ns, latency_ns=link.latency_ns)
    delays = Delays(start, bench, codec_for(bench.layout).shape(Kind.GENERAL))
    delays.sent(0, len(notes.probes[0].data))
    return delays.link_ns
