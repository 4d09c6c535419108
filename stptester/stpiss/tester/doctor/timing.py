"""`doctor` on time: the round trip against `ack_within`, and the host's stalls against `tolerance`."""

from math import ceil
from statistics import median_low

from stptester.bench.doctor.findings import Finding, fix, note, ok
from stptester.judge.stalls import Stalls
from stptester.records import FORMAT, Start
from stptester.stpiss.observer.delays import Delays
from stptester.stpiss.tester.doctor.notes import Visit
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind
from stptester.text import MILLISECOND, format_ms


def check_round_trips(visit: Visit) -> Finding:
    answered = [probe for probe in visit.probes if probe.ack]
    within_ns = visit.bench.timing.ack_within
    allowed_ns = within_ns + _time_on_the_link_ns(visit)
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


def check_stalls(visit: Visit) -> Finding:
    tolerance_ns, longest_ns = visit.bench.timing.tolerance, Stalls.among(visit.stalls).longest_ns
    if not longest_ns:
        return ok("host", f"It never stood still; tolerance is {format_ms(tolerance_ns)}.")
    text = f"It stood still for up to {format_ms(longest_ns)}; tolerance is {format_ms(tolerance_ns)}."
    if longest_ns <= min(tolerance_ns, visit.bench.timing.ack_within):
        return ok("host", text)
    return note(
        "host",
        text,
        "A stall never fails the device, but it can make a scenario inconclusive.",
        "Close other programs, or lengthen the device's timers and [timing] with them.",
    )


def _time_on_the_link_ns(visit: Visit) -> int:
    """What a run adds to `ack_within` for a message of this size."""
    link, bench = visit.station.link, visit.bench
    start = Start(FORMAT, byte_ns=link.byte_ns, latency_ns=link.latency_ns)
    delays = Delays(start, bench, codec_for(bench.layout).shape(Kind.GENERAL))
    delays.sent(0, len(visit.probes[0].data))
    return delays.link_ns
