from pathlib import Path
from typing import Annotated

import typer


def command(
    packets: Annotated[
        list[str], typer.Argument(metavar="HEX", help="Packets in hex, without their path address bytes.")
    ],
    bench: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The bench file with the layout and the addresses.")
    ] = None,
    eep: Annotated[bool, typer.Option("--eep", help="The packets were ended by EEP.")] = False,
) -> None:
    """Show a packet's fields, and what is wrong with it.

    Where the packet disagrees with the layout, says which CRC, byte order, length offset or protocol id
    would fit. Exits 0 if every packet is correct, and 1 if not.
    """
    from stptester.bench.bench_file import load_bench
    from stptester.stpiss.wire.codec import codec_for
    from stptester.stpiss.wire.decoding import PROVISIONAL_NOTE, explain, split_packets
    from stptester.stpiss.wire.diagnosis import decode_for_any

    settings = load_bench(bench)
    codec = codec_for(settings.layout)
    nodes = {settings.tester.address: "tester", settings.device.address: "device"}
    given = split_packets(codec, packets)
    paragraphs = [PROVISIONAL_NOTE] if settings.layout.provisional else []
    paragraphs += ["\n".join(explain(codec, data, eep, nodes)) for data in given]
    print("\n\n".join(paragraphs))
    raise typer.Exit(1 if any(decode_for_any(codec, data, nodes, eep).faults for data in given) else 0)
