"""The packets that the tester sent, what the device owes for each, and which one an answer belongs to."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeVar

from stptester.stpiss.node.primitives import Indication
from stptester.stpiss.observer.context import Context
from stptester.stpiss.observer.labeller import PacketHistory
from stptester.stpiss.observer.packets import PacketToDevice
from stptester.stpiss.wire.packet import Kind, Packet, Status

BURST_IN_BUFFERS = 3
#: A shorter payload may equal another by chance.
DISTINCT_PAYLOAD_BYTES = 4
# Enough for any scenario, beside a burst; it keeps an endless run in constant memory.
_REMEMBERED = 4096

_Key = TypeVar("_Key")


@dataclass(eq=False)
class Stimulus(PacketToDevice):
    data: bytes
    status: Status
    held: bool
    #: Whether a good device may keep it from its application.
    droppable: bool
    #: Whether any ack came for it, even a wrong one.
    answered: bool = False
    delivered: bool = False
    #: Whether a delivery was altered or wrongly marked, so that the right one is still awaited.
    misdelivered: bool = False
    echoed: bool = False
    #: Whether a flush, a reset or a link restart may have dropped its held ack.
    ack_excused: bool = False
    #: Faulty deliveries cannot be told apart. If this packet's may have been credited to another,
    #: it accepts the other's until this time.
    accepts_delivery_until_ns: int = 0

    @property
    def awaits_ack(self) -> bool:
        return self.status is Status.CORRECT and bool(self.packet.guaranteed) and not self.answered

    @property
    def served(self) -> bool:
        """Whether the device has shown that it is done with the packet."""
        return self.answered or (self.delivered and not self.awaits_ack)

    @property
    def is_faulty_message(self) -> bool:
        """A faulty non-guaranteed message, which the device must still deliver, marked as faulty."""
        message = self.packet.kind in (Kind.URGENT, Kind.GENERAL)
        return self.status is Status.FAULTY and message and not self.packet.guaranteed

    @property
    def awaits_delivery(self) -> bool:
        wanted = self.is_faulty_message or (
            self.status is Status.CORRECT and self.packet.kind is not Kind.ACK
        )
        return wanted and not (self.delivered or self.droppable)


class StimulusIndex:
    def __init__(self, context: Context) -> None:
        self._context, self._windows = context, context.windows
        self._remembered = _REMEMBERED + BURST_IN_BUFFERS * context.profile.room.largest
        self._stimuli: deque[Stimulus] = deque()
        self._by_id: dict[int, list[Stimulus]] = defaultdict(list)
        self._by_payload: dict[bytes, list[Stimulus]] = defaultdict(list)
        # This covers all that the tester sent, its acks included.
        self._by_bytes: dict[bytes, PacketHistory] = {}
        #: The faulty messages to which a delivery with any content may still be credited.
        self._faulty_messages: list[Stimulus] = []
        #: The number of the newest packet of each kind that was delivered, and when the last delivery came.
        self._newest_delivered: dict[Kind, int] = {}
        self._last_delivery_ns = 0

    def __iter__(self) -> Iterator[Stimulus]:
        return iter(self._stimuli)

    def __len__(self) -> int:
        return len(self._stimuli)

    @property
    def newest(self) -> Stimulus:
        return self._stimuli[-1]

    def add(self, stimulus: Stimulus) -> None:
        self._watch_faulty_messages(stimulus)
        self._stimuli.append(stimulus)
        self._by_id[self._context.matcher.key(stimulus.packet)].append(stimulus)
        self._by_payload[stimulus.packet.payload].append(stimulus)
        if len(self._stimuli) > self._remembered:
            self._forget(self._stimuli.popleft())

    def note_sent(self, data: bytes, history: PacketHistory) -> None:
        """Also for the tester's acks, which belong to the histories of the device's packets."""
        self._by_bytes[data] = history

    def fitting(self, ack: Packet) -> list[Stimulus]:
        matcher = self._context.matcher
        return [each for each in self._by_id.get(matcher.key(ack), ()) if matcher.answers(ack, each.packet)]

    def answered_by(self, ack: Packet, t: int) -> Stimulus | None:
        """Acks that look alike are taken in the order of their packets, since nothing shows another order."""
        fitting = self.fitting(ack)
        waiting = [each for each in fitting if each.awaits_ack]
        if len(waiting) > 1:
            # A packet whose ack is overdue, or one of a burst, may have been dropped.
            return min(
                waiting,
                key=lambda each: (each.ack_excused, t > self._ack_due_ns(each), "burst" in each.atoms),
            )
        return (waiting or fitting)[-1] if fitting else None

    def sent_since(self, t: int) -> Iterator[Stimulus]:
        """The newest first."""
        return takewhile(lambda each: each.sent_ns >= t, reversed(self._stimuli))

    def held_since(self, t: int) -> list[Stimulus]:
        """Those whose acks wait behind the hold that began after this time."""
        during = takewhile(lambda each: each.held, self.sent_since(t))
        return [each for each in during if each.awaits_ack]

    def history_of(self, data: bytes) -> PacketHistory | None:
        return self._by_bytes.get(data)

    def with_payload(self, payload: bytes) -> list[Stimulus]:
        return list(self._by_payload.get(payload, ()))

    def awaiting_ack(self, t: int) -> Stimulus | None:
        """The newest sending that an ack with a wrong field may have been meant for."""
        for stimulus in reversed(self._stimuli):
            if stimulus.awaits_ack:
                return stimulus
            if t - stimulus.sent_ns > self._windows.quiet_ns and not stimulus.held:
                break
        return None

    def delivered_as(self, indication: Indication, t: int) -> Stimulus | None:
        same = self._by_payload.get(indication.payload, [])
        undelivered = [each for each in same if not each.delivered]
        fitting = sorted(
            undelivered,
            key=lambda each: (
                each.is_faulty_message != indication.faulty,
                each.packet.kind is not indication.kind,
                each.status is not Status.CORRECT and not each.is_faulty_message,
                # A burst's packet may have been dropped long ago.
                t > self.closes_ns(each) and not each.awaits_delivery,
                "probe" in each.atoms and t > each.sent_ns + self._windows.console_within_ns,
                each.packet.application not in (None, indication.application),
                # If it was really this one's, the other's delivery is yet to come, and is credited to it.
                each.droppable,
            ),
        )
        # A faulty message may have been credited with another's delivery before its own came.
        distinct = len(indication.payload) >= DISTINCT_PAYLOAD_BYTES and not any(
            each.is_faulty_message and each.delivered for each in same
        )
        if indication.faulty and not (fitting and distinct):
            # The content of a faulty delivery is not judged, so it may stand for any faulty message.
            others = self._open_faulty_messages(t)
            others.sort(key=lambda each: (each.droppable, each.packet.kind is not indication.kind))
            for other in others[1:]:
                # The first gets this delivery. If it was really another's, the first's is yet to come.
                other.accepts_delivery_until_ns = max(
                    other.accepts_delivery_until_ns, self.closes_ns(others[0])
                )
            fitting = others + fitting + [each for each in self._stimuli if "burst" in each.atoms]
        return fitting[0] if fitting else same[-1] if same else None

    def is_ambiguous(self, stimulus: Stimulus, t: int) -> bool:
        """Whether the delivery also fits an open packet of another status, such as a foreign one."""
        return not stimulus.is_faulty_message and any(
            each.status is not stimulus.status and not each.delivered and t < self.closes_ns(each)
            for each in self._by_payload[stimulus.packet.payload]
            if not each.is_faulty_message and each.packet.kind is stimulus.packet.kind
        )

    def note_delivery(self, stimulus: Stimulus, t: int) -> None:
        stimulus.delivered = True
        if stimulus.status is Status.CORRECT:
            kind = stimulus.packet.kind
            self._newest_delivered[kind] = max(self._newest_delivered.get(kind, 0), stimulus.number)
        if "probe" not in stimulus.atoms:
            self._last_delivery_ns = t

    def deadline_ns(self, *, whole_windows: bool) -> int:
        closing = (
            self.closes_ns(each, whole_windows or self._may_be_printed(each)) for each in self._stimuli
        )
        # A second delivery would come close behind the first, however late the console is.
        return max([*closing, self._last_delivery_ns and self._last_delivery_ns + self._windows.grace_ns])

    def _may_be_printed(self, stimulus: Stimulus) -> bool:
        """Packets of one kind are delivered in order, so a later one shows that this one was dropped."""
        if stimulus.awaits_delivery or stimulus.misdelivered or self._context.driven_by == "echo":
            return True
        kinds = self._newest_delivered if stimulus.packet.kind is Kind.ACK else [stimulus.packet.kind]
        overtaken = any(self._newest_delivered.get(kind, 0) > stimulus.number for kind in kinds)
        return not (stimulus.delivered or overtaken)

    def closes_ns(self, stimulus: Stimulus, on_console: bool = True) -> int:
        if "probe" in stimulus.atoms:
            return 0
        began_ns = max(stimulus.sent_ns, self._context.transmitter.released_ns if stimulus.held else 0)
        watch_ns = self._windows.quiet_ns
        if on_console and (self._context.has_console or self._context.driven_by == "echo"):
            spared_ns = 0 if stimulus.awaits_delivery else self._context.delays.console_ns
            watch_ns = max(watch_ns, self._windows.console_within_ns - spared_ns)
        owed = stimulus.awaits_ack or (stimulus.awaits_delivery and self._context.has_console)
        return began_ns + watch_ns + stimulus.turn.wait_ns * owed

    def _ack_due_ns(self, stimulus: Stimulus) -> int:
        return self.closes_ns(stimulus) if stimulus.held else stimulus.ack_due_ns(self._context)

    def _watch_faulty_messages(self, newest: Stimulus) -> None:
        """Windows grow with the delays, and one that has closed must not open again."""
        self._faulty_messages = self._open_faulty_messages(newest.sent_ns)
        if newest.is_faulty_message:
            self._faulty_messages.append(newest)

    def _open_faulty_messages(self, t: int) -> list[Stimulus]:
        return [
            each
            for each in self._faulty_messages[-_REMEMBERED:]
            if not each.delivered and t <= max(self.closes_ns(each), each.accepts_delivery_until_ns)
        ]

    def _forget(self, stimulus: Stimulus) -> None:
        _drop_oldest(self._by_id, self._context.matcher.key(stimulus.packet))
        _drop_oldest(self._by_payload, stimulus.packet.payload)
        if self._by_bytes.get(stimulus.data) is stimulus:
            del self._by_bytes[stimulus.data]


def _drop_oldest(index: dict[_Key, list[Stimulus]], key: _Key) -> None:
    del index[key][0]
    if not index[key]:
        del index[key]
