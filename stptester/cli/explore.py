from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stptester.cli.collector import collect_briefly
from stptester.cli.options import BenchFile, LinkUrl, Out, ProtocolName
from stptester.cli.shrink import DEFAULT_BUDGET, Budget, budget_in_seconds, shrink_into

if TYPE_CHECKING:
    from collections.abc import Iterable

    from stptester.session.session import Session

DEFAULT_PACKETS = 30_000


def command(
    bench: BenchFile = None,
    link: LinkUrl = None,
    protocol: ProtocolName = None,
    packets: Annotated[
        int | None, typer.Option(min=1, help=f"Stop after this many packets. Default: {DEFAULT_PACKETS:,}.")
    ] = None,
    duration: Annotated[
        str | None, typer.Option(metavar="TIME", help="Stop after this long in real time, such as 8h.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=2**63 - 1,
            help=("The seed for the random scenarios. Default: 1 on sim://, otherwise a new one."),
        ),
    ] = None,
    out: Out = None,
    fail_fast: Annotated[
        bool, typer.Option("--fail-fast", help="Stop at the first failure or error.")
    ] = False,
    budget: Budget = DEFAULT_BUDGET,
) -> None:
    """Play random scenarios, and shrink each distinct failure to a scenario file in DIR/found/."""
    from dataclasses import replace

    from stptester.bench.bench_file import BenchSource
    from stptester.interrupts import stop_on_signal
    from stptester.judge.results import Verdict
    from stptester.report.files import write_reports
    from stptester.report.progress import SoakProgress
    from stptester.report.terminal import print_lines, print_summary
    from stptester.session.campaign import Schedule
    from stptester.session.exploration import COVERAGE_FILE, Exploration
    from stptester.session.session import Session

    packets = packets or (None if duration else DEFAULT_PACKETS)
    schedule = replace(Schedule.parse(None, duration, fail_fast), rounds=None, packets=packets)
    budget_s = budget_in_seconds(budget)
    with (
        Session(BenchSource(bench, link, protocol), seed, runs_hooks=True) as session,
        stop_on_signal(session.stop),
    ):
        exploration = Exploration(session, schedule)
        folder = session.make_folder(out)
        progress = SoakProgress(folder, schedule.seconds, packets=packets)
        session.say = progress.say
        progress.say(session.banner)
        if not session.traits.virtual_time:
            collect_briefly()
        with progress:
            trouble = exploration.run(progress, lambda so_far: write_reports(so_far, folder, interim=True))
        run = exploration.with_coverage(session.result())
        write_reports(run, folder)
        coverage = [f"{heading}: {text}" for heading, text in exploration.coverage().items()]
        print_lines(
            [
                "",
                *coverage,
                f"The events and states that were not reached are listed in {folder / COVERAGE_FILE}",
            ]
        )
        print_summary(run, folder)
        if exploration.failures:
            _shrink_each(exploration.failures.values(), folder, session, budget_s)
    raise trouble if trouble and run.verdict is not Verdict.FAIL else typer.Exit(run.exit_code)


def _shrink_each(traces: "Iterable[str]", folder: Path, explored: "Session", budget_s: float) -> None:
    """In a session of its own, so that the trials have the default seed and stay out of the reports."""
    from stptester.errors import BenchError
    from stptester.report.terminal import print_lines
    from stptester.session.reproduction import Reproduction
    from stptester.session.session import Session
    from stptester.trace.reader.traces import read_trace

    (found := folder / "found").mkdir(exist_ok=True)
    troubles = []
    try:
        with Session(explored.source, stop=explored.stop, runs_hooks=True) as session:
            troubles = session.troubles
            for name in traces:
                reproduction = Reproduction(read_trace(folder / name))
                shrink_into(found / f"{reproduction.failure.name}.toml", reproduction, session, budget_s)
    except BenchError as error:
        troubles.append(str(error))
    # The device has failed, and no trouble with the bench may hide that in the exit code.
    print_lines(f"ERROR  {each}" for each in troubles)
