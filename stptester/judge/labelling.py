"""Traffic that is already recorded, through the observer: a capture, or a trace under other settings."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from stptester.protocol import Describer, suite_for, suite_named
from stptester.records import FORMAT, Record, Start
from stptester.settings import Bench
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
        title="Traffic that was overheard",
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
        protocol=bench.protocol,
        resolution_ns=resolution_ns,
    )
    observer, last_ns = observer_for(start), 0
    with Recorder(start, path) as recorder:
        for seen in traffic:
            last_ns = seen.t
            for record in observer.observe(seen) if seen.dir else [seen]:
                if record.event != "end":
                    recorder.write(record)
        recorder.write(Record("end", last_ns))


def observer_for(start: Start, slack_ns: int = 0) -> Observer:
    """The protocol's observer, with its tolerances widened by the clock's resolution too."""
    suite = suite_for(start.bench or suite_named(start.protocol).settings())
    observer = suite.observer(start, slack_ns + start.clock_error_ns)
    return _Selective(observer, suite.describer) if start.is_capture else observer


class _Selective:
    """Keeps from an observer the captured packets that say nothing about the device.

    They stay in the trace as `log` records, so that another bench file can claim them.
    """

    def __init__(self, observer: Observer, describer: Describer) -> None:
        self._observer, self._describer = observer, describer

    def observe(self, record: Record, /) -> list[Record]:
        if (
            record.bytes is None
            or self._describer.dissect(bytes.fromhex(record.bytes), False, record.dir).identity.judged
        ):
            return self._observer.observe(record)
        return [record]

    def deadline_ns(self) -> int:
        return self._observer.deadline_ns()
