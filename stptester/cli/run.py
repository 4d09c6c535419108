import sys
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stptester.cli.collector import collect_briefly
from stptester.cli.options import BenchFile, LinkUrl, Out, ProtocolName, Selectors

if TYPE_CHECKING:
    from stptester.judge.results import RunResult
    from stptester.session.campaign import Campaign
    from stptester.session.resume import Unfinished
    from stptester.session.session import Session


def command(
    selectors: Selectors = None,
    bench: BenchFile = None,
    link: LinkUrl = None,
    protocol: ProtocolName = None,
    out: Out = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=2**63 - 1,
            help=("The seed for random steps. Default: 1 on sim://, otherwise a new one."),
        ),
    ] = None,
    repeat: Annotated[
        int | None, typer.Option(min=1, max=10**6, help="Run the selected scenarios this many times.")
    ] = None,
    duration: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help=("Repeat the selected scenarios for this long in real time, such as 8h.")
        ),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=60, help="On hdl://, run this many scenarios at once.")] = 1,
    wave: Annotated[
        bool, typer.Option("--wave", help="On hdl://, write a waveform beside each trace.")
    ] = False,
    fail_fast: Annotated[
        bool, typer.Option("--fail-fast", help="Stop at the first failure or error.")
    ] = False,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="RULE,...", help=("Make the run inconclusive unless these rules, or 'all', were judged.")
        ),
    ] = None,
    failed: Annotated[
        Path | None,
        typer.Option(
            metavar="RUN",
            help=("Run only the scenarios that failed, had an error or were inconclusive in that run."),
        ),
    ] = None,
    resume: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="Finish that run, which was interrupted or killed, in its folder."),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Log what the tester itself does, on standard error.")
    ] = False,
) -> None:
    """Run scenarios against a device, or against the simulated one, and give verdicts."""
    from msgspec.structs import replace

    from stptester.bench.selection import select, select_again
    from stptester.errors import InputError
    from stptester.interrupts import stop_on_signal
    from stptester.report.earlier import to_run_again
    from stptester.session.campaign import Campaign, Schedule, required_rules
    from stptester.session.resume import FORMAT, Request, Unfinished
    from stptester.session.session import Session

    request = Request(
        tuple(selectors or ()),
        str(bench) if bench else None,
        link,
        protocol,
        seed,
        repeat,
        duration,
        tuple(require or ()),
    )
    ids: Collection[str] = ()
    unfinished = None
    if resume:
        if failed or (out and out.resolve() != resume.resolve()):
            raise InputError("--resume continues in the run's own folder; leave out --failed and --out")
        unfinished = _to_resume(resume)
        request, ids = unfinished.request.with_bench_of(request), unfinished.scenarios
    elif failed:
        earlier = _to_run_again(failed, bench_named=bool(bench or link))
        ids, rounds = to_run_again(earlier)
        seed = earlier.seed if seed is None else seed
        request = replace(request, protocol=protocol or earlier.protocol, seed=seed, least_rounds=rounds)
    schedule = Schedule.parse(request.repeat, request.duration, fail_fast, request.least_rounds)
    with Session(request.source, request.seed, runs_hooks=True) as session, stop_on_signal(session.stop):
        name = session.suite.name
        scenarios = select_again(ids, request.selectors, name) if ids else select(request.selectors, name)
        chosen = tuple(scenario.id for scenario in scenarios)
        if unfinished and chosen != unfinished.scenarios:
            raise InputError("cannot be resumed, because its scenario files have changed", resume)
        session.wave = wave
        if verbose:
            session.log = _log_to_standard_error()
        session.traces.change(required=required_rules(request.require, type(session.suite)))
        campaign = Campaign(session, scenarios, schedule, jobs)
        request = replace(request, protocol=name, seed=session.seed)
        new = Unfinished(FORMAT, request, chosen, session.traces.run, session.traits.simulated)
        _play(session, campaign, unfinished or new, resume or session.make_folder(out), resumed=bool(resume))


def _play(
    session: "Session", campaign: "Campaign", unfinished: "Unfinished", folder: Path, *, resumed: bool
) -> None:
    """Runs the campaign, writes and prints its reports, and exits."""
    from msgspec.structs import replace

    from stptester.errors import BenchError
    from stptester.judge.results import Verdict
    from stptester.report.files import RESUME_FILE, write_reports
    from stptester.report.progress import Progress, SoakProgress
    from stptester.report.terminal import print_lines, print_summary
    from stptester.session.resume import Done, take_over
    from stptester.text import command_line

    def store(so_far: "RunResult | None" = None) -> None:
        replace(unfinished, spent_s=unfinished.spent_s + time.monotonic() - began).store(folder)
        if so_far:
            write_reports(so_far, folder, interim=True)

    seconds = campaign.schedule.seconds
    progress = (
        Progress(folder, campaign.planned)
        if seconds is None
        else SoakProgress(folder, seconds, unfinished.spent_s)
    )
    session.say = progress.say
    progress.say(session.banner)
    done = take_over(session, folder, unfinished, progress.count) if resumed else Done()
    if not session.traits.virtual_time:
        collect_briefly()
    began = time.monotonic()
    store()
    with progress:
        trouble = campaign.run(progress, store, done.has, unfinished.spent_s)
    run = session.result()
    try:
        write_reports(run, folder)
        if campaign.is_complete:
            (folder / RESUME_FILE).unlink()
        else:
            store()
    except BenchError as error:
        print_summary(run, folder, wrote_reports=False)
        raise trouble or error from None
    print_summary(run, folder)
    if run.interrupted:
        print_lines([f"To finish this run: {command_line('stptester', 'run', '--resume', folder)}"])
    raise trouble if trouble and run.verdict is not Verdict.FAIL else typer.Exit(run.exit_code)


def _to_resume(run: Path) -> "Unfinished":
    from stptester.errors import InputError
    from stptester.report.earlier import read_report
    from stptester.session.resume import Unfinished

    if unfinished := Unfinished.load(run):
        return unfinished
    if not (run / "report.json").is_file():
        raise InputError("is not the folder of a run that `stptester run` left unfinished", run)
    earlier = read_report(run)
    if earlier.interrupted:
        raise InputError("cannot be resumed, because pytest, a script or an older version made it", run)
    print(f"Nothing to resume: that run reached its end, with the verdict {earlier.verdict}.")
    raise typer.Exit(earlier.exit_code)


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
        print(printable(f"Note from that run: {sentence(earlier.reason)}"))
    if not to_run_again(earlier)[0]:
        print(f"Nothing to run again: each scenario of that run passed or was skipped ({earlier.verdict}).")
        raise typer.Exit(earlier.exit_code)
    if not (bench_named or earlier.link.strip().lower().startswith("sim:")):
        # The simulated device would pass what the real one failed.
        raise InputError(f"ran on {earlier.link or 'a capture'}; name the bench with --bench or --link", run)
    return earlier
