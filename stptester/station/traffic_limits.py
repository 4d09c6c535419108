"""What one scenario may take in. Judged traffic has a limit; the rest has none, but is not all kept."""

from collections import deque
from collections.abc import Callable

from stptester.records import Record

MAX_ARRIVALS = 100_000
MAX_ARRIVED_BYTES = 64 << 20
#: Each packet that the tester begins raises the limits by so many arrivals of its own size:
#: room for an answer, an echo, and a console line in hex.
ANSWERS_TO_A_PACKET = 4
#: Unjudged traffic is kept whole up to either of these.
KEPT_RECORDS = 50_000
KEPT_BYTES = 32 << 20

# After that, only so much is kept before each judged record: it may explain a delay or a full buffer.
_CONTEXT_RECORDS = 2000
_CONTEXT_BYTES = 1 << 20


class TrafficLimits:
    """Stands between the observer and the trace."""

    def __init__(self, write: Callable[[Record], None], is_unjudged: Callable[[Record], bool]) -> None:
        self._write = write
        self._is_unjudged = is_unjudged
        self._arrivals = self._arrived_bytes = self._unjudged_bytes = self._context_bytes = 0
        self._newest_packet = 0
        self._context: deque[Record] = deque()
        #: Whether the device has sent more judged traffic than a scenario may hold.
        self.exceeded = False
        self.unjudged = self.left_out = 0

    def count_anew(self) -> None:
        self._arrivals = self._arrived_bytes = 0

    def write(self, record: Record) -> None:
        if self._is_unjudged(record):
            self.unjudged += 1
            self._unjudged_bytes += _size(record)
            if self.unjudged > KEPT_RECORDS or self._unjudged_bytes > KEPT_BYTES:
                self._keep_as_context(record)
                return
        elif self._context and record.event in ("stall", "delay"):
            self._keep_as_context(record)
            return
        elif record.dir == "in":
            self._arrivals += 1
            self._arrived_bytes += _size(record)
            self.exceeded = self._arrivals > MAX_ARRIVALS or self._arrived_bytes > MAX_ARRIVED_BYTES
        if record.packet and record.packet > self._newest_packet:
            self._newest_packet = record.packet
            if record.dir == "out":
                self._arrivals -= ANSWERS_TO_A_PACKET
                self._arrived_bytes -= ANSWERS_TO_A_PACKET * _size(record)
        while self._context:
            self._write(self._oldest_context())
        self._write(record)

    def _keep_as_context(self, record: Record) -> None:
        self._context.append(record)
        self._context_bytes += _size(record)
        while len(self._context) > _CONTEXT_RECORDS or self._context_bytes > _CONTEXT_BYTES:
            oldest = self._oldest_context()
            if self._is_unjudged(oldest):
                self.left_out += 1
            else:
                self._write(oldest)

    def _oldest_context(self) -> Record:
        record = self._context.popleft()
        self._context_bytes -= _size(record)
        return record


def _size(record: Record) -> int:
    return len(record.bytes) // 2 if record.bytes else len(record.line or "")
