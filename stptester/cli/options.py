"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Selectors = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SELECTOR]...",
        help="Ids, id prefixes, globs, rules, files or folders. Default: every shipped scenario.",
        show_default=False,
    ),
]
BenchFile = Annotated[
    Path | None,
    typer.Option("--bench", metavar="FILE", help="The bench file. Default: the simulated device."),
]
LinkUrl = Annotated[
    str | None, typer.Option("--link", metavar="URL", help="A link in place of the bench file's.")
]
ProtocolName = Annotated[
    str | None,
    typer.Option(
        "--protocol", metavar="NAME", help="With no bench file: stp-iss (default), rmap or spacewire."
    ),
]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Default: logs/<UTC time>/.")]
