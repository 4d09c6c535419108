from typing import Annotated

import typer


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Defects and devices. Default: all.", show_default=False),
    ] = None,
    list_only: Annotated[bool, typer.Option("--list", help="Describe the defects and devices.")] = False,
    seeds: Annotated[
        int, typer.Option(min=1, max=100_000, help="Also run each conforming device under seeds 2 to this.")
    ] = 1,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=61, help="Processes. Default: one for each core.")
    ] = None,
) -> None:
    """Measure the suite: it must fail each defective simulated device, and pass each conforming one."""
    from stptester.bench.selftest import describe, run_selftest

    if list_only:
        describe()
    elif not run_selftest([name.lower() for name in names or []], seeds, jobs):
        raise typer.Exit(1)
