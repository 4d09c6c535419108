"""The design's timers, found by bisection."""

from collections.abc import Callable

from stptester.errors import Unsupported
from stptester.spacewire.observer.link import OVERDUE_NS, READY_NS
from stptester.spacewire.tester.peer import Peer
from stptester.spacewire.tester.steps import Enter
from stptester.spacewire.wire.symbols import Symbol

#: The least and the most that is tried, and the resolution, in ns.
_DISCONNECT_RANGE = 200, 2120, 8
_RESET_RANGE = 3600, 10_000, 100
#: Four edges that hold no character, and leave both pins low.
_PULSE, _PULSE_NS = "0000", 300
#: A reset puts the start off by more than this.
_PUT_OFF_NS = 2500


class _NoLink(Exception):
    """The link did not come back, which has a rule of its own."""


def _bisect(low_ns: int, high_ns: int, resolution_ns: int, is_past: Callable[[int], bool]) -> int:
    while high_ns - low_ns > resolution_ns:
        middle_ns = (low_ns + high_ns) // 2
        low_ns, high_ns = (low_ns, middle_ns) if is_past(middle_ns) else (middle_ns, high_ns)
    return (low_ns + high_ns) // 2


class Timers:
    def __init__(self, peer: Peer, starts_by_itself: bool) -> None:
        self._peer = peer
        self._is_prompt = self._starts_by_itself = starts_by_itself

    def measure(self, timer: str) -> None:
        try:
            if timer == "disconnect":
                self._peer.mark("disconnect_timer", _bisect(*_DISCONNECT_RANGE, self._drops_after))
            else:
                usual_ns = self._usual_start_ns()
                reset_ns = _bisect(*_RESET_RANGE, lambda ns: self._start_ns(ns) > usual_ns + _PUT_OFF_NS)
                self._peer.mark("reset_timer", reset_ns)
                self._peer.mark("wait_timer", usual_ns - reset_ns)
        except _NoLink:
            return

    def require_prompt_start(self) -> None:
        """A reset in ErrorWait shows only in a later start, so the design must not delay that by itself."""
        if not self._is_prompt:
            try:
                self._usual_start_ns()
            except _NoLink:
                return

    def _usual_start_ns(self) -> int:
        usual_ns = self._start_ns(None)
        if usual_ns > READY_NS and not self._starts_by_itself:
            raise Unsupported(
                "the design waits longer than its timers before it starts again, so the length of ErrorWait"
                " cannot be measured"
            )
        self._is_prompt = True
        return usual_ns

    def _require_run(self) -> None:
        link = self._peer.link
        if (link.is_provoked or not link.is_running) and not self._peer.connect(Enter("run")):
            raise _NoLink

    def _drops_after(self, pause_ns: int) -> bool:
        self._require_run()
        peer = self._peer
        peer.encoder.note("pause", pause_ns)
        peer.encoder.pause(pause_ns)
        peer.flush()
        return peer.run_for(pause_ns + peer.drop_ns, lambda: not peer.link.pins.is_sending)

    def _start_ns(self, pulse_ns: int | None) -> int:
        """From an error to the next start. A receiver that hears the pulse sees a disconnect after it."""
        self._require_run()
        peer, encoder, pins = self._peer, self._peer.encoder, self._peer.link.pins
        error_ns, starts = encoder.break_off(), pins.starts
        if pulse_ns:
            encoder.start(error_ns + pulse_ns - _PULSE_NS)
            encoder.bits(_PULSE)
            encoder.note("sent", Symbol.LONE_EDGE)
            encoder.stop()
        peer.run_for(error_ns + _RESET_RANGE[1] + 1500 - peer.now_ns())
        encoder.start()
        has_started = peer.run_for(OVERDUE_NS, lambda: pins.starts > starts)
        return (pins.start_ns if has_started else peer.now_ns()) - error_ns
