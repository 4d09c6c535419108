"""The command line. Each command is `command` in a module of its own, and imports its work lazily."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from stptester import __version__
from stptester.errors import BenchError, InputError
from stptester.text import escape_unencodable_output, printable

COMMANDS = {
    "run": "run",
    "list": "list_",
    "replay": "replay",
    "show": "show",
    "decode": "decode",
    "init": "init",
    "doctor": "doctor",
    "listen": "listen",
    "simulate": "simulate",
    "selftest": "selftest",
    "import": "import_",
    "export": "export",
    "verify": "verify",
    "model": "model",
}

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for _name, _module in COMMANDS.items():
    app.command(_name)(import_module(f"{__name__}.{_module}").command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"stptester {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Tell whether a SpaceWire device speaks STP-ISS-13 or RMAP correctly and, if not, which rule it broke.

    Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 bench error, 4 inconclusive, 130 interrupted.
    """


def main() -> None:
    escape_unencodable_output()
    try:
        app(prog_name="stptester")
    except (InputError, BenchError, OSError) as error:
        for line in f"error: {error}".split("\n"):
            print(printable(line), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 3)
