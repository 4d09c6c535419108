"""The link at a core's 9-bit valid/ready stream."""

from math import ceil

from spwlink.hdl.link import HdlLink
from spwlink.hdl.model import format_us
from spwlink.link import Capability, LinkLostError, byte_time_ns

#: The model pauses for at most three cycles in a row.
_SLOWEST_WORD_CYCLES = 4
_START_STEP_NS = 200


class StreamLink(HdlLink):
    capabilities = frozenset({Capability.EEP})

    def start(self) -> None:
        model, settings = self._model, self._settings
        model.tell("P", round(settings.pressure * 100), settings.seed)
        while not model.pace_ps:
            if model.now_ns >= settings.start_within_ns:
                raise LinkLostError(f"the stream had no clock with rst low by {format_us(model.now_ns)}")
            self._step(model.now_ns + _START_STEP_NS)
        slowest_ns = ceil(model.pace_ps * _SLOWEST_WORD_CYCLES / 1000)
        self.byte_ns = max(byte_time_ns(settings.rate_mbit_s), slowest_ns)
        self.latency_ns = self.byte_ns
