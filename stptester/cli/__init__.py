"""The command line. Each command is `command` in a module of its own, and imports its work lazily."""

import gc
import os
import sys
from importlib import import_module
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from stptester import __version__
from stptester.cli.collector import collect_rarely
from stptester.errors import BenchError, InputError
from stptester.text import escape_unencodable_output, printable

#: By heading, each command's module and its line in the help.
COMMANDS = {
    "Test a device": {
        "run": "Run scenarios against a device, and give verdicts.",
        "list_": "List what would run, and what would be skipped and why.",
        "explore": "Play random scenarios, and shrink each failure to a short file.",
        "shrink": "Find the shortest scenario that repeats a failure.",
        "restore": "Restore the scratch memory that an interrupted run left changed.",
    },
    "Set up a bench": {
        "init": "Write a commented bench file.",
        "doctor": "Find adapters, or check a bench and say what to change.",
        "listen": "Decode and record what arrives on a link.",
        "decode": "Show a packet's fields, and what is wrong with it.",
        "simulate": "Serve the simulated device in real time.",
    },
    "One packet by hand": {
        "read": "Read an RMAP target's memory.",
        "write": "Write an RMAP target's memory.",
        "send": "Send an STP-ISS packet, correct or faulty.",
    },
    "Work with runs and traces": {
        "compare": "Show what changed between two runs.",
        "replay": "Judge recorded traces again.",
        "show": "Print a trace as a decoded timeline.",
        "import_": "Make a trace from traffic that other equipment recorded.",
        "export": "Write a trace as a pcapng for Wireshark.",
    },
    "Check the suite and the models": {
        "selftest": "Try the suite on defective and conforming simulated devices.",
        "verify": "Check formulas on a Kripke structure or a Promela model.",
        "model": "Explore every behaviour of the tester and device nodes.",
    },
}


class _Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, lines in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.rstrip("_").ljust(8), line) for name, line in lines.items()])


app = typer.Typer(
    cls=_Grouped,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _module in chain(*COMMANDS.values()):
    app.command(_module.rstrip("_"))(import_module(f"{__name__}.{_module}").command)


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
    collect_rarely()
    escape_unencodable_output()
    # numpy would start a thread for each processor, which spins for a while and is never used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="stptester")
    except (InputError, BenchError, OSError) as error:
        for line in f"error: {error}".split("\n"):
            print(printable(line), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 3)
    finally:
        gc.freeze()  # Python would search all that is loaded for garbage before it exits.
