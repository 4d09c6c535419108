"""Where a packet or a payload differs from the one that was due, in words."""

from collections.abc import Iterable

from stptester.text import count_bytes


def differing_fields(compared: Iterable[tuple[str, object, object]]) -> str:
    """From each field's name, its value and the value that was due."""
    return "; ".join(
        f"{name} {got} in place of {due}"
        for name, got, due in compared
        if None not in (got, due) and got != due
    )


def differing_byte(got: bytes, due: bytes) -> str:
    if len(got) != len(due):
        return f"{count_bytes(len(got))} in place of {len(due)}"
    places = (at for at in range(len(got)) if got[at] != due[at])
    return next((f"byte {at} is 0x{got[at]:02x} in place of 0x{due[at]:02x}" for at in places), "")
