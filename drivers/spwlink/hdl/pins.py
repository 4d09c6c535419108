"""The link at the data and strobe pins: SpaceWire's state machine, over a model that does the bits."""

from collections import deque
from enum import IntEnum

from spwlink.hdl.link import HdlLink
from spwlink.hdl.model import CODE, BusModel, Symbol, format_us
from spwlink.hdl.settings import HdlSettings
from spwlink.items import ControlCode, Disturbance, LinkState, Outgoing, Packet
from spwlink.link import Capability, LinkLostError, byte_time_ns
from spwlink.settings import START_RATE_MBIT_S


class State(IntEnum):
    """Ready is missing: this end always starts the link."""

    ERROR_RESET = 0
    ERROR_WAIT = 1
    STARTED = 2
    CONNECTING = 3
    RUN = 4


#: How long each state may last, and which follows it then.
_TIMEOUTS = {
    State.ERROR_RESET: (6400, State.ERROR_WAIT),
    State.ERROR_WAIT: (12_800, State.STARTED),
    State.STARTED: (12_800, State.ERROR_RESET),
    State.CONNECTING: (12_800, State.ERROR_RESET),
}
_ERRORS: dict[int, str] = {
    Symbol.DISCONNECT_ERROR: "a disconnect",
    Symbol.PARITY_ERROR: "a parity error",
    Symbol.ESCAPE_ERROR: "an escape error",
    Symbol.CREDIT_ERROR: "a credit error",
    Symbol.FCT_OVERFLOW: "a credit error",
}
_DESIGN_ERRORS: dict[int, str] = {
    Symbol.PARITY_ERROR: "parity",
    Symbol.ESCAPE_ERROR: "escape",
    Symbol.CREDIT_ERROR: "credit",
    Symbol.FCT_OVERFLOW: "fct",
}
#: Time for the design to take up its own rate, which is then measured.
_SETTLING_NS = 4000
#: A control code waits for one character, and is 14 bits long.
_CODE_BYTES = 3


