from pathlib import Path
from typing import Annotated, Literal

import typer

from stptester.cli.options import ProtocolName


def command(
    file: Annotated[Path, typer.Argument(metavar="[FILE]", help="Where to write the bench file.")] = Path(
        "bench.toml"
    ),
    link: Annotated[
        str | None,
        typer.Option(metavar="URL", help=("The link URL to put in the bench file. Default: sim://.")),
    ] = None,
    protocol: ProtocolName = None,
    hdl: Annotated[
        Literal["vhdl", "verilog"] | None,
        typer.Option(
            case_sensitive=False, help="For a design in a simulator: add a bus model and a test bench."
        ),
    ] = None,
    stream: Annotated[
        bool, typer.Option("--stream", help="With --hdl: attach at a 9-bit stream, in place of the pins.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write a commented bench file, with every key at its default."""
    from stptester.bench.template import write_hdl_templates, write_template
    from stptester.errors import InputError
    from stptester.text import printable

    if hdl and link:
        raise InputError("--hdl names the link itself; leave --link out")
    if stream and not hdl:
        raise InputError("--stream needs --hdl vhdl or --hdl verilog")
    if hdl:
        _, *models, bench = write_hdl_templates(file, hdl, "stream" if stream else "pins", protocol, force)
        print(
            printable(
                f"Wrote {file}, the bus model {' with '.join(map(str, models))} and the test bench {bench}."
            )
        )
        print(printable(f"Put your design into {bench}. Enter its files and settings in {file}."))
    else:
        write_template(file, link, protocol, force)
        print(printable(f"Wrote {file}. Enter the device's addresses, timings and packet layout there."))
    print("Then check the bench with `stptester doctor --bench FILE`.")
