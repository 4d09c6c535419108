from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stptester.cli.options import LinkUrl, ProtocolName
from stptester.text import printable

if TYPE_CHECKING:
    from stptester.findings import Finding

_EXIT_NOT_READY = 3


def command(
    bench: Annotated[Path | None, typer.Option(metavar="FILE", help="The bench file to check.")] = None,
    link: LinkUrl = None,
    protocol: ProtocolName = None,
    loopback: Annotated[
        bool,
        typer.Option(
            "--loopback",
            help="Check the adapter alone: a Brick with a cable between links 1 and 2, or another link"
            " whose far end sends each packet back.",
        ),
    ] = False,
) -> None:
    """Find adapters or, given a bench or a link, check it and say what to change.

    A check sends the device some correct messages, and `release` on its console. It exits 0 if the bench
    is ready and 3 if not. The search for adapters sends nothing, and exits 0.
    """
    import gc

    from stptester.bench.bench_file import load_bench
    from stptester.bench.doctor.checkup import examine
    from stptester.bench.doctor.loopback import check_loopback
    from stptester.bench.doctor.survey import only_brick_url, survey
    from stptester.report.terminal import banner

    if bench is None and link is None:
        if not loopback:
            _print_findings(survey())
            print("\nNext: `stptester init --link URL`, then `stptester doctor --bench bench.toml`.")
            return
        link = only_brick_url()
    settings = load_bench(bench, link, protocol)
    provisional = settings.provisional and not loopback
    print(banner(settings.device.name, settings.link.url, settings.simulated, provisional, None), end="\n\n")
    gc.freeze()  # As in a run, whose stalls are to be foretold.
    faults = _print_findings(check_loopback(settings) if loopback else examine(settings))
    if loopback:
        print(f"\nThe loopback check {'failed' if faults else 'passed'}.")
    else:
        print("\nThe bench is not ready: see each FIX above." if faults else "\nThe bench is ready.")
    raise typer.Exit(_EXIT_NOT_READY if faults else 0)


def _print_findings(findings: Iterable["Finding"]) -> int:
    """Gives how many need a fix."""
    from stptester.findings import Grade

    faults = 0
    for finding in findings:
        faults += finding.grade is Grade.FIX
        head = f"{finding.grade.upper():<5} {finding.subject:<11} "
        lines = head + finding.text, *(" " * len(head) + advice for advice in finding.advice)
        print("\n".join(map(printable, lines)), flush=True)
    return faults
