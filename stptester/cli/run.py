import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stptester.cli.collector import collect_briefly
from stptester.cli.options import BenchFile, LinkUrl, Out, ProtocolName, Selectors

if TYPE_CHECKING:
    from stptester.judge.results import RunResult


def command(
    selectors: Selectors = None,
    bench: BenchFile = None,
    link: LinkUrl = None,
    protocol: ProtocolName = None,
    out: Out = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, max=2**63 - 1, help="Seeds the random scenario. Default: 1 on sim://, else a new one."
        ),
    ] = None,
    repeat: Annotated[
        int | None, typer.Option(min=1, max=10**6, help="Run the selection so many times.")
    ] = None,
    duration: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Repeat the selection for this long by the wall clock: 8h."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=60, help="On hdl://, run so many scenarios at once.")] = 1,
    wave: Annotated[
        bool, typer.Option("--wave", help="On hdl://, write a waveform beside each trace.")
    ] = False,
    fail_fast: Annotated[
        bool, typer.Option("--fail-fast", help="Stop at the first failure or error.")
    ] = False,
    require: Annotated[
        list[str] | None, typer.Option(metavar="RULE,...", help="Rules that must be judged, or 'all'.")
    ] = None,
    failed: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="Run only what did not pass in that run, less the skipped."),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Log what the tester itself does, on standard error.")
    ] = False,
) -> None:
    """Run scenarios against a device, or against the simulated one, and give verdicts."""
    from stptester.bench.bench_file import BenchSource
    from stptester.bench.selection import select, select_again
    from stptester.errors import BenchError
    from stptester.interrupts import stop_on_signal
    from stptester.judge.results import Verdict
    from stptester.report.earlier import to_run_again
    from stptester.report.files import write_reports
    from stptester.report.terminal import Progress, print_summary
    from stptester.session.campaign import Campaign, Schedule, required_rules
    from stptester.session.session import Session

    earlier = _to_run_again(failed, bench_named=bool(bench or link)) if failed else None
    if earlier:
        protocol, seed = protocol or earlier.protocol, earlier.seed if seed is None else seed
    ids, rounds = to_run_again(earlier) if earlier else ((), 0)
    schedule = Schedule.parse(repeat, duration, fail_fast, least_rounds=rounds)
    with Session(BenchSource(bench, link, protocol), seed) as session, stop_on_signal(session.stop):
        if earlier:
            scenarios = select_again(ids, selectors or [], session.suite.name)
        else:
            scenarios = select(selectors or [], session.suite.name)
        session.wave = wave
        if verbose:
            session.log = _log_to_standard_error()
        session.traces.change(required=required_rules(require or [], type(session.suite)))
        campaign = Campaign(session, scenarios, schedule, jobs)
        session.traces.change(planned=campaign.planned)
        folder = session.make_folder(out)
        if not session.traits.virtual_time:
            collect_briefly()
        with Progress(folder, campaign.planned or None, quiet_passes=not campaign.planned) as progress:
            session.say = progress.say
            progress.say(session.banner)
            trouble = campaign.run(progress, lambda so_far: write_reports(so_far, folder, interim=True))
        run = session.result()
        try:
            write_reports(run, folder)
        except BenchError as error:
            print_summary(run, folder, wrote_reports=False)
            raise trouble or error from None
        print_summary(run, folder)
    raise trouble if trouble and run.verdict is not Verdict.FAIL else typer.Exit(run.exit_code)


def _log_to_standard_error() -> Callable[..., object]:
    import structlog

    time = structlog.processors.TimeStamper("iso")
    line = structlog.processors.LogfmtRenderer(key_order=["timestamp", "event"])
    log: Callable[..., object] = structlog.wrap_logger(structlog.PrintLogger(sys.stderr), [time, line]).info
    return log


def _to_run_again(run: Path, bench_named: bool) -> "RunResult":
    from stptester.errors import InputError
    from stptester.report.earlier import read_report, to_run_again
    from stptester.report.sentences import sentence
    from stptester.text import printable

    earlier = read_report(run)
    if earlier.reason:
        print(printable(f"Of that run: {sentence(earlier.reason)}"))
    if not to_run_again(earlier)[0]:
        print(f"Nothing to run again: each scenario of that run passed or was skipped ({earlier.verdict}).")
        raise typer.Exit(earlier.exit_code)
    if not (bench_named or earlier.link.strip().lower().startswith("sim:")):
        # The simulated device would pass what the real one failed.
        raise InputError(f"ran on {earlier.link or 'a capture'}; name the bench with --bench or --link", run)
    return earlier
