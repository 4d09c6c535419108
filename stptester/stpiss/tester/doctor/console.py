"""`doctor` on the device's console."""

from collections.abc import Iterator, Sequence

from stptester.findings import Finding, fix, note, ok
from stptester.records import Record
from stptester.station.station import Station
from stptester.stpiss.node.console import Control, Reply, format_line, parse_device_line
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.doctor.notes import Notes
from stptester.stpiss.tester.lower_tester import LowerTester
from stptester.text import SECOND, format_ms

_SHOWN_BYTES = 40
_TEXT = frozenset(b"\t\r\n\x1b" + bytes(range(0x20, 0x7F)))
# Noise is not text in about 60% of its bytes; a banner may have a few such bytes.
_GARBAGE_SHARE = 0.25


def check_console(tester: LowerTester, records: Sequence[Record]) -> Finding:
    bench, station = tester.bench, tester.station
    if "console" not in station.traits.observable:
        if bench.device.driven_by == "console":
            return fix(
                "console",
                'driven_by is "console", but the bench file names no console.',
                "Set console under [device].",
            )
        return note(
            "console",
            "There is no console, so the tester cannot judge what the device delivers to its application.",
        )
    if station.traits.driven_by != "console":
        return ok(
            "console",
            f'The tester only reads the console, because driven_by is "{station.traits.driven_by}".',
        )
    # `release` changes nothing, unless a run that was killed left the transmitter held.
    request, within_ns = format_line(Control.RELEASE), bench.timing.console_within
    station.start_watching()
    began_ns, patience_ns = tester.now_ns(), max(2 * within_ns, SECOND)
    tester.say(Control.RELEASE)
    if not tester.wait(patience_ns, tester.all_answered):
        return _silence(bench, station, f"No answer to '{request}' came in {format_ms(patience_ns)}.")
    took_ns = tester.now_ns() - began_ns
    lines = (parse_device_line(each.line or "") for each in reversed(records) if each.dir == "in")
    reply = next(line for line in lines if isinstance(line, Reply))
    text = f"It answered '{request}' with '{format_line(reply)[:100]}' in {format_ms(took_ns)}."
    if took_ns - sum(each.ns for each in records if each.event == "stall") > within_ns:
        return fix("console", text, f"Raise console_within under [timing]; it is {format_ms(within_ns)}.")
    if reply.word == "error":
        return note(
            "console",
            text,
            "A console should answer 'unsupported' to a request that it does not implement; 'error'"
            " ends a scenario.",
        )
    return ok("console", text)


def check_deliveries(notes: Notes, station: Station) -> Iterator[Finding]:
    expected = "console" in station.traits.observable and not notes.bench.device.waives("deliver")
    if not expected or any(probe.delivered for probe in notes.probes):
        return
    text = "The device acknowledged the messages, but its console showed no 'ind' line for them."
    if station.console and _is_garbage(station.console.heard):
        yield _silence(notes.bench, station, text)
    else:
        application = notes.bench.device.application
        advice = (
            f"Check that the console reports application {application}; a run would fail the rule deliver."
        )
        yield fix("console", text, advice)


def _silence(bench: Bench, station: Station, text: str) -> Finding:
    heard, baud = station.console.heard if station.console else b"", bench.device.console_baud
    if _is_garbage(heard):
        seen = f"It sent only garbage ({heard[-_SHOWN_BYTES // 3 :].hex(' ')})."
        return fix("console", text, seen, f"Suspect the baud rate: console_baud under [device] is {baud}.")
    if heard:
        seen = f"It sent {repr(heard[-_SHOWN_BYTES:])[1:]}."
        advice = (
            "The tester expects a line that says ok and ends with LF. Is this the port of the test console?"
        )
        return fix("console", text, seen, advice)
    advice = f"It sent nothing. Check the port, its wiring, console_baud ({baud}) and console_within."
    return fix("console", text, advice)


def _is_garbage(heard: bytes) -> bool:
    return sum(byte not in _TEXT for byte in heard) > _GARBAGE_SHARE * len(heard)
