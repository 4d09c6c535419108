# Written by `python -m tests.step_stub`, from the types of the steps.

from collections.abc import Mapping, Sequence
from typing import Literal

from stptester.stpiss.tester.caller import Sent

class Steps:
    def send(
        self,
        kind: Literal["command", "urgent", "general", "ack"]
        | Sequence[Literal["command", "urgent", "general", "ack"]],
        guaranteed: bool | Sequence[bool] = True,
        size: int
        | Literal[
            "usual", "smallest", "odd", "nearly-largest", "largest", "whole-64", "whole-256", "whole-1024"
        ]
        | Sequence[
            int
            | Literal[
                "usual", "smallest", "odd", "nearly-largest", "largest", "whole-64", "whole-256", "whole-1024"
            ]
        ] = "usual",
        fault: str | Sequence[str] = "none",
        id: Literal["fresh", "edges", "waiting"] | int = "fresh",
        count: int | Literal["buffer"] = 1,
        repeat: int = 0,
        together: bool = False,
        same_payload: bool = False,
        then: Literal[
            "nothing",
            "correct",
            "retransmission",
            "command",
            "urgent",
            "plain-command",
            "plain-urgent",
            "plain-general",
        ]
        | Sequence[
            Literal[
                "nothing",
                "correct",
                "retransmission",
                "command",
                "urgent",
                "plain-command",
                "plain-urgent",
                "plain-general",
            ]
        ] = "nothing",
        payload: bytes | str | Sequence[bytes | str] = "random",
        vary: Literal["nothing", "application", "address", "form"]
        | Sequence[Literal["nothing", "application", "address", "form"]] = "nothing",
        application: int | None = None,
        fields: Mapping[str, int] | None = None,
        raw: bytes | str | None = None,
    ) -> Sent:
        """The tester sends packets, one after the other."""

    def burst(
        self,
        kind: Literal["urgent", "general"],
        guaranteed: bool = True,
        fault: str | Sequence[str] = "none",
        count: int | None = None,
    ) -> None:
        """The tester sends more messages back to back than the device can hold."""

    def request(
        self,
        kind: Literal["command", "urgent", "general"] | Sequence[Literal["command", "urgent", "general"]],
        guaranteed: bool | Sequence[bool] = True,
        size: int
        | Literal[
            "usual", "smallest", "odd", "nearly-largest", "largest", "whole-64", "whole-256", "whole-1024"
        ]
        | Sequence[
            int
            | Literal[
                "usual", "smallest", "odd", "nearly-largest", "largest", "whole-64", "whole-256", "whole-1024"
            ]
        ] = "usual",
        count: int | Literal["buffer"] = 1,
        ignore: int | Literal["all"] | Sequence[int | Literal["all"]] = 0,
        wrong_ack: str | Sequence[str] = "none",
        payload: Literal["random", "zeros", "ones", "headers"]
        | Sequence[Literal["random", "zeros", "ones", "headers"]] = "random",
        vary: Literal["nothing", "application", "address", "form"]
        | Sequence[Literal["nothing", "application", "address", "form"]] = "nothing",
    ) -> None:
        """The device is made to send packets, one after the other."""

    def acknowledge(self, which: Literal["all", "newest", "oldest"]) -> None:
        """The tester stops ignoring packets."""

    def near(self, deadline: Literal["resend", "expiry"], before: str = "0ms", after: str = "0ms") -> None:
        """Waits for the next resend, or the expiry, of the newest packet that is left unacknowledged."""

    def console(self, command: Literal["hold", "release", "flush", "reset"]) -> None:
        """The device is told to hold or release its transmitter, to flush its buffers, or to reset."""

    def set(
        self,
        timer: Literal["resend", "lifetime_command", "lifetime_urgent", "lifetime_general", "lifetimes"]
        | Sequence[Literal["resend", "lifetime_command", "lifetime_urgent", "lifetime_general", "lifetimes"]],
        to: str,
        per_packet: str = "0ms",
    ) -> None:
        """The device's timers are changed until the scenario ends."""

    def wait(self, duration: str) -> None:
        """The link is served for a time such as "2*resend + 5ms", or until all is "settled"."""

    def queue(
        self,
        priorities: Literal[
            "ack", "command", "resent-command", "urgent", "resent-urgent", "resent-general", "general"
        ]
        | Sequence[
            Literal[
                "ack", "command", "resent-command", "urgent", "resent-urgent", "resent-general", "general"
            ]
        ],
    ) -> None:
        """Packets of these priorities line up in this order behind a hold, and are then released."""

    def codes(
        self, kind: Literal["time", "interrupt"], to: Literal["device", "tester"], first: int | None = None
    ) -> None:
        """Every time-code, or every interrupt code, goes to the device or comes from it."""

    def restart(self) -> None:
        """The tester restarts the link."""

    def mix(self, steps: int) -> None:
        """So many steps, drawn by the run's seed from whatever the bench can do."""

    def round(self, which: Literal["packets", "console"]) -> None:
        """A short round of every mechanism and kind, as far as the bench can do it."""

    def command(
        self,
        kind: Literal["read", "write", "verified-write", "rmw"]
        | Sequence[Literal["read", "write", "verified-write", "rmw"]],
        length: int
        | Literal["usual", "word", "edges", "longest"]
        | Sequence[int | Literal["usual", "word", "edges", "longest"]] = "usual",
        increment: bool | Sequence[bool] = True,
        reply: bool | Sequence[bool] = True,
        fault: str | Sequence[str] = "none",
        data: Literal["random", "zeros", "ones", "header", "zero-crc"]
        | Sequence[Literal["random", "zeros", "ones", "header", "zero-crc"]] = "random",
        offset: int | Literal["boundaries"] | Sequence[int | Literal["boundaries"]] = 0,
        reply_address: bytes | str | Sequence[bytes | str | None] | None = None,
        initiator: int | Sequence[int | None] | None = None,
        transaction: int | Sequence[int | None] | None = None,
        form: int | None = None,
        count: int = 1,
    ) -> None:
        """Each command goes to a place in scratch whose content is known, and that place is read back."""

    def bare(
        self,
        kind: Literal["read", "write", "verified-write", "rmw"]
        | Sequence[Literal["read", "write", "verified-write", "rmw"]],
        length: int
        | Literal["usual", "word", "edges", "longest"]
        | Sequence[int | Literal["usual", "word", "edges", "longest"]] = "usual",
        increment: bool | Sequence[bool] = True,
        reply: bool | Sequence[bool] = True,
        fault: str | Sequence[str] = "none",
        data: bytes | str | Sequence[bytes | str] = "random",
        offset: int | Literal["boundaries"] | Sequence[int | Literal["boundaries"]] = 0,
        reply_address: bytes | str | Sequence[bytes | str | None] | None = None,
        initiator: int | Sequence[int | None] | None = None,
        transaction: int | Sequence[int | None] | None = None,
        form: int | None = None,
        count: int = 1,
        stride: int = 0,
        together: bool = False,
        address: int | None = None,
        key: int | None = None,
        target: int | None = None,
    ) -> None:
        """Commands with nothing between them. A scenario fills their places first, and reads them last."""

    def sweep(self) -> None:
        """All of scratch is written, and only then read."""

    def overlap(self, rounds: int) -> None:
        """So many rounds of `depth` reads and writes, back to back."""

    def read(
        self,
        address: int,
        length: int | None = None,
        expect: bytes | str | None = None,
        mask: bytes | str | None = None,
        increment: bool = True,
        count: int = 1,
    ) -> bytes:
        """Reads of the scenario's own address, each right after the reply to the last."""

    def write(self, address: int, data: bytes | str, verify: bool = False, increment: bool = True) -> None:
        """A write to the scenario's own address."""

    def enter(
        self,
        state: Literal["error-wait", "ready", "started", "listening", "connecting", "run"],
        fcts: int = 1,
        rate: float = 10,
        prompt: bool = False,
    ) -> None:
        """Brings the link into this state, by a new start unless it is on its way there."""

    def play(
        self,
        characters: Literal[
            "null",
            "fct",
            "data",
            "eop",
            "eep",
            "time-code",
            "same-time-code",
            "later-time-code",
            "bad-null",
            "bad-esc",
            "bad-fct",
            "bad-data",
            "bad-eop",
            "bad-time-code",
            "esc-esc",
            "esc-eop",
            "esc-eep",
            "overrun",
            "overflow",
            "pause",
            "lone-edge",
            "both-edges",
            "junk",
            "false-null-1",
            "false-null-2",
            "false-null-3",
        ]
        | Sequence[
            Literal[
                "null",
                "fct",
                "data",
                "eop",
                "eep",
                "time-code",
                "same-time-code",
                "later-time-code",
                "bad-null",
                "bad-esc",
                "bad-fct",
                "bad-data",
                "bad-eop",
                "bad-time-code",
                "esc-esc",
                "esc-eop",
                "esc-eep",
                "overrun",
                "overflow",
                "pause",
                "lone-edge",
                "both-edges",
                "junk",
                "false-null-1",
                "false-null-2",
                "false-null-3",
            ]
        ],
        times: int = 1,
        rate: float | Literal["max"] | None = None,
        pause_ns: int = 1010,
    ) -> None:
        """The tester sends these, sound or spoiled, and then NULLs."""

    def host(
        self,
        action: Literal["offer", "stall", "tick", "idle", "auto-start", "disable", "resume"],
        length: int = 4,
        eep: bool = False,
    ) -> None:
        """The tester acts as the codec's host."""

    def until(self, event: Literal["starts", "stops", "full", "drained"]) -> None:
        """The tester waits for this, but not for ever."""

    def measure(self, timer: Literal["disconnect", "error-reset"]) -> None:
        """Finds one of the design's times by bisection."""
