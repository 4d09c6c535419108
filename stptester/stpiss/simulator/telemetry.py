"""What a simulated device sends of its own accord."""

from stptester.stpiss.node.primitives import Request
from stptester.stpiss.node.semantics import DATA_KINDS
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind

#: No console line can carry a negative tag.
OWN_TAG = -1
# Of the resend period, and out of step with it.
_PERIOD_SHARE = 0.575
_USUAL_BYTES = 8


class TelemetrySource:
    """One general message at a time or, if the tester judges by telemetry, three packets of any kind."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._codec = codec_for(bench.layout)
        self._overlapping = bench.device.driven_by == "telemetry"
        # The acks must not come faster than a conforming device has to deal with them.
        period_ns = int(_PERIOD_SHARE * max(bench.timing.resend, 2 * bench.timing.ack_within))
        self._period_ns = period_ns * (2 if self._overlapping else 1)
        self._rounds = self._packets = 0
        self.due_ns = 0

    def requests(self, now_ns: int) -> list[Request]:
        if now_ns < self.due_ns:
            return []
        self.due_ns = now_ns + self._period_ns
        self._rounds += 1
        if not self._overlapping:
            return [self._request(Kind.GENERAL, self._rounds % 2 == 0)]
        # In every other round the two guaranteed packets are of one kind.
        kinds = [DATA_KINDS[(self._rounds + ahead) % 3] for ahead in (0, self._rounds % 2, 2)]
        return [self._request(kind, at < 2) for at, kind in enumerate(kinds)]

    def _request(self, kind: Kind, guaranteed: bool) -> Request:
        """Its payload is a count, so payloads differ for as long as their size allows."""
        device, sizes = self._bench.device, self._codec.shape(kind).sizes
        size = next((each for each in sizes if each >= _USUAL_BYTES), sizes[-1])
        self._packets += 1
        payload = (self._packets % (1 << 8 * size)).to_bytes(size)
        application = (*device.background_applications, device.application)[0]
        return Request(OWN_TAG, kind, guaranteed, self._bench.tester.address, application, payload)
