from collections.abc import Callable, Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stptester.cli.collector import collect_briefly
from stptester.cli.options import LinkUrl, ProtocolName
from stptester.text import printable, write_output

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
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also write the findings and every STAR-System call here, for a bug report."
        ),
    ] = None,
) -> None:
    """Find adapters or, given a bench or a link, check it and say what to change.

    A check sends the device some correct messages, and `release` on its console. It exits 0 if the bench
    is ready and 3 if not. The search for adapters sends nothing, and exits 0.
    """
    from stptester.session.doctor.transcript import transcript

    with transcript(out) if out else nullcontext(None) as record:

        def say(text: str) -> None:
            write_output(f"{text}\n")
            if record:
                record(f"{text}\n")

        faults = _examine(bench, link, protocol, loopback, say)
    if out:
        write_output(printable(f"To report a problem, attach {out}") + "\n")
    raise typer.Exit(_EXIT_NOT_READY if faults else 0)


def _examine(
    bench: Path | None, link: str | None, protocol: str | None, loopback: bool, say: Callable[[str], None]
) -> int:
    from stptester.bench.bench_file import BenchSource
    from stptester.interrupts import EXIT_INTERRUPTED, stop_on_signal
    from stptester.report.terminal import banner
    from stptester.session.doctor.checkup import Checkup
    from stptester.session.doctor.loopback import check_loopback
    from stptester.session.doctor.survey import only_brick_url, survey

    if bench is None and link is None:
        if not loopback:
            _print_findings(survey(), say)
            say("\nNext: `stptester init --link URL`, then `stptester doctor --bench bench.toml`.")
            return 0
        link = only_brick_url()
    checkup = Checkup(BenchSource(bench, link, protocol))
    with checkup.session as session, stop_on_signal(session.stop):
        settings, session.say = session.bench, say
        marks = session.traits.simulated, "" if loopback else settings.caveats().unconfirmed_layout
        say(banner(settings.device.name, settings.link.url, *marks, None) + "\n")
        collect_briefly()  # As in a run, whose stalls are to be foretold.
        faults = _print_findings(check_loopback(session) if loopback else checkup.findings(), say)
    if session.stop.is_set():
        raise typer.Exit(EXIT_INTERRUPTED)
    if loopback:
        say(f"\nThe loopback check {'failed' if faults else 'passed'}.")
    else:
        say("\nThe bench is not ready: see each FIX above." if faults else "\nThe bench is ready.")
    return faults


def _print_findings(findings: Iterable["Finding"], say: Callable[[str], None]) -> int:
    """Gives how many need a fix."""
    from stptester.findings import Grade

    faults = 0
    for finding in findings:
        faults += finding.grade is Grade.FIX
        head = f"{finding.grade.upper():<5} {finding.subject:<11} "
        lines = head + finding.text, *(" " * len(head) + advice for advice in finding.advice)
        say("\n".join(map(printable, lines)))
    return faults
