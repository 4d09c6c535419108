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
    """Put an RMAP target's scratch memory back, from the copy that a run had to leave in its folder.

    It exits 0 once scratch reads as it did before that run, and 3 if it still does not.
    """
    from contextlib import closing
    from random import Random

    from stptester.bench.bench_file import bench_options, load_bench
    from stptester.errors import BenchError, InputError
    from stptester.interrupts import stop_on_signal
    from stptester.protocol import RunContext, protocol_named
    from stptester.station.connection import Connection
    from stptester.text import printable, write_output

    def say(text: str) -> None:
        write_output(f"{printable(text)}\n")

    settings = load_bench(bench, link, protocol)
    seam = protocol_named(settings.protocol)
    if seam.restore is None:
        raise InputError(f"is for {seam.title}, whose runs save no memory", bench)
    with closing(Connection(settings)) as connection, stop_on_signal() as stop:
        context = RunContext(
            connection.abilities,
            Random(),
            stop,
            say,
            folder=lambda: run,
            at_end=lambda _: None,
            bench_options=bench_options(bench, link, protocol),
        )
        if trouble := seam.restore(settings, context, run, connection.open):
            raise BenchError(trouble)
    say("Scratch is back: it reads as it did before that run.")
