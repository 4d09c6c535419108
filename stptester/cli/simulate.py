from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from stptester.cli.collector import collect_briefly
from stptester.cli.options import ProtocolName


def command(
    bench: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take the layout, addresses and timings from this file."),
    ] = None,
    protocol: ProtocolName = None,
    defect: Annotated[
        str | None, typer.Option(metavar="NAME", help="A defect to simulate; `selftest --list` names them.")
    ] = None,
    device: Annotated[
        str,
        typer.Option(
            metavar="NAME", help=("A conforming device with unusual behaviour; `selftest --list` names them.")
        ),
    ] = "ordinary",
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="For SSDTP2; 0 picks a free one.")] = 10030,
    console_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: the port after --port.", show_default=False)
    ] = None,
    console: Annotated[bool, typer.Option(help="Whether the device offers its console.")] = True,
    pty: Annotated[bool, typer.Option("--pty", help="Serve on pseudo-terminals in place of TCP.")] = False,
) -> None:
    """Serve the simulated device in real time, until Ctrl-C."""
    from contextlib import suppress

    from msgspec import UNSET
    from msgspec.structs import replace

    from spwlink import LinkError
    from spwlink.server import Server
    from stptester.bench.bench_file import load_bench
    from stptester.bench.simulation import build_device, simulator_of
    from stptester.errors import BenchError
    from stptester.interrupts import interrupt_on_signal

    settings = load_bench(bench, None, protocol)
    # The served device takes the place of the bench's own link, and so of an HDL simulator.
    settings = replace(settings, link=replace(settings.link, simulator=UNSET))
    simulator = simulator_of(settings.protocol)
    console = console and "console" in simulator.views
    far_end = simulator.served(build_device(settings, device, defect, "console" if console else "link"))
    if console_port is None:
        console_port = (port + 1) % 65536 if port else 0
    try:
        if pty:
            server = Server.on_pty(far_end, console)
        else:
            server = Server.on_tcp(far_end, host, port, console_port if console else None)
    except LinkError as error:
        raise BenchError(str(error)) from error
    collect_briefly()
    with server, suppress(KeyboardInterrupt), interrupt_on_signal():
        about = f"the defect '{defect}'" if defect else "no defect"
        print(f'# SIMULATED device with {about}. Its bench file says:\nprotocol = "{settings.protocol}"')
        tables = simulator.served_settings(settings, device.lower(), defect and defect.lower())
        print(_as_toml(tables, server.link_url, server.console_url), flush=True)
        server.serve_forever()


def _as_toml(tables: Mapping[str, Mapping[str, Any]], link_url: str, console_url: str | None) -> str:
    import tomlkit

    addresses = {"link": {"url": link_url}, "device": {"console": console_url} if console_url else {}}
    merged = {name: {**addresses.get(name, {}), **tables.get(name, {})} for name in {**addresses, **tables}}
    return tomlkit.dumps({name: table for name, table in merged.items() if table}).rstrip()
