"""Traffic that was only overheard, as a trace."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from stptester.judge.overhearing import observer_for
from stptester.protocol import suite_for
from stptester.records import FORMAT, Record, Start
from stptester.settings import Bench
from stptester.trace.recorder import Recorder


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
