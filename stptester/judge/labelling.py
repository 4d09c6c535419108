"""Traffic that is already recorded, through the observer: a capture, or a trace under other settings."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from spwlink import LinkUrl, UrlError
from spwlink.link import byte_time_ns
from spwlink.settings import BridgeSettings, SerialSettings
from stptester.protocol import suite_for, suite_named
from stptester.records import FORMAT, Record, Start
from stptester.settings import Bench, LinkSettings
from stptester.station.traffic import Observer
from stptester.trace.recorder import Recorder


def label_anew(start: Start, records: Iterable[Record], slack_ns: int = 0) -> Iterator[Record]:
    """The same traffic, with the states that `start` gives it."""
    observer = observer_for(start, slack_ns)
    for record in records:
        if record.dir is not None:
            yield from observer.observe(
                replace(record, event="log", packet=None, atoms=(), note="", measured=None)
            )
        elif record.is_timed_disturbance:
            yield from observer.observe(record)
        elif record.event not in ("state", "delay"):
            yield record


def record_capture(
    path: Path,
    bench: Bench,
    traffic: Iterable[Record],
    *,
    name: str,
    clock: str,
    utc: str = "",
    both_ways: bool = True,
    simulated: bool = False,
    resolution_ns: int = 0,
) -> None:
    """Labels `log` records and writes them as a trace. Without `both_ways` it gets no checks."""
    header = suite_for(bench).capture_header()
    scenario = replace(
        header,
        id=name,
        title="Recorded traffic",
        tester_does="Nothing: the traffic was only recorded.",
        checks=header.checks if both_ways else (),
    )
    start = Start(
        FORMAT,
        scenario,
        bench,
        observable=("link",),
        simulated=simulated,
        clock=clock,
        utc=utc,
        byte_ns=_byte_ns(bench.link),
        protocol=bench.protocol,
        resolution_ns=resolution_ns,
    )
    observer, last_ns = observer_for(start), 0
    with Recorder(start, path) as recorder:
        for seen in traffic:
            last_ns = seen.t
            for record in observer.observe(seen) if seen.dir or seen.is_timed_disturbance else [seen]:
                if record.event != "end":
                    recorder.write(record)
        recorder.write(Record("end", last_ns))


def observer_for(start: Start, slack_ns: int = 0) -> Observer:
    """The protocol's observer, with its tolerances widened by the clock's resolution too."""
    suite = suite_for(start.bench or suite_named(start.protocol).settings())
    return suite.observer(start, slack_ns + start.clock_error_ns)


def _byte_ns(link: LinkSettings) -> int:
    """What a live run on this link would allow for each byte. A bench that names no link allows nothing."""
    with suppress(UrlError):
        url = LinkUrl.parse(link.url)
        if link.scheme == "ssdtp+serial":
            serial = SerialSettings.from_url(url)
            return byte_time_ns(min(serial.baud / 1e6, serial.bridge.rate_mbit_s))
        if link.scheme != "sim" or url.text("rate", None) is not None:
            return byte_time_ns(BridgeSettings.from_url(url).rate_mbit_s)
    return 0
