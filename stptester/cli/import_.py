from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stptester.cli.options import ProtocolName
from stptester.errors import InputError
from stptester.text import command_line, format_ms, printable

if TYPE_CHECKING:
    from stptester.judge.coverage import Coverage
    from stptester.records import Record
    from stptester.settings import Bench
    from stptester.trace.captures.capture import Capture
    from stptester.trace.captures.traffic import CapturedTraffic


def _column(what: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        metavar="COLUMN", help=f"The heading or number of a table's {what}."
    )
    return option


def command(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="A pcap, a pcapng, a table, a text log or a .rec file. Several files are one capture.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="TRACE.jsonl", help="The trace to write. It must be new.")],
    bench: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The bench file with the layout, addresses and timings."),
    ] = None,
    protocol: ProtocolName = None,
    swap_directions: Annotated[
        bool,
        typer.Option(
            "--swap-directions", help=("Use this if the recording marks packets from the device as 'out'.")
        ),
    ] = False,
    time: Annotated[str | None, _column("times")] = None,
    direction: Annotated[str | None, _column("directions or ports")] = None,
    data: Annotated[str | None, _column("hex")] = None,
    time_unit: Annotated[
        str | None,
        typer.Option(
            metavar="UNIT", help=("The unit of times that have none: s, ms, us, or a tick such as 10ns.")
        ),
    ] = None,
    to_device: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The direction or port of packets towards the device.")
    ] = None,
) -> None:
    """Make a trace from traffic that other equipment recorded.

    `stptester replay` then judges it by the rules that recorded traffic can show.
    A table needs a header row. A log without one has a packet on each line, such as
    "0.0125 out 40 fc 20 EOP"; "out" means towards the device.
    """
    import sys

    from stptester.bench.bench_file import load_bench
    from stptester.files import new_file
    from stptester.judge.clock import describe_resolution
    from stptester.report.sentences import sentence
    from stptester.trace.captures.reading import read_capture
    from stptester.trace.captures.text.columns import ColumnOptions
    from stptester.trace.captures.text.times import parse_unit

    if out.suffix.lower() != ".jsonl":
        raise InputError("the trace's name must end in .jsonl", out)
    unit = None if time_unit is None else parse_unit(time_unit)
    if time_unit is not None and unit is None:
        raise InputError(
            f"--time-unit: '{time_unit}' is no unit; write s, ms, us, ns, or a tick such as 10ns"
        )
    settings = load_bench(bench, None, protocol)
    capture = read_capture(*files, columns=ColumnOptions(time, direction, data, unit, to_device))
    with new_file(out) as draft:
        traffic = _convert(capture, files, settings, draft, swap_directions)
    # Among several files, a warning names its own.
    prefix = f"{files[0]}: " if len(files) == 1 else ""
    for flaw in capture.flaws():
        print(printable(f"warning: {prefix}{flaw}"), file=sys.stderr)
    for line in (
        f"Wrote {out} (packets: {traffic.packets:,}, over {format_ms(traffic.span_ns)}).",
        *(f"  {line}" for line in traffic.counts.lines()),
        f"{sentence(describe_resolution(traffic.resolution_ns))} To judge it:",
        "  " + command_line("stptester", "replay", out),
    ):
        print(printable(line))


def _convert(
    capture: "Capture", files: list[Path], bench: "Bench", draft: Path, swap_directions: bool
) -> "CapturedTraffic":
    import sys
    from tempfile import TemporaryFile

    from rich.console import Console
    from rich.progress import Progress

    from stptester.errors import BenchError
    from stptester.judge.coverage import Coverage
    from stptester.judge.labelling import record_capture
    from stptester.report.sentences import sentence
    from stptester.trace.captures.traffic import CapturedTraffic

    bar = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    # Beside the trace, since the system's temporary folder may be in memory.
    with bar, TemporaryFile(dir=draft.parent) as spool:
        traffic, coverage = CapturedTraffic(capture, bench, spool), Coverage(bench)
        reading = bar.add_task("Reading", total=sum(file.stat().st_size for file in files if file.is_file()))
        try:
            traffic.survey(
                swap_directions=swap_directions,
                on_progress=lambda: bar.update(reading, completed=capture.bytes_read),
            )
        except OSError as error:
            raise BenchError(f"cannot write beside the trace: {error.strerror or error}") from error
        bar.remove_task(reading)
        records = bar.track(traffic.records(), traffic.packets, description="Labelling")
        record_capture(
            draft,
            bench,
            _watched(records, coverage),
            name=printable(" + ".join(file.name for file in files[:3]) + (" + ..." if files[3:] else "")),
            clock=capture.clock,
            utc=traffic.utc,
            both_ways=not traffic.only_answers,
            resolution_ns=traffic.resolution_ns,
        )
    if traffic.only_answers:
        capture.warnings.append(
            "the capture holds only the device's answers, so nothing can be judged; use `stptester show` to"
            " read it"
        )
    elif gap := coverage.gap():
        capture.warnings.append(sentence(gap.reason))
    return traffic


def _watched(records: Iterable["Record"], coverage: "Coverage") -> Iterator["Record"]:
    for record in records:
        coverage.take(record)
        yield record
