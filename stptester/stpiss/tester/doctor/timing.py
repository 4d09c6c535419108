"""`doctor` on time: the round trip against `ack_within`."""

from math import ceil
from statistics import median_low

from spwlink import Link
from stptester.findings import Finding, fix, note, ok
from stptester.records import FORMAT, Start
from stptester.stpiss.observer.windows import Delays
from stptester.stpiss.tester.doctor.notes import Notes
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind
from stptester.text import MILLISECOND, format_ms


def check_round_trips(notes: Notes, link: Link) -> Finding:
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
        f"{late} came late, which in a run fails the rule ack. --loopback times the adapter alone.",
        f'If the adapter is slow, or the device may be, write under [timing]: ack_within = "{enough_ms}ms"',
    )


def _time_on_the_link_ns(notes: Notes, link: Link) -> int:
    """What a run adds to `ack_within` for a message of this size."""
    bench = notes.bench
    start = Start(FORMAT, byte_ns=link.byte_ns, latency_ns=link.latency_ns)
    delays = Delays(start, bench, codec_for(bench.layout).shape(Kind.GENERAL))
    delays.sent(0, len(notes.probes[0].data))
    return delays.link_ns
