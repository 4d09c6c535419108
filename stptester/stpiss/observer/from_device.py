"""The lives of packets that the device sends: their sendings and the tester's acks."""

from collections import defaultdict

from msgspec.structs import replace

from stptester.records import Measured, Record
from stptester.stpiss.node.primitives import Request
from stptester.stpiss.node.semantics import fault_atoms, packet_atoms
from stptester.stpiss.observer.ordering import Ordering
from stptester.stpiss.observer.pending_request import PendingRequest
from stptester.stpiss.observer.scene import NEVER_NS, PacketHistory, Scene
from stptester.stpiss.timing import LIFETIME_OF
from stptester.stpiss.wire.packet import Decoded, Packet, Status
from stptester.text import format_ms


class FromDevice:
    def __init__(self, scene: Scene, ordering: Ordering) -> None:
        self._scene = scene
        self._ordering = ordering
        self.requests: list[PendingRequest] = []
        #: Those that may still be in a buffer.
        self.open: list[PendingRequest] = []
        self._by_payload: dict[bytes, list[PendingRequest]] = defaultdict(list)
        #: The last packet from the device, asked for or not.
        self._newest: tuple[PacketHistory, Packet] | None = None

    def ask(self, t: int, request: Request) -> PendingRequest:
        scene = self._scene
        asked = PendingRequest(
            scene.next_number(),
            packet_atoms(request.kind, request.guaranteed),
            scene,
            request,
            asked_ns=t,
            lifetime_ns=scene.timers[LIFETIME_OF[request.kind]],
            resend_periods_ns={scene.timers["resend"]},
            never_let_out=scene.transmitter.held,
        )
        # A late answer is judged by the buffer as it was at the request, so look that far back.
        self.open = [each for each in self.open if each.maybe_buffered(t - scene.console_within_ns)]
        self.open.append(asked)
        self.requests.append(asked)
        self._by_payload[request.payload].append(asked)
        scene.delays.expect(len(request.payload))
        return asked

    def find(self, packet: Packet, data: bytes) -> PendingRequest | None:
        same = self._by_payload.get(packet.payload, [])
        waiting = [each for each in same if each.data == data and each.request.guaranteed]
        unsent = self.open if self._scene.driven_by == "operator" else same
        for candidates in (
            [each for each in waiting if each.acked_ns == NEVER_NS and not (each.flushed or each.outcome)],
            [each for each in unsent if each.packet is None and not (each.refused or each.flushed)],
            same[-1:],
        ):
            if candidates:
                return candidates[0]
        return None

    def arrived(
        self, seen: Record, data: bytes, decoded: Decoded, packet: Packet, asked: PendingRequest
    ) -> None:
        atoms = ["tester", "rcv", "requested", *self._ordering.left(asked)]
        if decoded.status is not Status.CORRECT:
            atoms += [decoded.status.name.lower(), *fault_atoms(decoded)]
        findings = self._compare(decoded, packet, asked)
        measured = None
        if asked.packet is None:
            findings |= self._first_sending(seen.t, data, packet, asked)
        else:
            measured = self._resending(seen.t, data, asked, findings)
        findings |= self._too_late(seen.t, asked)
        if seen.role == "lost":
            atoms.append("err_rcv")
        else:
            asked.taken_ns = min(asked.taken_ns, seen.t)
        if asked.request.guaranteed and seen.t + asked.longest_gap_ns >= asked.earliest_expiry_ns:
            atoms.append("last_chance")
        asked.last_ns, self._newest = seen.t, (asked, packet)
        note = "; ".join(filter(None, findings.values()))
        self._scene.label(seen, asked, *atoms, *findings, note=note, measured=measured)

    def arrived_unasked(self, seen: Record, packet: Packet, *, own: bool) -> None:
        scene, atoms = self._scene, packet_atoms(packet.kind, packet.guaranteed)
        if own:
            life = PacketHistory(scene.next_number(), atoms if scene.passive else (*atoms, "background"))
            scene.label(seen, life, "tester", "rcv")
        else:
            note = f"nobody asked for it; if application {packet.application} sends telemetry, list it"
            life = scene.unmatched(seen, "tester", "rcv", *atoms, note=f"{note} in background_applications")
        self._newest = life, packet

    def acked(self, seen: Record, data: bytes, decoded: Decoded) -> bool:
        """Labels the tester's ack, right or wrong. False if it is about no packet of the device's."""
        scene, ack = self._scene, decoded.packet
        life = self._answered_by(ack) if ack and decoded.status is Status.CORRECT else None
        if life is not None:
            atoms = ["tester", "snd_ack", "ack"]
            if isinstance(life, PendingRequest):
                atoms += ["last_chance"] * (life.too_late_to_ack(seen.t) or life.acked_ns != NEVER_NS)
                life.acked_ns = min(life.acked_ns, seen.t)
        elif seen.role == "lost" and self._newest:
            life = self._newest[0]
            atoms = ["tester", "wrong_ack"] + ["err_snd"] * (decoded.status is not Status.CORRECT)
            if (
                isinstance(life, PendingRequest)
                and life.last_ns + life.longest_gap_ns >= life.earliest_expiry_ns
            ):
                atoms.append("last_chance")
        else:
            return False
        scene.sent[data] = life
        scene.label(seen, life, *atoms)
        return True

    def deadline_ns(self) -> int:
        return max((asked.closes_ns() for asked in self.requests), default=0)

    def _answered_by(self, ack: Packet) -> PacketHistory | None:
        matcher = self._scene.matcher
        # The tester's ack is built from the packet, so even a misaddressed packet is answered.
        if self._newest and matcher.answers(
            replace(ack, source=self._newest[1].destination), self._newest[1]
        ):
            return self._newest[0] if ack.source in (None, self._scene.bench.tester.address) else None
        return next(
            (
                each
                for each in reversed(self.open)
                if each.packet and each.awaits_ack and matcher.answers(ack, each.packet)
            ),
            None,
        )

    def _compare(self, decoded: Decoded, packet: Packet, asked: PendingRequest) -> dict[str, str]:
        """Atoms, each with what a reader should know about it."""
        scene, request = self._scene, asked.request
        chosen: list[tuple[str, object, object]] = [
            ("kind", packet.kind, request.kind),
            ("ack request", packet.guaranteed, request.guaranteed),
        ]
        if scene.driven_by != "operator":
            chosen.append(("application", packet.application, request.application))
        addressed = [
            ("destination", packet.destination, request.destination),
            ("source", packet.source, scene.bench.device.address),
        ]
        wrong = {
            name: f"{name} {got} in place of {due}"
            for name, got, due in (*chosen, *addressed)
            if got is not None and got != due
        }
        if decoded.status is Status.CORRECT and not wrong:
            return {"intact": ""}
        # Without a console, the application or the operator may have chosen differently.
        by_choice = scene.driven_by != "console" and any(name in wrong for name, _, _ in chosen)
        return {"ambiguous" if by_choice else "malformed": "; ".join(wrong.values())}

    def _first_sending(self, t: int, data: bytes, packet: Packet, asked: PendingRequest) -> dict[str, str]:
        asked.packet, asked.data, asked.first_ns = packet, data, t
        if packet.payload != asked.request.payload:
            self._by_payload[packet.payload].append(asked)
        if asked.request.guaranteed and packet.packet_id is not None:
            for other in self.open:
                clashes = other is not asked and other.packet and other.packet.packet_id == packet.packet_id
                if clashes and other.request.guaranteed and other.surely_buffered(t):
                    return {"id_clash": f"packet {other.number} has the same id, and still waits for its ack"}
        return {}

    def _resending(
        self, t: int, data: bytes, asked: PendingRequest, findings: dict[str, str]
    ) -> Measured | None:
        findings["resent"] = ""
        if data != asked.data:
            findings["altered"] = f"its first sending was {self._scene.codec.describe(asked.data)}"
        if not asked.request.guaranteed:
            return None
        gap_ns, low_ns, high_ns = t - asked.last_ns, asked.shortest_gap_ns, asked.longest_gap_ns
        paused = asked.last_ns <= self._scene.transmitter.paused_until_ns
        if gap_ns < low_ns or (gap_ns > high_ns and not paused):
            limits = f"{format_ms(max(low_ns, 0))} to {format_ms(high_ns)}"
            findings["early" if gap_ns < low_ns else "late"] = (
                f"{format_ms(gap_ns)} after the last sending, where {limits} is allowed"
            )
        usual = asked.resend_periods_ns == {self._scene.bench.timing.resend}
        return Measured("resend period", gap_ns, max(low_ns, 0), high_ns) if usual and not paused else None

    def _too_late(self, t: int, asked: PendingRequest) -> dict[str, str]:
        findings, grace_ns = {}, self._scene.grace_ns
        if t > asked.acked_ns + grace_ns:
            findings["after_ack"] = f"{format_ms(t - asked.acked_ns)} after its ack"
        if t > asked.latest_expiry_ns:
            findings["overdue"] = f"its lifetime had ended by {format_ms(asked.latest_expiry_ns)}"
        if asked.flushed and (asked.never_let_out or t > asked.flush_answered_ns + grace_ns):
            findings["after_flush"] = f"it was to be dropped at {format_ms(asked.flush_asked_ns)}"
        if asked.refused:
            findings["unexpected"] = "the device had refused the request"
        return findings
