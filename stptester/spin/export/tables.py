"""Constant tables as C embedded in Promela.

A branch for each state takes SPIN and gcc minutes on a large structure, and SPIN's parser gives up on
an array with a few thousand initial values. A table is cut into pieces because SPIN limits a C block's text.
"""

from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

LONGEST_NAME = 100

_NUMBERS_IN_PIECE = 4096
_NAMES_IN_PIECE = 256
_CELLS_IN_LINE = 16


def number_table(name: str, numbers: Iterable[int]) -> Iterator[str]:
    """Defines the C function `name(index)`."""
    return _table(name, "int", [str(number) for number in numbers], _NUMBERS_IN_PIECE)


def name_table(name: str, names: Iterable[str]) -> Iterator[str]:
    return _table(name, "const char *", [f'"{escaped(each)}"' for each in names], _NAMES_IN_PIECE)


def escaped(text: str, longest: int = LONGEST_NAME) -> str:
    """Percent-encoded, so that it can end neither a C string, nor a comment, nor SPIN's block."""
    encoded = quote(text, safe=" !&()+,:;<=>[]|")
    return encoded if len(encoded) <= longest else encoded[: longest - 3] + "..."


def _table(name: str, c_type: str, cells: Sequence[str], piece_size: int) -> Iterator[str]:
    pieces = _cut(cells, piece_size)
    for number, piece in enumerate(pieces):
        yield f"c_decl {{ static {c_type} const {name}_{number}[] = {{"
        yield from _rows(piece)
        yield "}; }"
    yield f"c_decl {{ static {c_type} const *const {name}_pieces[] = {{"
    yield from _rows([f"{name}_{number}" for number in range(len(pieces))])
    yield "};"
    yield f"static {c_type} {name}(int i) {{ return {name}_pieces[i / {piece_size}][i % {piece_size}]; }} }}"


def _rows(cells: Sequence[str]) -> list[str]:
    return [f"  {','.join(row)}," for row in _cut(cells, _CELLS_IN_LINE)]


def _cut(cells: Sequence[str], size: int) -> list[Sequence[str]]:
    return [cells[start : start + size] for start in range(0, len(cells), size)]
