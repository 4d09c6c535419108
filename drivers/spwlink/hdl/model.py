"""The dialogue with a bus model, over the simulator's standard input and output.

The model begins with `@spw-model VERSION pins|stream CONSOLE_CHARS`. Time stands still except during `R`.

    Q n c1 .. cn    queue characters            L n b1 .. bn    a console line for the test bench
    S state         pins: the link's state      B ps            pins: the bit period
    C code          pins: send a control code   P percent seed  stream: the back-pressure
    R ns            run so long, or until a symbol that is no data byte
    E n ps level .. pins: n times, wait so long and then drive this level (2 for data, plus 1 for strobe)

`R` and `E` are answered by `@spw US NS QUEUED PACE SYMBOL...`: the time in two parts, for VHDL's 32-bit
integers; the characters still queued; the design's bit or clock period in ps; and what happened, in order.
Before that, `E` reports each change of the design's pins or host side as `@signal NAME US NS VALUE`.
A line `@console TEXT` is the design's console. Any other is the simulator's own message.
"""

import re
import shlex
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from spwlink.hdl.messages import LONGEST_MESSAGE, Messages, quoted
from spwlink.hdl.process import Process
from spwlink.link import DesignStoppedError, LinkLostError, OpenError

#: Version 1 has no `E`, and cannot tell a parity error from pins that fall.
VERSION = 2
QUEUE_SIZE = 4096
#: A control code is this plus its value.
CODE = 512

_GREETING = re.compile(rb"@spw-model (\d{1,9}) (pins|stream) (\d{1,9})")
_ANSWER = re.compile(rb"@spw (\d{1,12}) (\d{1,3}) (\d{1,4}) (\d{1,15})((?: \d{1,4})*)\s*$")
_SIGNAL = re.compile(rb"@signal +([a-z]{1,12}) (\d{1,12}) (\d{1,3}) (\d{1,4})")
_CONSOLE = b"@console "
#: The Verilog models' timer goes in ticks of 100 ns.
_LONGEST_OVERRUN_NS = 101
_LINES_KEPT = 8
_LONG_WAIT_S = 0.5


class Symbol(IntEnum):
    EOP = 256
    EEP = 257
    QUEUE_LOW = 1024
    UNKNOWN_LEVEL = 1025
    GOT_NULL = 1026
    GOT_FCT = 1027
    DISCONNECT_ERROR = 1028
    PARITY_ERROR = 1029
    ESCAPE_ERROR = 1030
    CREDIT_ERROR = 1031
    FCT_OVERFLOW = 1032


class Answer(NamedTuple):
    now_ns: int
    queued: int
    pace_ps: int
    symbols: list[int]


def parse_answer(line: bytes) -> Answer | None:
    """The design may have left a message of its own unfinished before it."""
    if (found := _ANSWER.search(line)) is None:
        return None
    us, ns, queued, pace_ps = map(int, found.groups()[:4])
    return Answer(us * 1000 + ns, queued, pace_ps, list(map(int, found[5].split())))


def format_us(nanoseconds: int) -> str:
    return f"{nanoseconds / 1000:.3f} us"


def build(command: Sequence[str], folder: Path, timeout_s: float, messages: Messages) -> None:
    """Raises OpenError, with a compiler's first lines: the later ones follow from them."""
    process, deadline_s = Process(command, folder), time.monotonic() + timeout_s
    first_lines: list[bytes] = []
    try:
        while (line := process.read_line(deadline_s)) is not None:
            first_lines = [*first_lines, line][: 2 * _LINES_KEPT]
            messages.read(line)
        if process.finish():
            raise OpenError(f"`{shlex.join(command)}` failed{_quoted(first_lines)}")
    except TimeoutError:
        raise OpenError(f"`{shlex.join(command)}` had not finished after {timeout_s:g} s") from None
    finally:
        process.kill()


