"""What `read`, `write` and `send` share."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stptester.errors import InputError, Refused
from stptester.text import format_ms, parse_hex, printable

if TYPE_CHECKING:
    from pathlib import Path

    from stptester.rmap.settings import Bench
    from stptester.session.one_packet import Exchange

Address = Annotated[str, typer.Argument(metavar="ADDRESS", help="Such as 0xA0000000.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, for scripts.")]
Increment = Annotated[
    bool, typer.Option(help=("Increment the address after each word. Turn this off for a FIFO."))
]

_BYTES_IN_A_ROW = 16


def rmap_bench(file: "Path | None", link: str | None) -> "Bench":
    from stptester.bench.bench_file import load_bench
    from stptester.bench.simulation import completed
    from stptester.rmap.settings import Bench

    return Bench.of(completed(load_bench(file, link, "rmap")))


def parse_address(text: str) -> int:
    """A zero in front is refused, since it may begin hex that has lost its 0x."""
    try:
        return int(text, 0)
    except ValueError:
        raise InputError(f"'{text}' is not an address; write hex as 0xA0000000") from None


def parse_data(words: list[str]) -> bytes:
    try:
        return parse_hex(" ".join(words))
    except ValueError as error:
        raise InputError(str(error)) from error


def hex_dump(address: int, data: bytes, bytes_per_address: int) -> list[str]:
    """With 0 for `bytes_per_address`, all bytes came from one address."""
    rows = []
    for at in range(0, len(data), _BYTES_IN_A_ROW):
        row = data[at : at + _BYTES_IN_A_ROW]
        text = "".join(chr(byte) if 0x20 <= byte < 0x7F else "." for byte in row)
        place = address + (bytes_per_address and at // bytes_per_address)
        rows.append(f"0x{place:08X}  {row.hex(' '):{3 * _BYTES_IN_A_ROW}} {text}")
    return rows


def finish_command(done: "Exchange", as_json: bool, dump: list[str], **facts: Any) -> None:
    """For an RMAP command."""
    error = done.value if isinstance(done.value, Exception) else None
    status = error.status if isinstance(error, Refused) else None if error else 0
    problem = f"{str(error)[0].upper()}{str(error)[1:]}." if error else ""
    finish(done, problem, as_json, dump, status=status, **facts)


def finish(done: "Exchange", problem: str, as_json: bool, dump: list[str], **facts: Any) -> None:
    """Prints the exchange, and exits 1 if there is a problem."""
    from stptester.report.terminal import mark_lines
    from stptester.report.wording import format_entry, marks

    if as_json:
        print(json.dumps({**facts, "took_ns": done.took_ns, "problem": problem, "simulated": done.simulated}))
    else:
        took = "" if done.took_ns is None else f"The answer took {format_ms(done.took_ns)}."
        lines = (
            *mark_lines(marks(done.simulated, "")),
            *map(format_entry, done.entries),
            *dump,
            problem,
            took,
        )
        print("\n".join(printable(line) for line in lines if line))
    raise typer.Exit(1 if problem else 0)
