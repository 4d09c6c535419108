"""The saved copy of scratch in a run's folder, and the memory that it belongs to."""

import os
from pathlib import Path
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict

from stptester.errors import BenchError, InputError
from stptester.files import replacing
from stptester.rmap.settings import MAX_REGION_BYTES, Bench
from stptester.rmap.tester.commands import Commands, scratch_of
from stptester.rmap.wire.wording import format_address
from stptester.text import read_text

_RECORD = "scratch.json"


class Origin(Struct, frozen=True, forbid_unknown_fields=True):
    """All that decides which memory a command reaches."""

    url: str
    path: tuple[int, ...]
    address: str
    scratch_start: str
    address_unit: int

    @classmethod
    def of(cls, bench: Bench) -> Self:
        address, start = f"0x{bench.device.address:02X}", format_address(scratch_of(bench).start)
        return cls(bench.link.url, bench.link.path, address, start, bench.rmap.address_unit)


class SavedCopy(Struct, frozen=True, forbid_unknown_fields=True):
    origin: Origin
    #: By offset, oldest first. Until address_unit is confirmed, neighbouring pieces may lie apart in memory.
    pieces: dict[Annotated[int, Meta(ge=0)], Annotated[bytes, Meta(min_length=1)]]

    @classmethod
    def load(cls, folder: Path, commands: Commands) -> Self:
        """Raises InputError, unless the folder has a copy of this bench's scratch."""
        file = folder / _RECORD
        if not has_copy(folder):
            raise InputError(
                "this folder holds no saved copy of scratch; a run deletes its copy once it has restored"
                " scratch",
                folder,
            )
        try:
            copy = msgspec.json.decode(read_text(file, 2 * MAX_REGION_BYTES), type=cls)
        except msgspec.DecodeError as error:
            raise InputError(f"is damaged: {error}", file) from error
        if not copy.pieces:
            raise InputError("is damaged: it holds no bytes", file)
        now = asdict(Origin.of(commands.bench))
        for key, then in asdict(copy.origin).items():
            if then != now[key]:
                raise InputError(
                    f"was saved from other memory: its {key} is {then}, but the bench's is {now[key]}."
                    f" Nothing was sent. If it is the same memory, correct {key} in this file.",
                    file,
                )
        if copy.size > commands.usable.bytes:
            raise InputError(f"holds {copy.size:,} bytes, which is more than the bench's scratch", file)
        return copy

    @property
    def size(self) -> int:
        return max((at + len(piece) for at, piece in self.pieces.items()), default=0)

    def image(self) -> bytes:
        """Each byte as it was first read."""
        content = bytearray(self.size)
        for at, piece in reversed(self.pieces.items()):
            content[at : at + len(piece)] = piece
        return bytes(content)

    def store(self, folder: Path, commands: Commands) -> None:
        """The record is for `restore`, and the plain image for other tools."""
        record = msgspec.json.format(msgspec.json.encode(self))
        for file, content in zip(_files(folder, commands), (record, self.image()), strict=True):
            try:
                with replacing(file) as draft, draft.open("wb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())
            except OSError as error:
                raise BenchError(f"cannot write {file}: {error.strerror}") from error


def has_copy(folder: Path) -> bool:
    return (folder / _RECORD).is_file()


def remove_copy(folder: Path, commands: Commands) -> None:
    for file in _files(folder, commands):
        file.unlink(missing_ok=True)


def _files(folder: Path, commands: Commands) -> tuple[Path, Path]:
    return folder / _RECORD, folder / f"scratch-{format_address(commands.area.start)}.bin"
