"""`doctor` on the device's console."""

from collections.abc import Iterator

from stptester.bench.doctor.findings import Finding, fix, note, ok
from stptester.station.console_port import ConsolePort
from stptester.stpiss.node.console import Control, format_line
from stptester.stpiss.tester.doctor.notes import Visit
from stptester.text import SECOND, format_ms

_KEPT_BYTES = 256
_SHOWN_BYTES = 40
_TEXT = frozenset(b"\t\r\n\x1b" + bytes(range(0x20, 0x7F)))
# Noise is not text in about 60% of its bytes; a banner may have a few such bytes.
_GARBAGE_SHARE = 0.25


class TappedConsole(ConsolePort):
    """Keeps the last bytes that it read: garbage need not hold a line end, and so may never make a line."""

    heard = b""

    def read(self) -> bytes:
        data = super().read()
        self.heard = (self.heard + data)[-_KEPT_BYTES:]
        return data


def check_console(visit: Visit, console: TappedConsole | None) -> Finding:
    bench, station = visit.bench, visit.station
    if "console" not in station.abilities.observable:
        if bench.device.driven_by == "console":
            return fix("console", 'driven_by is "console", but there is none.', "Set console under [device].")
        return note("console", "There is none, so what the device delivers cannot be judged.")
    if station.abilities.driven_by != "console":
        return ok("console", f'It is only read, since driven_by is "{station.abilities.driven_by}".')
    # `release` changes nothing, unless a run that was killed left the transmitter held.
    request, within_ns = format_line(Control.RELEASE), bench.timing.console_within
    station.start_watching()
    began_ns, earlier_stalls = station.now_ns(), len(visit.stalls)
    visit.reply = None
    station.write_line(request)
    patience_ns = max(2 * within_ns, SECOND)
    visit.wait(patience_ns, lambda: visit.reply)
    took_ns = station.now_ns() - began_ns
    if visit.reply is None:
        return _silence(visit, console, f"No answer to '{request}' came in {format_ms(patience_ns)}.")
    text = f"It answered '{request}' with '{format_line(visit.reply)[:100]}' in {format_ms(took_ns)}."
    if took_ns - sum(stall.ns for stall in visit.stalls[earlier_stalls:]) > within_ns:
        return fix("console", text, f"Raise console_within under [timing]; it is {format_ms(within_ns)}.")
    if visit.reply.word == "error":
        return note(
            "console", text, "A console answers 'unsupported' to what it lacks; 'error' ends a scenario."
        )
    return ok("console", text)


def check_deliveries(visit: Visit, console: TappedConsole | None) -> Iterator[Finding]:
    expected = "console" in visit.station.abilities.observable and "deliver" not in visit.bench.device.waive
    if not expected or any(probe.delivered for probe in visit.probes):
        return
    text = "The device acknowledged the messages, but its console showed no 'ind' line for them."
    if console and _is_garbage(console.heard):
        yield _silence(visit, console, text)
    else:
        application = visit.bench.device.application
        advice = (
            f"Check that the console reports application {application}; a run would fail the rule deliver."
        )
        yield fix("console", text, advice)


def _silence(visit: Visit, console: TappedConsole | None, text: str) -> Finding:
    heard, baud = console.heard if console else b"", visit.bench.device.console_baud
    if _is_garbage(heard):
        seen = f"It sent only garbage ({heard[-_SHOWN_BYTES // 3 :].hex(' ')})."
        return fix("console", text, seen, f"Suspect the baud rate: console_baud under [device] is {baud}.")
    if heard:
        seen = f"It sent {repr(heard[-_SHOWN_BYTES:])[1:]}."
        advice = "An answer is a line, ended by LF, that says ok. Is this the port of the test console?"
        return fix("console", text, seen, advice)
    advice = f"It sent nothing. Check the port, its wiring, console_baud ({baud}) and console_within."
    return fix("console", text, advice)


def _is_garbage(heard: bytes) -> bool:
    return sum(byte not in _TEXT for byte in heard) > _GARBAGE_SHARE * len(heard)
