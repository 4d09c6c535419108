from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from stptester.cli.collector import collect_briefly
from stptester.cli.options import BenchFile, LinkUrl, ProtocolName
from stptester.errors import InputError
from stptester.text import parse_duration, printable, write_output

if TYPE_CHECKING:
    from stptester.records import Record
    from stptester.session.listening import Heard
    from stptester.settings import Bench

MAX_PRINTED_BYTES = 4096

_INDENT = " " * 12
_SILENT_SIMULATION = (
    "The simulated device sends nothing by itself. For traffic, set background_applications in the bench"
    " file and use --link 'sim://?device=telemetry'."
)
_SILENT_LINK = "A device with no telemetry sends nothing by itself: `stptester doctor` sends it a message."


def command(
    bench: BenchFile = None,
    link: LinkUrl = None,
    protocol: ProtocolName = None,
    duration: Annotated[
        str | None, typer.Option(metavar="TIME", help="Stop after this long, such as 10s.")
    ] = None,
    count: Annotated[int | None, typer.Option(metavar="N", min=1, help="Stop after N packets.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: logs/<UTC time>/listen.jsonl.")
    ] = None,
) -> None:
    """Decode and record what arrives on a link, until Ctrl-C. Sends nothing, not even acks.

    Where a packet disagrees with the layout, says what would fit. Exits 3 if the link is lost, and
    keeps the trace.
    """
    from datetime import UTC, datetime

    from stptester.bench.bench_file import load_bench
    from stptester.interrupts import EXIT_INTERRUPTED, stop_on_signal
    from stptester.judge.labelling import record_capture
    from stptester.report.files import new_run_folder
    from stptester.report.terminal import banner
    from stptester.report.wording import show_command
    from stptester.session.listening import Listener
    from stptester.station.station import open_link

    settings, duration_ns = load_bench(bench, link, protocol), _duration_ns(duration)
    if out is not None:
        _check_new_trace(out)
    stop = Event()
    with open_link(settings) as opened, stop_on_signal(stop):
        path = out or new_run_folder(None) / "listen.jsonl"
        marks = opened.simulated, settings.caveats().unconfirmed_layout
        _say(banner(settings.device.name, settings.link.url, *marks, None).split("\n"), stop)
        _say([f"Listening, and recording to {path}"], stop)
        listener = Listener(settings, opened, duration_ns, count)
        collect_briefly()
        record_capture(
            path,
            settings,
            _printed(listener.hear(stop), settings, stop),
            name="listen",
            clock="virtual" if opened.virtual else "host, monotonic",
            utc=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}Z",
            both_ways=False,
            simulated=opened.simulated,
        )
        cut_short = stop.is_set() and (duration_ns or count) and listener.packets != count
        if listener.packets:
            _say(
                [f"Packets heard: {listener.packets:,}. To see them again: {show_command(path, None)}"], stop
            )
        else:
            _say([f"No packet came. {_SILENT_SIMULATION if opened.simulated else _SILENT_LINK}"], stop)
    raise typer.Exit(EXIT_INTERRUPTED if cut_short else 0)


def _duration_ns(text: str | None) -> int | None:
    try:
        duration_ns = None if text is None else parse_duration(text)
    except ValueError as error:
        raise InputError(f"--duration: {error}") from error
    if duration_ns == 0:
        raise InputError("--duration must be longer than zero")
    return duration_ns


def _check_new_trace(path: Path) -> None:
    if path.exists():
        raise InputError("already exists, and is never overwritten; choose another name", path)
    if not path.parent.is_dir():
        raise InputError(f"cannot be created: there is no folder {path.parent}", path)
    if path.suffix.lower() != ".jsonl":
        raise InputError("a trace's name ends in .jsonl; `stptester export` converts it afterwards", path)


def _printed(traffic: Iterable["Heard"], bench: "Bench", stop: Event) -> Iterator["Record"]:
    """Each record is printed once it is on the disk, so a blocked terminal cannot lose it."""
    from stptester.judge.timeline import entry_of
    from stptester.protocol import suite_for
    from stptester.report.wording import format_entry

    describer = suite_for(bench).describer
    for heard in traffic:
        line, digits = format_entry(entry_of(heard.record, describer)), heard.record.bytes or ""
        if len(digits) > 2 * MAX_PRINTED_BYTES:
            digits = f"{digits[: 2 * MAX_PRINTED_BYTES]}... (the trace has the rest)"
        yield heard.record
        if heard.record.event != "stall":
            _say([line, *(_INDENT + detail for detail in (digits, *heard.diagnosis) if detail)], stop)


def _say(lines: list[str], stop: Event) -> None:
    """A reader that has left, as `head` does, ends the listening in good order."""
    if not write_output("".join(f"{printable(line)}\n" for line in lines)):
        stop.set()
