"""The console protocol: a device's application interface as lines of text."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from stptester.stpiss.node.primitives import CodeIndication, Indication, Outcome, Request, StatusIndication
from stptester.stpiss.timing import TIMERS, TimerName
from stptester.stpiss.wire.packet import Kind
from stptester.text import MILLISECOND

MICROSECOND = MILLISECOND // 1000

#: What `stptester simulate` prints, so that a report can say SIMULATED whatever the link.
SIMULATED_BANNER = "# stptester: SIMULATED device"

_LONGEST_STALL_US = 60_000_000
_KINDS = {kind.value: kind for kind in (Kind.COMMAND, Kind.URGENT, Kind.GENERAL)}


class Control(StrEnum):
    HOLD = "hold"
    RELEASE = "release"
    FLUSH = "flush"
    RESET = "reset"


class SendCode(Struct, frozen=True):
    value: int


class SetTimer(Struct, frozen=True):
    name: TimerName
    count: int
    unit_ns: int = MILLISECOND

    @property
    def ns(self) -> int:
        return self.count * self.unit_ns


class Reply(Struct, frozen=True):
    word: Literal["ok", "full", "unsupported", "error"]
    text: str = ""


class HostStall(Struct, frozen=True):
    """From `stptester simulate` only: its host stood still."""

    microseconds: int


TesterLine = Request | SendCode | SetTimer | Control
DeviceLine = Reply | Indication | StatusIndication | CodeIndication | HostStall


def format_line(line: TesterLine | DeviceLine) -> str:
    match line:
        case Request():
            guarantee = "g" if line.guaranteed else "ng"
            address = f"{line.destination} {line.application}"
            return f"send {line.tag} {line.kind} {guarantee} {address} {line.payload.hex() or '-'}"
        case Indication():
            mark = "faulty" if line.faulty else "ok"
            return f"ind {line.kind} {mark} {line.application} {line.payload.hex() or '-'}"
        case StatusIndication():
            return f"status {line.tag} {line.outcome}"
        case SendCode() | CodeIndication():
            return f"code {line.value}"
        case SetTimer():
            return f"{'set' if line.unit_ns == MILLISECOND else 'set_us'} {line.name} {line.count}"
        case Reply():
            return f"{line.word} {line.text}".rstrip()
        case HostStall():
            return f"# stptester: stalled {line.microseconds} us"
        case Control():
            return line.value


def parse_tester_line(text: str) -> TesterLine | None:
    try:
        match text.split():
            case ["send", tag, kind, "g" | "ng" as guarantee, address, application, payload]:
                numbers = _number(address), _number(application)
                return Request(_number(tag), _KINDS[kind], guarantee == "g", *numbers, _payload(payload))
            case ["code", value] if _number(value) < 256:
                return SendCode(_number(value))
            case ["set", name, value] if name in TIMERS:
                return SetTimer(name, _number(value))
            case ["set_us", name, value] if name in TIMERS:
                return SetTimer(name, _number(value), MICROSECOND)
            case [word]:
                return Control(word)
    except (ValueError, KeyError):
        pass
    return None


def parse_device_line(text: str) -> DeviceLine | None:
    """None for any other line: a boot banner, a debug print."""
    try:
        match text.split():
            case ["ok" | "full" | "unsupported" as word]:
                return Reply(word)
            case ["error", *words]:
                return Reply("error", " ".join(words))
            case ["ind", kind, "ok" | "faulty" as mark, application, payload]:
                return Indication(_KINDS[kind], mark == "faulty", _number(application), _payload(payload))
            case ["status", tag, outcome]:
                return StatusIndication(_number(tag), Outcome(outcome))
            case ["code", value] if _number(value) < 256:
                return CodeIndication(_number(value))
            case ["#", "stptester:", "stalled", value, "us"] if _number(value) < _LONGEST_STALL_US:
                return HostStall(_number(value))
    except (ValueError, KeyError):
        pass
    return None


def _number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise ValueError(text)
    return int(text)


def _payload(text: str) -> bytes:
    return b"" if text == "-" else bytes.fromhex(text)
