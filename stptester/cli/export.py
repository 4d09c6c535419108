from pathlib import Path
from typing import Annotated

import typer


def command(
    trace: Annotated[Path, typer.Argument(metavar="TRACE", help="A .jsonl or .jsonl.gz trace.")],
    out: Annotated[Path, typer.Option(metavar="FILE.pcapng", help="The capture to write. It must be new.")],
) -> None:
    """Write a trace's packets as a pcapng for Wireshark, with a dissector beside it.

    The capture keeps each packet's direction, EEP and time in nanoseconds. The dissector, FILE.lua, is
    generated from the layout in the trace.
    """
    import sys

    from stptester.errors import InputError
    from stptester.files import new_file
    from stptester.protocol import WiresharkDescriber
    from stptester.text import command_line, printable
    from stptester.trace.captures.pcapng.writer import write_pcapng
    from stptester.trace.reader.traces import read_trace

    if out.suffix.lower() != ".pcapng":
        raise InputError("the capture's name must end in .pcapng", out)
    recorded, script = read_trace(trace), out.with_suffix(".lua")
    describer = recorded.suite.describer
    lua = describer.dissector().encode() if isinstance(describer, WiresharkDescriber) else b""
    with new_file(out) as draft, draft.open("wb") as file:
        exported = write_pcapng(recorded, file)
        if not exported.packets:
            raise InputError("holds no packets to export: no record has hex in 'bytes'", trace)
        if lua and not (script.is_file() and script.read_bytes() == lua):
            with new_file(script) as script_draft:
                script_draft.write_bytes(lua)
    for flaw in recorded.flaws() + [f"{trace}: {loss}" for loss in exported.losses()]:
        print(printable(f"warning: {flaw}"), file=sys.stderr)
    dissector, options = (
        (f" and its dissector, {script}", ["-X", f"lua_script:{script}"]) if lua else ("", [])
    )
    print(printable(f"Wrote {out} (packets: {exported.packets:,}){dissector}. To open it:"))
    for program in ("wireshark", "tshark"):
        print(printable("  " + command_line(program, *options, "-r", out)))
