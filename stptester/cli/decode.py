from pathlib import Path
from typing import Annotated

import typer

from stptester.cli.options import ProtocolName


def command(
    packets: Annotated[
        list[str], typer.Argument(metavar="HEX", help="Packets in hex, without their path address bytes.")
    ],
    bench: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The bench file with the layout and the addresses.")
    ] = None,
    protocol: ProtocolName = None,
    eep: Annotated[bool, typer.Option("--eep", help="The packets were ended by EEP.")] = False,
) -> None:
    """Show a packet's fields, and what is wrong with it.

    Where the packet disagrees with the layout, says which CRC, byte order, length offset or protocol id
    would fit. Exits 0 if every packet is correct, and 1 if not.
    """
    from stptester.bench.bench_file import load_bench
    from stptester.errors import InputError
    from stptester.protocol import DecodingDescriber, suite_for
    from stptester.text import parse_hex

    suite = suite_for(load_bench(bench, None, protocol))
    if not isinstance(suite.describer, DecodingDescriber):
        raise InputError(f"{suite.title} has no packet format to decode")
    try:
        pieces = [piece for piece in map(parse_hex, packets) if piece]
    except ValueError as error:
        raise InputError(str(error)) from error
    if not pieces:
        raise InputError("no bytes to decode; give a packet in hex")
    paragraphs, correct = suite.describer.decode(pieces, eep)
    print("\n\n".join(paragraphs))
    raise typer.Exit(0 if correct else 1)
