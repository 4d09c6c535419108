"""The device's transmitter, as far as the tester's console lines have set it."""

from stptester.stpiss.observer.history import NEVER_NS
from stptester.stpiss.timing import LIFETIME_OF, TimerName, Timing
from stptester.stpiss.wire.packet import Kind


class Transmitter:
    """A console line takes effect at some time between its writing and its answer, so both are kept."""

    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self._timers_ns = timing.timers()
        self.resend_ns = self._timers_ns["resend"]
        self.held = False
        self.hold_answered_ns = NEVER_NS
        self.released_ns = 0
        #: Until when a hold or a link restart may have kept packets back.
        self.paused_until_ns = -1

    def lifetime_ns(self, kind: Kind) -> int:
        return self._timers_ns[LIFETIME_OF[kind]]

    def set_timer(self, name: TimerName, ns: int) -> None:
        self._timers_ns[name] = ns
        self.resend_ns = self._timers_ns["resend"]

    def reset_timers(self) -> None:
        for name, ns in self._timing.timers().items():
            self.set_timer(name, ns)

    def hold_written(self) -> None:
        self.held, self.hold_answered_ns, self.paused_until_ns = True, NEVER_NS, NEVER_NS

    def hold_answered(self, t: int) -> None:
        self.hold_answered_ns = t

    def release_written(self, t: int) -> None:
        self.held, self.released_ns = False, t

    def release_answered(self, t: int) -> None:
        # A second hold may have been written before this answer came.
        if not self.held:
            self.paused_until_ns = t

    def link_changed(self, t: int) -> None:
        self.paused_until_ns = max(self.paused_until_ns, t)
