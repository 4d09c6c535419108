from pathlib import Path
from typing import Annotated

import typer

from stptester.cli.options import LinkUrl, ProtocolName


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of the run that saved the memory.")],
    bench: Annotated[Path, typer.Option(metavar="FILE", help="The bench file of that run.")],
    link: LinkUrl = None,
    protocol: ProtocolName = None,
) -> None:
    """Restore an RMAP target's scratch memory, from the copy that an interrupted run left in its folder.

    It exits 0 once scratch reads as it did before that run, and 3 if it still does not.
    """
    from stptester.bench.bench_file import BenchSource
    from stptester.interrupts import stop_on_signal
    from stptester.session.session import Session
    from stptester.text import printable, write_output

    def say(text: str) -> None:
        write_output(f"{printable(text)}\n")

    with Session(BenchSource(bench, link, protocol)) as session, stop_on_signal(session.stop):
        session.say = say
        session.tester.put_back(session.connection.open, saved_in=run)
    say("Scratch is restored: it holds the same data as before that run.")
