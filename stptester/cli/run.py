from typing import Annotated

import typer

from stptester.cli.options import BenchFile, LinkUrl, Out, Selectors


def command(
    selectors: Selectors = None,
    bench: BenchFile = None,
    link: LinkUrl = None,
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
    fail_fast: Annotated[
        bool, typer.Option("--fail-fast", help="Stop at the first failure or error.")
    ] = False,
    require: Annotated[
        list[str] | None, typer.Option(metavar="RULE,...", help="Rules that must be judged, or 'all'.")
    ] = None,
) -> None:
    """Run scenarios against a device, or against the simulated one, and give verdicts."""
    from stptester.bench.campaign import Schedule, run_and_report

    schedule = Schedule.parse(repeat, duration, fail_fast)
    raise typer.Exit(run_and_report(selectors or [], bench, link, out, seed, schedule, require or []))
