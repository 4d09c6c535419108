"""Puts an answer after the packet that it answers, where the recording's clock has them the other way."""

from collections import OrderedDict, deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from stptester.records import Identity
from stptester.settings import Timings
from stptester.trace.captures.capture import OPPOSITE, Frame, Way

# These bound the memory that a capture with no clock takes.
_MOST_HELD = 1024
_MOST_HELD_BYTES = 32 << 20
_REMEMBERED = 16_384


@dataclass(slots=True, eq=False)
class Sighting:
    frame: Frame
    way: Way | None
    data: bytes
    identity: Identity
    #: Its answers that were stamped before it.
    early_answers: list["Sighting"] = field(default_factory=list)

    @property
    def exchange(self) -> Hashable:
        """The same for a packet and its answer. Our own exports are in the right order, and need none."""
        if self.way is None or self.identity.exchange is None or self.frame.bare:
            return None
        return OPPOSITE[self.way] if self.identity.answer else self.way, self.identity.exchange


class EarlyAnswers:
    """A logger that stamps a packet after sending it may have stamped the answer first."""

    def __init__(self, timings: Timings, resolution_ns: int) -> None:
        self._resolution_ns = resolution_ns
        self._most_early_ns = timings.tolerance_ns
        self._within_ns = timings.answer_within_ns + resolution_ns
        self._ahead: dict[Hashable, deque[Sighting]] = {}
        #: For each exchange, how many packets await an answer, and until when.
        self._open: OrderedDict[Hashable, tuple[int, int]] = OrderedDict()
        #: How many answers were moved by more than a tick, and the most that one was.
        self.count = self.longest_ns = 0

    def moved(self, sightings: Iterable[Sighting]) -> Iterator[Sighting]:
        held: deque[Sighting] = deque()
        held_bytes = 0
        for sighting in sightings:
            held.append(sighting)
            held_bytes += len(sighting.data)
            self._ahead.setdefault(sighting.exchange, deque()).append(sighting)
            while len(held) > _MOST_HELD or held_bytes > _MOST_HELD_BYTES:
                held_bytes -= len(held[0].data)
                yield from self._release(held.popleft())
        for sighting in held:
            yield from self._release(sighting)

    def _release(self, sighting: Sighting) -> list[Sighting]:
        exchange, t = sighting.exchange, sighting.frame.time_ns
        later = self._ahead[exchange]
        later.popleft()
        if not later:
            del self._ahead[exchange]
        if exchange is None:
            return [sighting]
        waiting, due_ns = self._open.pop(exchange, (0, t))
        waiting = waiting if t <= due_ns else 0
        if not sighting.identity.answer:
            waiting, due_ns = waiting + 1 - len(sighting.early_answers), t + self._within_ns
        elif waiting:
            waiting -= 1
        elif self._precedes_its_packet(t, *islice(later, 2)):
            self._move(sighting, later[0])
            return []
        if waiting > 0:
            self._open[exchange] = waiting, due_ns
            if len(self._open) > _REMEMBERED:
                self._open.popitem(last=False)
        return [sighting, *sighting.early_answers]

    def _precedes_its_packet(
        self, t: int, packet: Sighting | None = None, then: Sighting | None = None
    ) -> bool:
        """Not if that packet has an answer of its own: ids may recur."""
        if packet is None or packet.identity.answer or packet.frame.time_ns - t > self._most_early_ns:
            return False
        if then is None or not then.identity.answer:
            return True
        return then.frame.time_ns - packet.frame.time_ns > self._within_ns

    def _move(self, answer: Sighting, packet: Sighting) -> None:
        early_ns = packet.frame.time_ns - answer.frame.time_ns
        if early_ns >= self._resolution_ns:
            self.count, self.longest_ns = self.count + 1, max(self.longest_ns, early_ns)
        answer.frame.time_ns = packet.frame.time_ns
        packet.early_answers.append(answer)


def answers_last(sightings: Iterable[Sighting], resolution_ns: int) -> Iterator[Sighting]:
    """Within one tick of the clock there is no order, so an answer waits for what it may answer."""
    held: deque[Sighting] = deque()
    held_bytes = 0
    for sighting in sightings:
        while held and (
            sighting.frame.time_ns - held[0].frame.time_ns >= resolution_ns
            or len(held) >= _MOST_HELD
            or held_bytes >= _MOST_HELD_BYTES
        ):
            held_bytes -= len(held[0].data)
            yield held.popleft()
        # Our own exports are in the order in which things happened.
        if sighting.identity.answer and not sighting.frame.bare:
            held.append(sighting)
            held_bytes += len(sighting.data)
        else:
            yield sighting
    yield from held
