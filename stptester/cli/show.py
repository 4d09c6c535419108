from pathlib import Path
from typing import Annotated

import typer


def command(
    trace: Annotated[Path, typer.Argument(metavar="TRACE", help="A .jsonl or .jsonl.gz trace.")],
    packet: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Only the events of this packet. May be repeated.")
    ] = None,
    earliest: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Nothing before this time, such as 20ms.")
    ] = None,
    latest: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Nothing after this time.")
    ] = None,
    atom: Annotated[
        list[str] | None, typer.Option(metavar="A", help="Only states with this atom. May be repeated.")
    ] = None,
    with_hex: Annotated[bool, typer.Option("--hex", help="Print each packet's bytes too.")] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Also print each state's atoms, the names that formulas use.")
    ] = False,
) -> None:
    """Print a trace as a decoded timeline, with each line's packet number.

    A repeated option widens the selection, and different options narrow it. Damaged lines and a missing
    end record are reported on standard error.
    """
    import sys

    from stptester.report.timeline import Selection, timeline_lines
    from stptester.text import printable, write_output
    from stptester.trace.reader.traces import read_trace

    selection = Selection.from_options(packet or [], atom or [], earliest, latest)
    recorded = read_trace(trace)
    selection.check_against(recorded)
    for line in timeline_lines(recorded, selection, with_hex, verbose):
        if not write_output(f"{line}\n", flush=False):
            break
    write_output("")
    for flaw in recorded.flaws():
        print(printable(f"warning: {flaw}"), file=sys.stderr)