class PinLink(HdlLink):
    capabilities = frozenset(Capability) - {Capability.CONSOLE, Capability.INSIGHT}

    def __init__(self, model: BusModel, settings: HdlSettings, simulator: str) -> None:
        super().__init__(model, settings, simulator)
        self.byte_ns = byte_time_ns(settings.rate_mbit_s)
        self._state = State.ERROR_RESET
        self._entered_ns = self._down_since_ns = self._next_code_ns = 0
        #: When the last queued character will have left, if flow control holds none back.
        self._sent_by_ns = 0
        self._got_null = False
        self._codes: deque[int] = deque()
        self._obstacle = "no NULL came"

    def start(self) -> None:
        while self._state is not State.RUN or self.now_ns() < self._entered_ns + _SETTLING_NS:
            self._step(self.now_ns() + _SETTLING_NS)
            if any(isinstance(each, Disturbance) and each.design_error for each in self._arrived):
                break
            if self.now_ns() > 2 * self._settings.start_within_ns:
                raise LinkLostError(
                    f"the link had started, but never stayed up, by {format_us(self.now_ns())}"
                )
        else:
            self._arrived = deque(
                each for each in self._arrived if not isinstance(each, LinkState | Disturbance)
            )
        # A tenth more, for the FCTs that go between the bytes.
        self.byte_ns = max(self.byte_ns, self._model.pace_ps // 100) * 11 // 10
        # The NULL that is under way, the end marker, and the parity bit that confirms it.
        self.latency_ns = 2 * self.byte_ns

    def send(self, item: Outgoing) -> None:
        super().send(item)
        if isinstance(item, ControlCode):
            self._codes.append(item.value)
        elif isinstance(item, Packet):
            self._sent_by_ns = max(self._sent_by_ns, self.now_ns()) + (len(item.data) + 1) * self.byte_ns

    def restart(self) -> None:
        self._require_open()
        self._enter(State.ERROR_RESET)

    def _may_send(self) -> bool:
        return self._state is State.RUN

    def _step(self, deadline_ns: int) -> None:
        if self._state is State.RUN:
            self._step_while_running(self._pass_code(deadline_ns))
            return
        if self.now_ns() - self._down_since_ns > self._settings.start_within_ns:
            raise LinkLostError(f"the link had not started by {format_us(self.now_ns())}: {self._obstacle}")
        state, (lasts_ns, following) = self._state, _TIMEOUTS[self._state]
        super()._step(min(deadline_ns, self._entered_ns + lasts_ns))
        if self._state is state and self.now_ns() >= self._entered_ns + lasts_ns:
            self._enter(following)

    def _step_while_running(self, deadline_ns: int) -> None:
        """A receiver may grant as few as 8 credits, so only the model knows when the last byte has left."""
        if waiting := self._waiting_characters():
            deadline_ns = min(deadline_ns, self.now_ns() + waiting * byte_time_ns(self._settings.rate_mbit_s))
        super()._step(deadline_ns)
        left = self._waiting_characters()
        late_ns = self.now_ns() + left * self.byte_ns - self._sent_by_ns
        # A design that takes nothing earns no time.
        if left < waiting and late_ns > 0 and self._state is State.RUN:
            self._sent_by_ns += late_ns
            self.held_back_ns += late_ns

    def _waiting_characters(self) -> int:
        return len(self._unsent) + self._model.queued

    def _pass_code(self, deadline_ns: int) -> int:
        """The model holds one code at a time. Gives when this step must end."""
        if self._codes and self.now_ns() >= self._next_code_ns:
            self._model.tell("C", self._codes.popleft())
            self._next_code_ns = self.now_ns() + _CODE_BYTES * self.byte_ns
        return min(deadline_ns, self._next_code_ns) if self._codes else deadline_ns

    def _take(self, symbols: list[int]) -> None:
        if self._state is State.RUN:
            super()._take(symbols)
            return
        for symbol in symbols:
            self._take_while_starting(symbol)

    def _take_symbol(self, symbol: int) -> None:
        if symbol in _ERRORS:
            certain = _DESIGN_ERRORS.get(symbol, "") if self._model.version > 1 else ""
            self._arrived.append(Disturbance(f"{_ERRORS[symbol]} on the design's pins", certain))
            self._enter(State.ERROR_RESET)
        elif CODE <= symbol <= CODE + 0xFF:
            self._arrived.append(ControlCode(symbol - CODE))
        else:
            super()._take_symbol(symbol)

    def _take_while_starting(self, symbol: int) -> None:
        if symbol == Symbol.UNKNOWN_LEVEL:
            # Usual until the design's reset.
            self._obstacle = f"no NULL came after an unknown level on the pins at {format_us(self.now_ns())}"
        elif symbol == Symbol.GOT_NULL:
            self._got_null, self._obstacle = True, "NULLs came, but no FCT"
            if self._state is State.STARTED:
                self._enter(State.CONNECTING)
        elif symbol == Symbol.GOT_FCT and self._state is State.CONNECTING:
            self._enter(State.RUN)
        else:
            if self._got_null and symbol != Symbol.DISCONNECT_ERROR:
                self._obstacle = f"NULLs came, and then {_ERRORS.get(symbol, 'a character out of turn')}"
            self._enter(State.ERROR_RESET)

    def _enter(self, state: State) -> None:
        if self._state is State.RUN:
            self._go_down()
        self._state, self._entered_ns = state, self.now_ns()
        self._got_null &= state is not State.ERROR_RESET
        self._model.tell("S", state.value)
        rate_mbit_s = self._settings.rate_mbit_s if state is State.RUN else START_RATE_MBIT_S
        self._model.tell("B", round(1e6 / rate_mbit_s))
        if state is State.RUN:
            self._arrived.append(LinkState(True))
        elif state is State.STARTED and self._got_null:
            self._enter(State.CONNECTING)

    def _go_down(self) -> None:
        self._end_packet(eep=True)
        self._unsent.clear()
        self._codes.clear()
        self._down_since_ns, self._obstacle = self.now_ns(), "no NULL came"
        self._arrived.append(LinkState(False))
