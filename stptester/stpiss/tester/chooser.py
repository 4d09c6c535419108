"""How the tester answers a packet from the device, and which of its telemetry it chooses to judge."""

from dataclasses import dataclass

from stptester.stpiss.observer.context import Setup
from stptester.stpiss.observer.run.telemetry import ByTelemetry
from stptester.stpiss.tester.stimuli import Stimuli
from stptester.stpiss.wire.packet import Fault, Kind, Packet


@dataclass
class AckPlan:
    """What the tester does with the sendings of one packet before it acknowledges."""

    ignore: float = 0
    wrong_ack: str = "none"
    #: The values that give the right ack another form.
    form: tuple[tuple[str, int], ...] = ()

    @property
    def withholds(self) -> bool:
        return bool(self.ignore) or self.wrong_ack != "none"


@dataclass
class Wanted:
    """The next new packet of this kind and guarantee gets the plan."""

    kind: Kind
    guaranteed: bool
    plan: AckPlan
    #: How many were passed over, because the plan's false ack might have freed another packet.
    passed_over: int = 0


class TelemetryChooser:
    def __init__(self, setup: Setup, telemetry: ByTelemetry, stimuli: Stimuli) -> None:
        self._setup = setup
        self.telemetry = telemetry
        self._stimuli = stimuli
        self.wanted: Wanted | None = None

    def choose(self, t: int, data: bytes, packet: Packet) -> AckPlan | None:
        """The plan for this packet, if it is the one that a step waits for."""
        wanted = self.wanted
        if wanted is None or (packet.kind, packet.guaranteed) != (wanted.kind, wanted.guaranteed):
            return None
        if not (self._is_for_the_tester(data, packet) and self.telemetry.is_new(t, data)):
            return None
        if self.ack_would_free_withheld(t, packet):
            return None
        if wanted.plan.wrong_ack != "none" and not self.has_safe_false_ack(packet, wanted.plan.wrong_ack):
            wanted.passed_over += 1
            return None
        self.wanted = None
        return wanted.plan

    def ack_would_free_withheld(self, t: int, packet: Packet) -> bool:
        """A packet with the id of one whose resend is due has to wait: that resend will show the clash."""
        return bool(packet.guaranteed) and any(
            each.packet
            and each.awaits_ack
            and t <= each.resend_due_ns
            and each.packet.payload != packet.payload
            and self._setup.matcher.answers(self._stimuli.ack_of(packet), each.packet)
            for each in self.telemetry.open
        )

    def _is_for_the_tester(self, data: bytes, packet: Packet) -> bool:
        bench = self._setup.bench
        faults = self._stimuli.codec.decode(data, False, bench.tester.address).faults
        return packet.source in (None, bench.device.address) and {
            Fault.DESTINATION,
            Fault.PROTOCOL,
        }.isdisjoint(faults)

    def has_safe_false_ack(self, packet: Packet, wrong: str) -> bool:
        wire = self._stimuli.wire(self._stimuli.ack_of(packet), wrong)
        false_ack = self._stimuli.codec.decode(wire.data).packet if wire else None
        return wire is not None and not (false_ack and self.telemetry.may_free_another(false_ack, packet))
