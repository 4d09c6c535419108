import pytest
from hypothesis import given
from hypothesis import strategies as st

from spwlink import MAX_PACKET_BYTES, ControlCode, Packet
from spwlink.ssdtp.frames import Decoder, FramingError, encode, encode_divider

DATA = bytes.fromhex("fe02aabb")
FIRST_PART = "020000000000000000000002 fe02"
CODE_42 = "300000000000000000000002 2a00"
DIVIDER_19 = "380000000000000000000002 1300"
# As captured from SpaceWireRMAPLibrary and pyspw-rmap.
CAPTURED = {
    "000000000000000000000004 fe02aabb": Packet(DATA),
    "010000000000000000000004 fe02aabb": Packet(DATA, eep=True),
    CODE_42: ControlCode(42),
}


def decode(*chunks):
    decoder, items = Decoder(), []
    for chunk in chunks:
        decoder.feed(chunk)
        items += iter(decoder.pop, None)
    return items


def header(flag, size):
    return bytes([flag, 0]) + size.to_bytes(10)


@pytest.mark.parametrize(("captured", "item"), CAPTURED.items())
def test_captured_frames(captured, item):
    assert encode(item) == bytes.fromhex(captured)
    assert decode(bytes.fromhex(captured)) == [item]


def test_captured_divider():
    assert encode_divider(19) == bytes.fromhex(DIVIDER_19)


@pytest.mark.parametrize(
    ("stream", "items"),
    [
        (f"{FIRST_PART} 000000000000000000000002 aabb", [Packet(DATA)]),
        (f"{FIRST_PART} {CODE_42} 010000000000000000000000", [ControlCode(42), Packet(DATA[:2], eep=True)]),
        ("000000000000000000000000 010000000000000000000000", []),
        (f"{DIVIDER_19} 310000000000000000000002 0000", [ControlCode(0)]),
    ],
)
def test_what_a_receiver_must_take(stream, items):
    assert decode(bytes.fromhex(stream)) == items


@given(
    st.lists(
        st.builds(Packet, st.binary(min_size=1), st.booleans()) | st.builds(ControlCode, st.integers(0, 255))
    ),
    st.integers(1, 50),
)
def test_any_split_gives_the_same_items(items, step):
    stream = b"".join(map(encode, items))
    assert decode(*(stream[at : at + step] for at in range(0, len(stream), step))) == items


@pytest.mark.parametrize(
    "rubbish", [b"HTTP/1.1 400", header(3, 0), header(0x30, 3), b"\0\1" + bytes(10), header(0, 1 << 70)]
)
def test_rubbish_is_refused_from_its_header(rubbish):
    with pytest.raises(FramingError, match=rubbish.hex()):
        decode(rubbish)


def test_the_size_limit_holds_across_parts():
    full = header(2, MAX_PACKET_BYTES) + bytes(MAX_PACKET_BYTES)
    assert decode(full, bytes.fromhex(CODE_42), header(0, 0)) == [
        ControlCode(42),
        Packet(bytes(MAX_PACKET_BYTES)),
    ]
    for too_much in [header(0, MAX_PACKET_BYTES + 1)], [full, header(2, 1)]:
        with pytest.raises(FramingError, match="limit of 1,048,576"):
            decode(*too_much)
