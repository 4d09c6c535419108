"""Packets into characters and back, in lock step with the simulator."""

from abc import abstractmethod
from collections import deque
from math import ceil

from spwlink.hdl.model import QUEUE_SIZE, BusModel, Symbol, format_us
from spwlink.hdl.settings import HdlSettings
from spwlink.items import MAX_PACKET_BYTES, Item, Outgoing, Packet, Text
from spwlink.link import Capability, Link, LinkLostError, Message, UnsupportedError, byte_time_ns

#: Short enough that a slow simulator is not taken for one that stands still.
_LONGEST_STEP_NS = 20_000
#: A console line does not end a step, so it is seen up to this much late.
_CONSOLE_STEP_NS = 2000

#: The model pauses for at most three cycles in a row.
_SLOWEST_WORD_CYCLES = 4
_START_STEP_NS = 200


class HdlLink(Link):
    """What both places to attach share."""

    virtual = True

    def __init__(self, model: BusModel, settings: HdlSettings, simulator: str) -> None:
        self.simulator = simulator
        if model.console_chars:
            self.capabilities |= {Capability.CONSOLE}
        self._model = model
        self._settings = settings
        self._lost = ""
        self._arrived: deque[Item] = deque()
        self._open_packet = bytearray()
        self._unsent: deque[int] = deque()
        self._lines: deque[bytes] = deque()
        self._open_line = b""

    @abstractmethod
    def start(self) -> None:
        """Runs until the design can be spoken to. Raises LinkLostError."""

    def now_ns(self) -> int:
        return self._model.now_ns

    def send(self, item: Outgoing) -> None:
        self._require_open()
        self.check_sendable(item)
        if isinstance(item, Packet):
            self._unsent += item.data
            self._unsent.append(Symbol.EEP.value if item.eep else Symbol.EOP.value)
        elif isinstance(item, Text):
            *lines, self._open_line = (self._open_line + item.data).split(b"\n")
            if (longest := max(map(len, lines), default=0)) > self._model.console_chars:
                raise UnsupportedError(
                    f"a console line of {longest} characters is longer than the bus model's console_chars;"
                    " raise that value"
                )
            self._lines += lines

    def receive(self, deadline_ns: int) -> Item | None:
        while not self._arrived:
            self._require_open()
            if self.now_ns() >= deadline_ns:
                return None
            try:
                self._step(deadline_ns)
            except LinkLostError as error:
                self._lost = str(error)
                raise
        return self._arrived.popleft()

    def cut_open_packet(self) -> Packet | None:
        data, self._open_packet = bytes(self._open_packet), bytearray()
        return Packet(data, eep=True) if data else None

    def simulator_messages(self) -> list[Message]:
        return self._model.messages.all()

    def close(self) -> None:
        self._lost = "the link is closed"
        self._arrived.clear()
        self._model.close()

    def _require_open(self) -> None:
        if self._lost:
            raise LinkLostError(self._lost)

    def _step(self, deadline_ns: int) -> None:
        model = self._model
        if self._unsent and self._may_send():
            count = min(len(self._unsent), QUEUE_SIZE - model.queued)
            model.tell("Q", count, *(self._unsent.popleft() for _ in range(count)))
        if self._lines:
            line = self._lines.popleft()
            model.tell("L", len(line), *line)
        longest_ns = _CONSOLE_STEP_NS if model.console_chars else _LONGEST_STEP_NS
        symbols = model.run(min(deadline_ns - model.now_ns, longest_ns), self.on_long_wait)
        if model.console_chars:
            self._arrived += (Text(line + b"\n") for line in model.console)
        model.console.clear()
        self._take(symbols)

    def _may_send(self) -> bool:
        return True

    def _take(self, symbols: list[int]) -> None:
        for symbol in symbols:
            if symbol > 0xFF:
                self._take_symbol(symbol)
                continue
            if len(self._open_packet) == MAX_PACKET_BYTES:
                self._end_packet(eep=True)
            self._open_packet.append(symbol)

    def _take_symbol(self, symbol: int) -> None:
        if symbol in (Symbol.EOP, Symbol.EEP):
            self._end_packet(eep=symbol == Symbol.EEP)
        elif symbol == Symbol.UNKNOWN_LEVEL:
            # On a board it would be a 0 or a 1, and either might be right.
            came = f", after the bytes {self._open_packet[-16:].hex(' ')}" if self._open_packet else ""
            advice = "look for a register or a memory with no initial value"
            if self.simulator_messages():
                advice = "the simulator's messages may tell why"
            raise LinkLostError(
                f"the design drove an unknown level (X, U or Z) at {format_us(self.now_ns())}{came}; {advice}"
            )

    def _end_packet(self, *, eep: bool) -> None:
        if packet := self.cut_open_packet():
            self._arrived.append(Packet(packet.data, eep))


class StreamLink(HdlLink):
    """The link at a core's 9-bit valid/ready stream."""

    capabilities = frozenset({Capability.EEP})

    def start(self) -> None:
        model, settings = self._model, self._settings
        model.tell("P", round(settings.pressure * 100), settings.seed)
        while not model.pace_ps:
            if model.now_ns >= settings.start_within_ns:
                raise LinkLostError(
                    f"the stream's clock had not run with rst low by {format_us(model.now_ns)}; check clk"
                    " and rst of spw_stream"
                )
            self._step(model.now_ns + _START_STEP_NS)
        slowest_ns = ceil(model.pace_ps * _SLOWEST_WORD_CYCLES / 1000)
        self.byte_ns = max(byte_time_ns(settings.rate_mbit_s), slowest_ns)
        self.latency_ns = self.byte_ns
