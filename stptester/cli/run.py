from typing import Annotated

import typer

from stptester.cli.options import BenchFile, LinkUrl, Out, ProtocolName, Selectors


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
    jobs: Annotated[
        int, typer.Option(min=1, max=60, help="On a simulated link, run so many scenarios at once.")
    ] = 1,
    wave: Annotated[
        bool, typer.Option("--wave", help="On hdl://, write a waveform beside each trace.")
    ] = False,
    fail_fast: Annotated[
        bool, typer.Option("--fail-fast", help="Stop at the first failure or error.")
    ] = False,
    require: Annotated[
        list[str] | None, typer.Option(metavar="RULE,...", help="Rules that must be judged, or 'all'.")
    ] = None,
) -> None:
    """Run scenarios against a device, or against the simulated one, and give verdicts."""
    import gc

    from stptester.bench.bench_file import file_hash, load_bench
    from stptester.bench.campaign import Campaign, Schedule, required_rules
    from stptester.bench.runner import Runner, RunOptions
    from stptester.bench.suite import select
    from stptester.cli.interrupts import stop_on_signal
    from stptester.errors import BenchError
    from stptester.report.files import new_run_folder, write_reports
    from stptester.report.terminal import Progress, banner, print_summary

    schedule, settings = Schedule.parse(repeat, duration, fail_fast), load_bench(bench, link, protocol)
    scenarios = select(selectors or [], settings.protocol)
    with Runner(settings, seed) as runner, stop_on_signal() as stop:
        required = required_rules(require or [], runner.protocol)
        campaign, folder = Campaign(runner, scenarios, schedule, jobs, wave), new_run_folder(out)
        # A full collection of all that is loaded by now would stall the tester for tens of milliseconds.
        gc.freeze()
        with Progress(folder, campaign.planned or None, quiet_passes=not campaign.planned) as progress:
            marks = runner.abilities.simulated, settings.provisional
            progress.say(banner(settings.device.name, settings.link.url, *marks, runner.seed))
            named = {"--bench": bench, "--link": link, "--protocol": protocol}
            words = tuple(str(word) for option in named.items() if option[1] for word in option)
            planned = campaign.planned
            runner.begin(
                RunOptions(folder, file_hash(bench), required, planned, progress.say, stop, wave, words)
            )
            run, trouble = campaign.run(progress, lambda so_far: write_reports(so_far, folder, interim=True))
        try:
            write_reports(run, folder)
        except BenchError as error:
            print_summary(run, folder, wrote_reports=False)
            raise trouble or error from None
        print_summary(run, folder)
    raise trouble or typer.Exit(run.exit_code)
