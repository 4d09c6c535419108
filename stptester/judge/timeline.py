"""A record of a trace in words, as a line of a timeline."""

from contextlib import suppress

from stptester.judge.results import TimelineEntry
from stptester.protocol import Describer, suite_for
from stptester.records import Record, Role, Start
from stptester.text import format_ms

HEAD_BYTES = 32
SHOWN_CHARACTERS = 100

_ROLE_WORDS: dict[Role, str] = {
    "opening": "probe before the scenario",
    "closing": "probe after the scenario",
    "stale": "left over from an earlier scenario",
}
_LINK_WORDS = {"restart": "link restarted", "down": "link down", "up": "link up"}
_EVENT_WORDS = {
    "end": "end of observation",
    "disturbance": "the link was disturbed",
    "omitted": "",
    "skip": "scenario skipped",
    "unplayable": "scenario not run",
    "error": "bench error",
    "design_error": "",
    "link_error": "",
    "warning": "",
    "remark": "",
    "interrupted": "interrupted by the user",
}


def describer_of(start: Start) -> Describer | None:
    """None for a trace that only lists states."""
    return suite_for(start.bench).describer if start.bench else None


def entry_of(record: Record, describer: Describer | None, marked: bool = False) -> TimelineEntry:
    data = _packet_in(record) if describer and record.dir else None
    if describer and record.dir and data is not None:
        dissection = describer.dissect(data, record.eep, record.dir)
        text, fields = dissection.text, tuple(dissection.fields)
    else:
        text, fields, data = _words(record, describer), (), b""
    role = f"injected fault: {record.fault}" if record.fault else _role_words(record, describer)
    return TimelineEntry(
        t=record.t,
        text=f"{text} ({role})" if role else text,
        direction=record.dir,
        on_console=record.dir is not None and record.line is not None,
        packet=record.packet,
        atoms=record.atoms,
        note="" if record.event in _EVENT_WORDS else record.note,
        marked=marked,
        head=data[:HEAD_BYTES].hex(),
        size=len(data),
        fields=fields,
    )


def _role_words(record: Record, describer: Describer | None) -> str:
    if record.role == "stale" and "stale" not in record.atoms:
        # It looked like a leftover, but turned out to answer a packet of this scenario.
        return ""
    roles = {**describer.roles, **_ROLE_WORDS} if describer and record.role else _ROLE_WORDS
    if describer and record.dir == "inside":
        return ", ".join(filter(None, (describer.roles.get(f"{atom} inside") for atom in record.atoms)))
    return roles.get(f"{record.role} {record.dir}") or roles.get(record.role or "", "")


def _packet_in(record: Record) -> bytes | None:
    with suppress(ValueError):
        return None if record.bytes is None else bytes.fromhex(record.bytes)
    return None


def _words(record: Record, describer: Describer | None) -> str:
    if record.event == "state":
        named = describer and (
            _traffic_words(record) or next(filter(None, map(describer.roles.get, record.atoms)), "")
        )
        return named or " ".join(record.atoms) or "no atoms"
    if record.event == "stall":
        return f"the tester's computer stalled for {format_ms(record.ns)}"
    if record.event == "delay":
        console = f" and {format_ms(record.console_ns)} on the console" if record.console_ns else ""
        return f"allowing {format_ms(record.ns)} for transmission on the link{console}"
    if record.event in _EVENT_WORDS:
        return ": ".join(filter(None, (_EVENT_WORDS[record.event], record.note)))
    return _traffic_words(record) or _shortened(record.event)


def _traffic_words(record: Record) -> str:
    if record.link:
        return _LINK_WORDS[record.link]
    if record.dir is None:
        unplaced = record.event == "log" and record.bytes is not None
        return f"a packet of unknown direction: {_shortened(record.bytes or '')}" if unplaced else ""
    if record.line is not None:
        return _shortened(record.line) or "empty line"
    if record.code is not None:
        return f"control code 0x{record.code:02x}"
    if record.ns:
        return f"flow control delayed the tester's packet by {format_ms(record.ns)}"
    return " ".join(record.labels)


def _shortened(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}... ({len(text)} characters)"
