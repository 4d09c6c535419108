from typing import Annotated, Literal

import typer

from stptester.cli import by_hand
from stptester.cli.options import BenchFile, LinkUrl


def command(
    kind: Annotated[
        Literal["command", "urgent", "general"],
        typer.Argument(metavar="KIND", case_sensitive=False, help="command, urgent or general."),
    ],
    payload: Annotated[list[str], typer.Argument(metavar="HEX", help="The payload.")],
    bench: BenchFile = None,
    link: LinkUrl = None,
    fault: Annotated[
        str, typer.Option(metavar="NAME", help="Inject this fault into the packet: crc-last, eep, ...")
    ] = "none",
    guaranteed: Annotated[bool, typer.Option(help="Whether the packet asks for an ack.")] = True,
    application: Annotated[int | None, typer.Option(min=0, help="Default: the bench file's.")] = None,
    as_json: by_hand.AsJson = False,
) -> None:
    """Send one STP-ISS packet, and print what answers it.

    `allow` in the bench file limits what may be sent. Exits 1 if the packet asks for an ack and gets none.
    """
    from stptester.bench.bench_file import load_bench
    from stptester.session.one_packet import exchange
    from stptester.stpiss.tester.caller import Sent

    step = {
        "send": kind,
        "payload": by_hand.parse_data(payload).hex(),
        "fault": fault,
        "guaranteed": guaranteed,
        "application": application,
    }
    done = exchange(load_bench(bench, link, "stp-iss"), step)
    acked = isinstance(done.value, Sent) and done.value.acked
    problem = ""
    if guaranteed and not acked:
        problem = "No correct ack came." if fault == "none" else "No correct ack came for the faulty packet."
    by_hand.finish(done, problem, as_json, [], acked=acked)
