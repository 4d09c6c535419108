from typing import Annotated

import typer

from stptester.cli import by_hand
from stptester.cli.options import BenchFile, LinkUrl


def command(
    address: by_hand.Address,
    length: Annotated[int, typer.Argument(metavar="LENGTH", min=0, help="In bytes.")],
    bench: BenchFile = None,
    link: LinkUrl = None,
    increment: by_hand.Increment = True,
    as_json: by_hand.AsJson = False,
) -> None:
    """Send one RMAP read command, and print the data.

    The address need not be in the bench file. Exits 1 if the target refuses, or does not answer.
    """
    from msgspec.structs import replace

    from stptester.rmap.settings import Region
    from stptester.session.one_packet import exchange

    settings, start = by_hand.rmap_bench(bench, link), by_hand.parse_address(address)
    consented = replace(settings.rmap, readable=(Region(start, max(length, 1)),), forbidden=None)
    step = {"read": start, "length": length, "increment": increment}
    done = exchange(settings, step, replace(settings, rmap=consented))
    data = done.value if isinstance(done.value, bytes) else None
    dump = by_hand.hex_dump(start, data or b"", settings.rmap.address_unit if increment else 0)
    if data is not None and len(data) != length:
        dump.append(f"The read asked for {length} bytes, and the reply has {len(data)}.")
    by_hand.finish_command(done, as_json, dump, address=start, data=None if data is None else data.hex())
