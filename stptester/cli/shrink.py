from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stptester.cli.options import BenchFile, LinkUrl

if TYPE_CHECKING:
    from stptester.session.reproduction import Reproduction
    from stptester.session.session import Session

Budget = Annotated[
    str, typer.Option(metavar="TIME", help="The real time that shrinking one failure may take.")
]
DEFAULT_BUDGET = "5min"


def command(
    trace: Annotated[Path, typer.Argument(metavar="TRACE", help="The trace of a scenario that failed.")],
    bench: BenchFile = None,
    link: LinkUrl = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The scenario file to write.")] = Path(
        "repro.toml"
    ),
    budget: Budget = DEFAULT_BUDGET,
) -> None:
    """Find the shortest scenario that repeats a failure, by trying parts of it on the bench.

    It exits 0 if the file that it wrote showed the failure twice more, and 4 if it did not.
    """
    from stptester.bench.bench_file import BenchSource
    from stptester.errors import BenchError, InputError
    from stptester.interrupts import EXIT_INTERRUPTED, stop_on_signal
    from stptester.report.terminal import print_lines
    from stptester.session.reproduction import Reproduction
    from stptester.session.session import Session
    from stptester.trace.reader.traces import read_trace

    budget_s, failed = budget_in_seconds(budget), read_trace(trace)
    reproduction, start = Reproduction(failed), failed.start
    if not (bench or link):
        # A trace may come from anybody, so it never chooses the hardware.
        if not (start.bench and start.bench.has_built_in_device):
            raise InputError("did not run on sim://; name the bench with --bench or --link", trace)
        link = start.bench.link.url
    source = BenchSource(bench, link, start.protocol)
    with Session(source, runs_hooks=True) as session, stop_on_signal(session.stop):
        print_lines(session.banner.split("\n"))
        shrink_into(out, reproduction, session, budget_s)
    if session.troubles:
        raise BenchError(" ".join(session.troubles))
    raise typer.Exit(EXIT_INTERRUPTED if session.stop.is_set() else 0 if reproduction.is_confirmed else 4)


def budget_in_seconds(budget: str) -> float:
    from stptester.errors import InputError
    from stptester.text import SECOND, parse_duration

    try:
        return parse_duration(budget) / SECOND
    except ValueError as error:
        raise InputError(f"--budget: {error}") from error


def shrink_into(out: Path, reproduction: "Reproduction", session: "Session", budget_s: float) -> None:
    from stptester.report.terminal import print_lines
    from stptester.report.wording import INDENT
    from stptester.text import command_line

    name = reproduction.failure.name
    print_lines(
        ["", f"Shrinking the failure '{name}' from {reproduction.summary()}. Ctrl-C keeps the best so far."]
    )
    reproduction.shrink(session, budget_s, out)
    confirmed = ", confirmed twice" if reproduction.is_confirmed else ""
    to_run = command_line("stptester", "run", out, *session.source.options)
    lines = [f"{reproduction.summary()}{confirmed}: {to_run}", *reproduction.notes]
    print_lines(INDENT + line for line in lines)
