"""The lives of packets that the tester sends: their acks and their deliveries."""

from collections import defaultdict, deque
from typing import TypeVar

from msgspec.structs import replace

from stptester.records import Measured, Record
from stptester.stpiss.node.primitives import Indication
from stptester.stpiss.node.semantics import fault_atoms, packet_atoms
from stptester.stpiss.observer.ordering import Ordering
from stptester.stpiss.observer.scene import PacketHistory, Scene
from stptester.stpiss.observer.stimulus import Stimulus
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status

_INHERITED = {"opening": ("probe", "opening"), "closing": ("probe", "closing"), "burst": ("burst",)}
_OWN = {"fixed-id": ("fixed_id",), "reused-id": ("reused_id",)}
# A shorter payload may equal another by chance.
_DISTINCT_PAYLOAD_BYTES = 4
# Enough for any scenario; it keeps an endless capture in constant memory.
_REMEMBERED = 4096

_Key = TypeVar("_Key")


class ToDevice:
    def __init__(self, scene: Scene, ordering: Ordering) -> None:
        self._scene = scene
        self._ordering = ordering
        self.stimuli: deque[Stimulus] = deque()
        self._by_id: dict[int, list[Stimulus]] = defaultdict(list)
        self._by_payload: dict[bytes, list[Stimulus]] = defaultdict(list)
        self.upset = False

    def sent(self, seen: Record, data: bytes, decoded: Decoded) -> None:
        """Anything from the tester but an ack of the device's packet."""
        scene, packet = self._scene, decoded.packet
        correct = decoded.status is Status.CORRECT
        atoms = ["tester", *_OWN.get(seen.role or "", ())]
        if packet is not None and packet.kind is Kind.ACK:
            atoms += ["stray", "ack", *(["snd_ack"] if correct else [])]
        else:
            atoms.append("snd")
        if not correct:
            atoms += ["err_snd", decoded.status.name.lower()]
        if decoded.status is Status.FAULTY:
            atoms += fault_atoms(decoded)
        if correct and self.upset:
            atoms.append("recovering")
        if scene.transmitter.held:
            atoms.append("held")
        if self._is_busy(seen.t):
            atoms.append("behind")
        self.upset = not correct or seen.role == "burst"
        life = (
            self._remember(seen, data, decoded, packet, atoms)
            if packet
            else PacketHistory(scene.next_number(), ())
        )
        scene.sent[data] = life
        scene.label(seen, life, *atoms)

    def acked(self, seen: Record, decoded: Decoded, ack: Packet) -> None:
        scene = self._scene
        matched = self.answered_by(ack)
        stimulus = matched or (None if seen.role == "stale" else self._awaiting_ack(seen.t))
        if stimulus is None:
            scene.unmatched(seen, "tester", "rcv", "bad_ack", note="an ack of nothing that the tester sent")
            return
        sender = scene.bench.tester.address if stimulus.packet.source is None else stimulus.packet.source
        well_formed = matched and decoded.status is Status.CORRECT and ack.destination in (None, sender)
        atoms = ["tester", "rcv", *(("ack", "intact") if well_formed else ("bad_ack",))]
        measured = None
        if stimulus.acked and matched:
            atoms.append("surplus")
        elif stimulus.awaits_ack and not (stimulus.held or stimulus.behind or "burst" in stimulus.atoms):
            measured = Measured("ack latency", seen.t - stimulus.sent_ns, 0, scene.ack_within_ns)
        stimulus.answered, stimulus.acked = True, stimulus.acked or matched is not None
        atoms += self._ordering.left(stimulus) + self._sign_of_life(stimulus)
        note = "" if well_formed else _what_is_wrong(ack, stimulus.packet, sender)
        scene.label(seen, stimulus, *atoms, note=note, measured=measured)

    def garbled(self, seen: Record, decoded: Decoded) -> None:
        """What has no readable header may still answer a probe: the ack's layout may be the wrong one."""
        waiting = self._awaiting_ack(seen.t)
        if waiting and "probe" in waiting.atoms and Fault.PROTOCOL not in decoded.faults:
            waiting.answered = True
            self._scene.derive(seen.t, waiting, *self._sign_of_life(waiting))
        self._scene.unmatched(seen, "tester", "rcv", "foreign", note="no packet of this layout")

    def delivered(self, seen: Record, indication: Indication) -> None:
        scene = self._scene
        atoms = ["iut", "msg_ind", "delivered", *["marked"] * indication.faulty]
        stimulus = self._delivered_one(indication, seen.t)
        if stimulus is None:
            scene.unmatched(seen, *atoms, note="a delivery of nothing that the tester sent")
            return
        packet = stimulus.packet
        same = (packet.kind, packet.payload) == (indication.kind, indication.payload)
        if same and packet.application in (None, indication.application):
            atoms.append("intact")
        if stimulus.delivered:
            atoms.append("surplus")
        elif self._has_rival(stimulus, seen.t):
            atoms.append("ambiguous")
        stimulus.delivered = True
        scene.label(seen, stimulus, *atoms, *self._sign_of_life(stimulus))

    def echoed(self, t: int, payload: bytes) -> bool:
        """Whether an echoing application may have sent this back of its own accord."""
        for stimulus in self._by_payload.get(payload, ()):
            if "probe" in stimulus.atoms:
                self._scene.derive(t, stimulus, *self._sign_of_life(stimulus))
            stimulus.echoed = True
        return payload in self._by_payload or any(each.is_faulty_message for each in self.stimuli)

    def answered_by(self, ack: Packet) -> Stimulus | None:
        """The newest sending that the ack fits, unless an older one still waits for it."""
        matcher = self._scene.matcher
        fitting = [
            each for each in self._by_id.get(matcher.key(ack), ()) if matcher.answers(ack, each.packet)
        ]
        return next((each for each in reversed(fitting) if each.awaits_ack), fitting[-1] if fitting else None)

    def with_payload(self, payload: bytes) -> list[Stimulus]:
        return list(self._by_payload.get(payload, ()))

    def deadline_ns(self) -> int:
        return max((self.closes_ns(stimulus) for stimulus in self.stimuli), default=0)

    def closes_ns(self, stimulus: Stimulus) -> int:
        scene = self._scene
        if "probe" in stimulus.atoms:
            return 0
        began_ns = max(stimulus.sent_ns, scene.transmitter.released_ns if stimulus.held else 0)
        watch_ns = scene.quiet_ns
        if scene.has_console or scene.driven_by == "echo":
            spared_ns = 0 if stimulus.awaits_delivery else scene.delays.console_ns
            watch_ns = max(watch_ns, scene.console_within_ns - spared_ns)
        return began_ns + watch_ns

    def _remember(
        self, seen: Record, data: bytes, decoded: Decoded, packet: Packet, atoms: list[str]
    ) -> PacketHistory:
        scene = self._scene
        wrong_size = Fault.LENGTH in decoded.faults or Fault.SIZE in decoded.faults
        repeated = decoded.status is Status.CORRECT and bool(packet.guaranteed) and data in scene.sent
        atoms += ["wrong_size"] * wrong_size + ["repeated"] * repeated
        inherited = _INHERITED.get(seen.role or "", ())
        if packet.kind is not Kind.ACK:
            inherited += packet_atoms(packet.kind, packet.guaranteed)
        if decoded.status is Status.FOREIGN:
            # An ack that should not come would name the device as its source.
            packet = replace(packet, destination=scene.bench.device.address)
        droppable = wrong_size or repeated or seen.role in ("burst", "reused-id")
        held = scene.transmitter.held
        stimulus = Stimulus(
            scene.next_number(), inherited, seen.t, data, decoded.status, packet, wrong_size, held, droppable
        )
        stimulus.behind = "behind" in atoms
        self.stimuli.append(stimulus)
        self._by_id[scene.matcher.key(packet)].append(stimulus)
        self._by_payload[packet.payload].append(stimulus)
        if len(self.stimuli) > _REMEMBERED:
            self._forget(self.stimuli.popleft())
        if scene.has_console and stimulus.awaits_delivery:
            scene.delays.printed(seen.t, len(packet.payload))
        return stimulus

    def _forget(self, stimulus: Stimulus) -> None:
        _drop_oldest(self._by_id, self._scene.matcher.key(stimulus.packet))
        _drop_oldest(self._by_payload, stimulus.packet.payload)
        if self._scene.sent.get(stimulus.data) is stimulus:
            del self._scene.sent[stimulus.data]

    def _awaiting_ack(self, t: int) -> Stimulus | None:
        """The newest sending that an ack with a wrong field may have been meant for."""
        for stimulus in reversed(self.stimuli):
            if stimulus.awaits_ack:
                return stimulus
            if t - stimulus.sent_ns > self._scene.quiet_ns and not stimulus.held:
                break
        return None

    def _delivered_one(self, indication: Indication, t: int) -> Stimulus | None:
        same = self._by_payload.get(indication.payload, [])
        undelivered = [each for each in same if not each.delivered]
        fitting = sorted(
            undelivered,
            key=lambda each: (each.is_faulty_message != indication.faulty, not each.awaits_delivery),
        )
        distinct = len(indication.payload) >= _DISTINCT_PAYLOAD_BYTES
        if indication.faulty and not (fitting and distinct):
            # The content of a faulty delivery is not judged, so it may stand for any faulty message.
            others = [
                each
                for each in self.stimuli
                if not each.delivered
                and each.is_faulty_message
                and t <= max(self.closes_ns(each), each.stands_in_until_ns)
            ]
            others.sort(key=lambda each: (each.droppable, each.packet.kind is not indication.kind))
            for spare in others[1:]:
                # If the delivery was this one's, the other's is yet to come.
                spare.stands_in_until_ns = max(spare.stands_in_until_ns, self.closes_ns(others[0]))
            fitting = others + fitting + [each for each in self.stimuli if "burst" in each.atoms]
        return fitting[0] if fitting else same[-1] if same else None

    def _has_rival(self, stimulus: Stimulus, t: int) -> bool:
        """Whether an open packet with the same payload, but another due, could be the one delivered."""
        return not stimulus.is_faulty_message and any(
            each.status is not stimulus.status and not each.delivered and t < self.closes_ns(each)
            for each in self._by_payload[stimulus.packet.payload]
            if not each.is_faulty_message and each.packet.kind is stimulus.packet.kind
        )

    def _is_busy(self, t: int) -> bool:
        """An ack or a headless packet from the tester takes the device's time too, and is never answered."""
        scene = self._scene
        if scene.passive or t - scene.last_sent_ns >= scene.bench.timing.ack_within:
            return False
        last = self.stimuli[-1] if self.stimuli else None
        return last is None or last.data is not scene.last_sent or not last.served

    def _sign_of_life(self, stimulus: Stimulus) -> list[str]:
        if "probe" not in stimulus.atoms:
            return []
        self._scene.opened = True
        return ["alive"]


def _drop_oldest(index: dict[_Key, list[Stimulus]], key: _Key) -> None:
    del index[key][0]
    if not index[key]:
        del index[key]


def _what_is_wrong(ack: Packet, packet: Packet, sender: int) -> str:
    compared = (
        ("packet id", ack.packet_id, packet.packet_id),
        ("application", ack.application, packet.application),
        ("source", ack.source, packet.destination),
        ("destination", ack.destination, sender),
    )
    wrong = [
        f"{name} {got} in place of {due}"
        for name, got, due in compared
        if None not in (got, due) and got != due
    ]
    return "; ".join(wrong) or "the ack is not well formed"
