"""The steps of a round, which shows that everything still works after an upheaval."""

from stptester.bench.steps import Wait
from stptester.stpiss.tester.steps import (
    Acknowledge,
    Codes,
    Console,
    DataKind,
    Queue,
    Request,
    Send,
    Set,
    Step,
)

_KINDS: tuple[DataKind, ...] = ("command", "urgent", "general")
_BOTH = (True, False)

ROUNDS: dict[str, tuple[Step, ...]] = {
    "packets": (
        Send(_KINDS, _BOTH),
        Request(_KINDS, _BOTH),
        Send(_KINDS, _BOTH, fault=("crc-last",)),
        Send(("general",), fault=("eep", "length-long", "length-short", "too-long", "too-short")),
        Send(("urgent",), fault=("destination-below", "protocol-above", "kind", "runt")),
        Send(("urgent",), (False,), fault=("destination", "protocol")),
        Send(("general",), size=("largest", "smallest")),
        Send(("urgent",), repeat=1),
        Send(("general",), vary=("address", "application")),
        Request(("general",), size=("largest", "smallest")),
        Request(("general",), wrong_ack=("id", "application", "source", "crc-last")),
        Request(("command", "urgent"), ignore=("all",)),
        Wait("3*tolerance(resend)"),
        Request(("general",), ignore=("all",)),
    ),
    "console": (
        # What was left unacknowledged expires first, and so leaves the buffers empty.
        Wait("lifetime_general"),
        Acknowledge("all"),
        Set(("lifetimes",), "8*console_within + 20*resend", per_packet="2*ack_within"),
        Queue(("general", "resent-general", "resent-urgent", "urgent", "ack")),
        Queue(("urgent", "resent-command", "command", "command")),
        Console("hold"),
        Request(("urgent",), count="buffer"),
        Request(("urgent", "general"), (False,)),
        Console("release"),
        Wait("settled"),
        Set(("resend",), "2*resend"),
        Request(("urgent",), ignore=(1,)),
        Codes("interrupt", "tester"),
        Codes("interrupt", "device"),
    ),
}