class BusModel:
    def __init__(self, command: Sequence[str], folder: Path, timeout_s: float, messages: Messages) -> None:
        self.now_ns = self.queued = self.pace_ps = 0
        self.messages = messages
        #: Lines of the design's console, until they are taken.
        self.console: list[bytes] = []
        #: Time, name and value of each `@signal`, until they are taken.
        self.signals: list[tuple[int, str, int]] = []
        self._timeout_s = timeout_s
        self._unsent: list[str] = []
        self._last_lines: deque[bytes] = deque(maxlen=_LINES_KEPT)
        self._process = Process(command, folder)
        try:
            self.version, self.attachment, self.console_chars = self._greeting()
        except BaseException:
            self._process.kill()
            raise

    def tell(self, letter: str, *numbers: int) -> None:
        self._unsent.append(f"{letter} {' '.join(map(str, numbers))}\n")

    def run(self, ns: int, on_long_wait: Callable[[], None] | None = None) -> list[int]:
        """Gives the symbols. Raises LinkLostError."""
        self.tell("R", ns)
        return self.answer(ns, on_long_wait)

    def answer(self, ns: int, on_long_wait: Callable[[], None] | None) -> list[int]:
        """Sends the commands, the last of which takes up to so long."""
        commands, self._unsent = "".join(self._unsent), []
        deadline_s = time.monotonic() + self._timeout_s
        try:
            self._process.write(commands.encode(), deadline_s)
            for line in self._lines(deadline_s, on_long_wait):
                signals = _SIGNAL.findall(line)
                self.signals += (
                    (int(us) * 1000 + int(n), name.decode(), int(v)) for name, us, n, v in signals
                )
                if answer := parse_answer(line):
                    self._check_time(answer.now_ns, self.now_ns + ns)
                    self.now_ns, self.queued, self.pace_ps, symbols = answer
                    return symbols
                if not signals:
                    self._keep(line)
        except TimeoutError:
            self._process.kill()
            still = (
                f"the simulation made no progress for {self._timeout_s:g} s after {format_us(self.now_ns)}"
            )
            raise LinkLostError(still + _quoted(self._last_lines)) from None
        except BaseException:
            # In mid-step it would not notice the end of its input.
            self._process.kill()
            raise
        raise self._why_ended()

    def close(self) -> None:
        self._process.finish()

    def _lines(self, deadline_s: float, on_long_wait: Callable[[], None] | None) -> Iterator[bytes]:
        while True:
            pause_s = min(deadline_s, time.monotonic() + _LONG_WAIT_S)
            try:
                while (line := self._process.read_line(pause_s)) is not None:
                    yield line
                return
            except TimeoutError:
                if pause_s == deadline_s:
                    raise
            if on_long_wait:
                on_long_wait()

    def _greeting(self) -> tuple[int, str, int]:
        deadline_s = time.monotonic() + self._timeout_s
        try:
            while (line := self._process.read_line(deadline_s)) is not None:
                if found := _GREETING.search(line):
                    if not 1 <= int(found[1]) <= VERSION:
                        raise OpenError(
                            "the test bench has the bus model of another release; get this release's with"
                            " `stptester init --hdl`"
                        )
                    return int(found[1]), found[2].decode(), int(found[3])
                self._keep(line)
        except TimeoutError:
            silent = (
                f"no bus model answered within {self._timeout_s:g} s; the simulator may be buffering its"
                " output"
            )
            raise OpenError(silent + _quoted(self._last_lines)) from None
        raise OpenError(f"the simulator ended before a bus model answered{_quoted(self._last_lines)}")

    def _check_time(self, reached_ns: int, asked_ns: int) -> None:
        """A model that overruns would make the design look late."""
        if not self.now_ns <= reached_ns <= asked_ns + _LONGEST_OVERRUN_NS:
            raise LinkLostError(
                f"the bus model should have stopped at {format_us(asked_ns)}, but ran until"
                f" {format_us(reached_ns)}; the simulator must use the model's own timescale of 1 ps"
            )

    def _keep(self, line: bytes) -> None:
        _, marked, text = line.partition(_CONSOLE)
        if marked:
            self.console.append(text)
        else:
            self._last_lines.append(line)
            self.messages.read(line)

    def _why_ended(self) -> LinkLostError:
        """A failed assertion gives an exit status, or under Verilator an abort."""
        status = self._process.finish()
        when = f"after {format_us(self.now_ns)}{_quoted(self._last_lines)}"
        if status > 0 or status == -signal.SIGABRT:
            return DesignStoppedError(f"The simulator stopped {when}")
        how = f"was ended by signal {-status}" if status else "ended with no error"
        return LinkLostError(f"the simulator {how} {when}")


def _quoted(lines: Sequence[bytes]) -> str:
    return quoted(each[:LONGEST_MESSAGE].decode(errors="replace") for each in lines)
