"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Selectors = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SELECTOR]...",
        help="Scenario ids, id prefixes, globs, rules, files or folders. Default: every built-in scenario.",
        show_default=False,
    ),
]
BenchFile = Annotated[
    Path | None,
    typer.Option("--bench", metavar="FILE", help="The bench file. Default: the simulated device."),
]
LinkUrl = Annotated[
    str | None,
    typer.Option("--link", metavar="URL", help=("A link URL to use instead of the one in the bench file.")),
]
ProtocolName = Annotated[
    str | None,
    typer.Option(
        "--protocol",
        metavar="NAME",
        help=("The protocol, if there is no bench file: stp-iss (default), rmap or spacewire."),
    ),
]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Default: logs/<UTC time>/.")]
