"""Any stream gives the same items however it is split, up to a FramingError; the items encode again."""

from spwlink import ControlCode, Packet
from spwlink.ssdtp.frames import PART, Decoder, FramingError, encode, encode_divider

_FRAMES = [encode(Packet(b"\x40\xfc\x20")), encode(Packet(b"", True)), encode(ControlCode(63))]
SEEDS: list[bytes] = [b"".join(_FRAMES), encode_divider(9) + bytes([PART]) + _FRAMES[0][1:] + _FRAMES[0]]


def run_one(data: bytes) -> None:
    items, broken = _read(data, len(data) or 1)
    for size in (1, 13):
        assert _read(data, size) == (items, broken)
    assert _read(b"".join(map(encode, items)), 4096) == (items, False)


def _read(data: bytes, size: int) -> tuple[list[Packet | ControlCode], bool]:
    decoder, items = Decoder(), []
    try:
        for start in range(0, len(data), size):
            decoder.feed(data[start : start + size])
            items.extend(iter(decoder.pop, None))
    except FramingError:
        return items, True
    return items, False
