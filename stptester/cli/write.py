from typing import Annotated

import typer

from stptester.cli import by_hand
from stptester.cli.options import BenchFile, LinkUrl


def command(
    address: by_hand.Address,
    data: Annotated[list[str], typer.Argument(metavar="HEX", help="The bytes, in the order of the link.")],
    bench: BenchFile = None,
    link: LinkUrl = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Have the target check the data's CRC before it stores any.")
    ] = False,
    increment: by_hand.Increment = True,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help=("Allow a write outside the bench file's `scratch` and `writable` memory.")
        ),
    ] = False,
    as_json: by_hand.AsJson = False,
) -> None:
    """Send one RMAP write command. The old contents are not restored afterwards.

    Exits 1 if the target refuses, or does not answer.
    """
    from msgspec.structs import replace

    from stptester.errors import InputError
    from stptester.rmap.settings import Region
    from stptester.rmap.wire.wording import format_address
    from stptester.session.one_packet import exchange

    settings, start = by_hand.rmap_bench(bench, link), by_hand.parse_address(address)
    content, declared = by_hand.parse_data(data), settings.rmap
    regions = filter(None, (declared.scratch, *declared.writable))
    if not (force or any(each.holds(start, len(content), declared.address_unit) for each in regions)):
        raise InputError(
            f"nothing was sent: the write at {format_address(start)} reaches outside scratch and writable"
            " under [rmap]. List that memory in writable, or add --force."
        )
    consented = replace(declared, writable=(Region(start, max(len(content), 1)),))
    step = {"write": start, "data": content.hex(), "verify": verify, "increment": increment}
    done = exchange(settings, step, replace(settings, rmap=consented))
    by_hand.finish_command(done, as_json, [], address=start, data=content.hex())
