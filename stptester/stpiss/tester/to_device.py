"""The steps in which the tester sends, and the probes for a sign of life."""

from collections.abc import Iterator
from itertools import product

from msgspec.structs import replace

from stptester.records import Role
from stptester.stpiss.observer.run.stimuli import BURST_IN_BUFFERS, Stimulus
from stptester.stpiss.tester.lower_tester import LowerTester
from stptester.stpiss.tester.steps import SEQUELS, Burst, Send
from stptester.stpiss.tester.stimuli import Wire
from stptester.stpiss.wire.packet import Kind, Packet, Status

# A late ack is waited for, so that it is not taken for the answer to the next packet.
_PATIENCE = 2
# Looking for arrivals after each packet would take longer than sending it.
_LOOK_IN_A_BURST_NS = 500_000
_MOST_SENT_AT_ONCE = 8


class ToDeviceSteps:
    def __init__(self, tester: LowerTester) -> None:
        self._tester = tester
        self._stimuli = tester.stimuli
        self._observer = tester.observer
        #: Sent back to back, and perhaps still in the device's buffer.
        self._unpaused: list[Stimulus] = []
        self._unpaused_kinds: set[Kind] = set()
        self._headless_sent = self._has_left_out = False

    def send(self, step: Send) -> None:
        if not step.together:
            self.pause()
        self._stimuli.waiting = pending.packet if (pending := self._tester.newest_ignored) else None
        for packet in self._packets(step):
            wire = self._stimuli.wire_for(step, packet)
            # With a narrow CRC, a fault that is possible in general can miss one packet by chance.
            if wire is None or self._stimuli.why_forbidden(wire):
                continue
            role = self._role_in(step, packet, wire)
            for _ in range(1 + step.repeat):
                self._emit(wire, role, "" if step.fault[0] == "none" else step.fault[0])
                if sequel := SEQUELS.get(step.then[0]):
                    self.send_correct(sequel[0], guaranteed=sequel[1])
                elif step.then[0] == "retransmission":
                    self.pause()
                    self._emit(Wire(self._observer.setup.codec.encode(packet)), role)
                if not step.together:
                    self.pause()

    def send_correct(self, kind: Kind, role: Role | None = None, guaranteed: bool = True) -> Stimulus:
        packet = self._stimuli.packet(kind, guaranteed, self._stimuli.size_of(kind, "usual") or 0)
        return self.send_packet(packet, role)

    def send_packet(self, packet: Packet, role: Role | None) -> Stimulus:
        id_role = self._role_for(packet.packet_id or 0, fixed=False)
        self._emit(Wire(self._observer.setup.codec.encode(packet)), role or id_role)
        return self._observer.stimuli.newest

    def burst(self, step: Burst) -> None:
        """A long one goes in parts. The acks for the device's own packets would else never catch up."""
        self.pause()
        most = BURST_IN_BUFFERS * self._observer.setup.profile.room.largest
        for left in range(step.count or most, 0, -most):
            self._burst_of(min(left, most), step)

    def _burst_of(self, count: int, step: Burst) -> None:
        kind, stimuli, fault = Kind(step.burst), self._stimuli, step.fault[0]
        size = stimuli.size_of(kind, "usual") or 0
        link_ns = max(size * self._tester.station.link.byte_ns, 1)
        # No more than the link carries between two looks, so that a slow one does not keep the tester away.
        at_once = min(max(_LOOK_IN_A_BURST_NS // link_ns, 1), _MOST_SENT_AT_ONCE)
        looked_ns = self._tester.now_ns()
        with self._tester.keeping_up():
            for left in range(count, 0, -at_once):
                wires = [
                    self._for_a_burst(kind, step.guaranteed, size, fault) for _ in range(min(left, at_once))
                ]
                self._tester.send_all(list(filter(None, wires)), "burst", "" if fault == "none" else fault)
                if self._tester.now_ns() - looked_ns >= _LOOK_IN_A_BURST_NS:
                    self._tester.wait(0)
                    looked_ns = self._tester.now_ns()
            if fault != "none":
                self._tester.send_all([self._after_faults(kind, size)], "burst")
        last = self._observer.stimuli.newest
        # The device may spend up to `ack_within` on each packet that it kept.
        self._tester.wait(count * self._observer.windows.ack_within_ns, lambda: last.served)
        # The acks for its own packets have queued behind the burst.
        self._tester.wait(self._observer.windows.backlog_ns(self._tester.now_ns()))
        self.await_echoes(1 if fault != "none" and step.guaranteed else count)

    def pause(self) -> None:
        """Lets the device finish with what was sent, so that its buffers and its console keep up."""
        tester, observer, sent = self._tester, self._observer, self._unpaused
        headless, self._unpaused, self._headless_sent = self._headless_sent, [], False
        self._unpaused_kinds.clear()
        if not sent:
            if headless:
                tester.wait(observer.windows.ack_within_ns)
            return
        last = sent[-1]
        patience = len(sent) - 1 + (_PATIENCE if last.awaits_ack else 1)
        tester.wait(
            patience * observer.windows.ack_within_ns,
            lambda: last.delivered if observer.held else last.served and not any(s.awaits_ack for s in sent),
        )
        if len(sent) > 1:
            self.await_echoes(len(sent))
        if observer.setup.has_console:
            printing_ns = sum(observer.windows.line_ns(len(each.packet.payload)) for each in sent)
            tester.wait(printing_ns, lambda: not last.awaits_delivery)

    def probe(self, role: Role) -> list[Stimulus]:
        """The probes, if the device answers a correct message on the link or on its console."""
        tester, observer = self._tester, self._observer
        probes: list[Stimulus] = []

        def alive() -> bool:
            return any(probe.answered or probe.delivered or probe.echoed for probe in probes)

        for kind in (Kind.GENERAL, Kind.URGENT, Kind.GENERAL):
            probes.append(self.send_correct(kind, role))
            self._unpaused.clear()
            self._unpaused_kinds.clear()
            if tester.wait(_PATIENCE * observer.windows.ack_within_ns, alive):
                break
        if not tester.wait(observer.windows.console_within_ns, alive):
            return []
        tester.wait(probes[-1].turn.wait_ns + observer.windows.ack_within_ns, lambda: probes[-1].answered)
        if role == "closing" and observer.setup.has_console:
            # Its delivery shows that the console has printed all that came before.
            tester.wait(observer.windows.console_within_ns, lambda: probes[-1].delivered)
        if role == "closing" and observer.setup.driven_by == "echo":
            tester.wait(observer.windows.console_within_ns, lambda: probes[-1].echoed)
        return probes

    def await_echoes(self, count: int) -> None:
        """An echoing device needs time for each echo, and for the ack that it gets."""
        if self._observer.setup.driven_by == "echo":
            self._tester.wait(count * self._observer.windows.ack_within_ns)

    def _for_a_burst(self, kind: Kind, guaranteed: bool, size: int, fault: str) -> Wire | None:
        packet = self._stimuli.packet(kind, guaranteed, size)
        self._stimuli.recent_ids.add(packet.packet_id or 0)
        if guaranteed and fault == "none":
            self._stimuli.acked_ids.add(packet.packet_id or 0)
        wire = self._stimuli.wire(packet, fault)
        if wire is None or (fault != "none" and self._stimuli.why_forbidden(wire)):
            return None
        self._await_lookalikes(wire)
        return wire

    def _after_faults(self, kind: Kind, size: int) -> Wire:
        """A message whose answer shows that a burst is over. If the console can show it, it is faulty too."""
        setup = self._observer.setup
        is_shown = setup.has_console and all(
            each.rule != "deliver-faulty" for each in setup.bench.device.waivers
        )
        faulty = self._for_a_burst(kind, False, size, "crc-last") if is_shown else None
        wire = faulty or self._for_a_burst(kind, True, size, "none")
        assert wire
        return wire

    def _packets(self, step: Send) -> Iterator[Packet]:
        kind, first = Kind(step.send[0]), None
        for _, variant in product(range(int(step.count)), self._stimuli.variants(step.vary[0], kind)):
            for packet_id in self._ids(step):
                packet = self._stimuli.packet_for(step, variant, packet_id)
                first = first or packet
                yield replace(packet, payload=first.payload) if step.same_payload else packet

    def _ids(self, step: Send) -> list[int]:
        if step.id == "edges":
            return self._stimuli.edge_ids(Kind(step.send[0]))
        if step.id == "waiting" and self._stimuli.waiting:
            return [self._stimuli.waiting.packet_id or 0]
        return [step.id if isinstance(step.id, int) else self._stimuli.fresh_id()]

    def _role_in(self, step: Send, packet: Packet, wire: Wire) -> Role | None:
        sent = (self._stimuli.codec.decode(wire.data).packet if step.raw or step.fields else None) or packet
        fixed = step.id != "fresh" or bool(step.raw) or "packet_id" in (step.fields or ())
        return self._role_for(sent.packet_id or 0, fixed)

    def _role_for(self, packet_id: int, fixed: bool) -> Role | None:
        recent = self._stimuli.recent_ids
        reused = packet_id in recent or packet_id in self._stimuli.acked_ids
        recent.add(packet_id)
        return "reused-id" if reused else "fixed-id" if fixed else None

    def _emit(self, wire: Wire, role: Role | None, fault: str = "") -> None:
        if self._unpaused and len(self._unpaused) >= self._room_for(wire):
            self.pause()
        if self._observer.held and not self._has_room_for_its_ack(wire):
            return
        self._await_lookalikes(wire)
        self._tester.send(wire, role, fault)
        stimuli = self._observer.stimuli
        if stimuli and stimuli.newest.data == wire.data:
            self._unpaused.append(stimuli.newest)
            self._unpaused_kinds.add(stimuli.newest.packet.kind)
            self._stimuli.recent_payloads.add(stimuli.newest.packet.payload)
            if stimuli.newest.awaits_ack:
                self._stimuli.acked_ids.add(stimuli.newest.packet.packet_id or 0)
        else:
            self._headless_sent = True

    def _has_room_for_its_ack(self, wire: Wire) -> bool:
        """A packet may stay in the receive buffer until its ack has left, which a hold prevents."""
        room = self._observer.setup.profile.room
        held = self._observer.stimuli.held_since(self._observer.released_ns)
        kinds = {self._stimuli.codec.kind_of(wire.data), *(each.packet.kind for each in held)}
        if len(held) < min(map(room.of, kinds)):
            return True
        if not self._has_left_out:
            self._tester.note(
                "omitted",
                "some packets were not sent while the transmitter was held, because the device's receive"
                " buffer could be full",
            )
        self._has_left_out = True
        return False

    def _room_for(self, wire: Wire) -> int:
        """How many packets may go back to back: no more than the smallest buffer of their kinds holds."""
        kinds = {self._stimuli.codec.kind_of(wire.data), *self._unpaused_kinds}
        return min(map(self._observer.setup.profile.room.of, kinds))

    def _await_lookalikes(self, wire: Wire) -> None:
        """With few payloads to choose from, a faulty and a correct packet must not be open together."""
        if not self._observer.setup.has_console:
            return
        decoded = self._observer.setup.codec.decode(wire.data, wire.eep, self._tester.bench.device.address)
        if decoded.packet is None:
            return
        for other in self._observer.stimuli.with_payload(decoded.packet.payload):
            if (other.status is Status.CORRECT) != (decoded.status is Status.CORRECT) and not other.delivered:
                left_ns = self._observer.stimuli.closes_ns(other) - self._tester.now_ns()
                self._tester.wait(left_ns, lambda other=other: other.delivered)  # type: ignore[misc]
