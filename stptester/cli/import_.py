from pathlib import Path
from typing import Annotated

import typer

from stptester.cli.options import ProtocolName


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A pcapng, or a text log of time, direction and hex.")
    ],
    out: Annotated[Path, typer.Option(metavar="TRACE.jsonl", help="The trace to write. It must be new.")],
    bench: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The bench file with the layout, addresses and timings."),
    ] = None,
    protocol: ProtocolName = None,
    swap_directions: Annotated[
        bool, typer.Option("--swap-directions", help="The recording calls what the device sent 'out'.")
    ] = False,
) -> None:
    """Make a trace from traffic that other equipment recorded.

    `stptester replay` then judges it by the rules that need no stimulus. A text log has one packet on each
    line, such as "0.0125 out 40 fc 20 EOP", where "out" means towards the device.
    """
    import shlex
    import sys

    from stptester.bench.bench_file import load_bench
    from stptester.errors import InputError
    from stptester.files import new_file
    from stptester.judge.passive import record_capture
    from stptester.text import format_ms, printable
    from stptester.trace.captures.capture import traffic_of
    from stptester.trace.captures.pcapng.reader import is_binary_capture, read_pcapng
    from stptester.trace.captures.text_log import read_text_log

    if out.suffix.lower() != ".jsonl":
        raise InputError("the trace's name must end in .jsonl", out)
    settings = load_bench(bench, None, protocol)
    with new_file(out) as draft:
        capture = read_pcapng(file) if is_binary_capture(file) else read_text_log(file)
        if swap_directions:
            capture.swap_directions()
        traffic = traffic_of(capture, settings)
        record_capture(
            draft,
            settings,
            traffic,
            name=printable(file.name),
            clock=capture.clock,
            utc=capture.utc,
            both_ways=capture.has_stimuli(),
        )
    for flaw in capture.flaws():
        print(printable(f"warning: {file}: {flaw}"), file=sys.stderr)
    summary = f"packets: {len(capture.frames):,}, over {format_ms(capture.span_ns())}"
    print(printable(f"Wrote {out} ({summary}). To judge it:"))
    print(printable("  " + shlex.join(["stptester", "replay", str(out)])))
