"""What the parts of the observer share: the bench, the allowances, and the states made so far."""

from dataclasses import dataclass

from stptester.records import Measured, Record, Start
from stptester.stpiss.node.semantics import AckMatcher
from stptester.stpiss.observer.delays import Delays
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind

NEVER_NS = 1 << 62


@dataclass(eq=False)
class PacketHistory:
    """One branch of the trace. Each of its states carries `atoms`."""

    number: int
    atoms: tuple[str, ...]


@dataclass
class Transmitter:
    """What the console has told the device's transmitter. A line acts between its writing and its answer."""

    held: bool = False
    hold_answered_ns: int = NEVER_NS
    released_ns: int = 0
    #: Until when a hold or a link restart may have kept packets back.
    paused_until_ns: int = -1


class Scene:
    def __init__(self, start: Start, slack_ns: int) -> None:
        self.bench = bench = start.bench or Bench()
        self.codec = codec_for(bench.layout)
        self.matcher = AckMatcher(self.codec)
        self.driven_by = start.driven_by
        self.has_console = "console" in (start.observable or ())
        #: Whether the traffic was only overheard, so that nothing was asked of the device.
        self.passive = not (start.scenario and start.scenario.probed)
        self.delays = Delays(start, bench, self.codec.shape(Kind.GENERAL))
        self.transmitter = Transmitter()
        self.timers = bench.timing.timers()
        #: The life of each packet that the tester sent, by its bytes.
        self.sent: dict[bytes, PacketHistory] = {}
        self.last_sent, self.last_sent_ns = b"", -NEVER_NS
        #: Until the device has shown a sign of life, what it says may belong to an earlier scenario.
        self.opened = self.passive
        self.output: list[Record] = []
        self._slack_ns = slack_ns
        self._lives = 0

    def next_number(self) -> int:
        self._lives += 1
        return self._lives

    def label(
        self,
        seen: Record,
        life: PacketHistory | None,
        *atoms: str,
        note: str = "",
        measured: Measured | None = None,
    ) -> None:
        """Makes the record a state on the life's branch."""
        seen.event, seen.note, seen.measured = "state", note, measured
        if life is None:
            seen.atoms = atoms
        else:
            seen.packet, seen.atoms = life.number, atoms + life.atoms

    def derive(self, t: int, life: PacketHistory, *atoms: str) -> None:
        """Adds a state that follows from a record without being that record."""
        self.output.append(Record("state", t, life.number, atoms + life.atoms))

    def unmatched(self, seen: Record, *atoms: str, note: str) -> PacketHistory:
        overheard_too_soon = self.passive and seen.t <= self.ack_within_ns
        stale = seen.role == "stale" or not self.opened or overheard_too_soon
        life = PacketHistory(self.next_number(), ("stale",) if stale else ())
        self.label(seen, life, *atoms, *(() if stale else ("unexpected",)), note="" if stale else note)
        return life

    @property
    def allowance_ns(self) -> int:
        """By how much the bench itself may have shifted a time."""
        return self.delays.link_ns + self._slack_ns

    def tolerance_ns(self, timer_ns: int) -> int:
        return self.bench.timing.tolerance_of(timer_ns) + self.allowance_ns

    @property
    def ack_within_ns(self) -> int:
        return self.bench.timing.ack_within + self.allowance_ns

    @property
    def console_within_ns(self) -> int:
        """From a cause on the link or the console to its effect on the other."""
        return self.bench.timing.console_within + self.delays.console_ns + self.ack_within_ns

    @property
    def grace_ns(self) -> int:
        """How long after an ack, a hold or a flush a packet may still be on its way."""
        timing, resend_ns = self.bench.timing, self.timers["resend"]
        return max(timing.tolerance_of(resend_ns), min(timing.ack_within, resend_ns // 2)) + self.allowance_ns

    @property
    def quiet_ns(self) -> int:
        """How long the link is watched for something that should not come."""
        resend_ns = self.timers["resend"]
        return max(2 * (resend_ns + self.tolerance_ns(resend_ns)), 3 * self.ack_within_ns)

    @property
    def resend_tolerance_ns(self) -> int:
        return self.tolerance_ns(self.timers["resend"])
