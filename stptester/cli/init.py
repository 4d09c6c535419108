from pathlib import Path
from typing import Annotated

import typer

from stptester.cli.options import ProtocolName


def command(
    file: Annotated[Path, typer.Argument(metavar="[FILE]", help="Where to write it.")] = Path("bench.toml"),
    link: Annotated[
        str | None, typer.Option(metavar="URL", help="The link to name in it. Default: sim://.")
    ] = None,
    protocol: ProtocolName = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a commented bench file, with every key at its default."""
    from stptester.bench.template import write_template
    from stptester.text import printable

    write_template(file, link, protocol, force)
    print(printable(f"Wrote {file}. Enter the device's addresses, timings and packet layout there."))
    print("Then check the bench with `stptester doctor --bench FILE`.")
