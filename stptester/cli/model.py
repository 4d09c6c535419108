"""`stptester model`: explores the reference node's state space."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

MAX_PACKETS = 6
MAX_RESENDS = 100
DEFAULT_MAX_STATES = 500_000


class KindChoice(StrEnum):
    COMMAND = "command"
    URGENT = "urgent"
    GENERAL = "general"


class QosChoice(StrEnum):
    GUARANTEED = "g"
    PLAIN = "ng"


class SenderChoice(StrEnum):
    TESTER = "tester"
    DEVICE = "iut"


def command(
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.json", help="Write the structure and its claims, for `verify`."),
    ] = None,
    dot: Annotated[
        Path | None, typer.Option(metavar="FILE.dot", help="Draw a small structure, for Graphviz.")
    ] = None,
    defect: Annotated[
        str | None, typer.Option(metavar="NAME", help="Give the device a defect, such as no-ack.")
    ] = None,
    packets: Annotated[
        int,
        typer.Option(
            min=1,
            max=MAX_PACKETS,
            metavar="N",
            help=("The number of packets to model; all may be in flight at once."),
        ),
    ] = 1,
    resends: Annotated[
        int, typer.Option(min=1, max=MAX_RESENDS, metavar="N", help="Resends within a packet's lifetime.")
    ] = 2,
    kind: Annotated[
        list[KindChoice] | None,
        typer.Option(
            "--kind",
            case_sensitive=False,
            metavar="KIND",
            help="Only command, urgent or general; may be repeated.",
        ),
    ] = None,
    qos: Annotated[
        QosChoice | None,
        typer.Option(case_sensitive=False, help="Only guaranteed, or non-guaranteed, packets."),
    ] = None,
    sender: Annotated[
        SenderChoice | None, typer.Option(case_sensitive=False, help="Only this node's application sends.")
    ] = None,
    loss: Annotated[bool, typer.Option("--loss", help="The link may lose any packet.")] = False,
    corruption: Annotated[
        bool, typer.Option("--corruption", help="The link may corrupt any packet.")
    ] = False,
    delay: Annotated[
        bool, typer.Option("--delay", help="Timers may run out while packets are queued or on the link.")
    ] = False,
    max_states: Annotated[
        int, typer.Option(min=1, metavar="N", help="Give up past this many states.")
    ] = DEFAULT_MAX_STATES,
) -> None:
    """Explore every behaviour of the real tester and device nodes, within bounds, into a Kripke structure.

    `stptester verify FILE.json` then checks the claims in the file. Exits 1 on a deadlock, and 4 if a
    defect breaks no claim within the bounds.
    """
    import time

    from stptester.logic.graphs.kripke import save_kripke
    from stptester.stpiss.model.bounds import SIDES, Bounds
    from stptester.stpiss.model.claims import broken_claims
    from stptester.stpiss.model.files import as_kripke, draw, require_destination, writing
    from stptester.stpiss.model.search import build_device, explore
    from stptester.stpiss.model.summary import claims_row, deadlock_lines, defect_finding, row, summary
    from stptester.stpiss.node.semantics import DATA_KINDS
    from stptester.text import printable

    for path, suffixes in ((out, [".json"]), (dot, [".dot", ".gv"])):
        if path:
            require_destination(path, suffixes)
    bounds = Bounds(
        packets=packets,
        kinds=tuple(each for each in DATA_KINDS if not kind or each.value in kind),
        guarantees=(qos is QosChoice.GUARANTEED,) if qos else (True, False),
        senders=tuple(side for side in SIDES if not sender or side == sender.value),
        resends=resends,
        loss=loss,
        corruption=corruption,
        delay=delay,
    )
    defect = defect and defect.lower()
    began = time.perf_counter()
    exploration = explore(bounds, build_device(bounds, defect), max_states)
    print(*summary(exploration, bounds, defect, time.perf_counter() - began), sep="\n")
    if dot:
        with writing(dot) as draft:
            draft.write_text(draw(exploration), encoding="ascii")
        print(row("drawing", printable(str(dot))))
    if exploration.deadlocks:
        print(*deadlock_lines(exploration), sep="\n")
        raise typer.Exit(1)
    kripke = as_kripke(exploration, bounds)
    if out:
        with writing(out) as draft:
            save_kripke(kripke, draft)
    print(claims_row(len(kripke.formulas), out))
    if defect:
        broken = broken_claims(kripke, bounds)
        print(defect_finding(defect, broken))
        raise typer.Exit(0 if broken else 4)
