import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.faults import FAULTS, FOREIGN_FAULTS, build_fault
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind, Status
from tests.stpiss.wire.layouts import load, sample, tables_with_packets

CODEC = codec_for(Layout())
PACKET = sample(Kind.URGENT, b"abcdefghi")
RIGHT = CODEC.encode(PACKET)

# The faults found, the size (22 when whole), and the bytes before the CRC that differ.
EXPECTED = {
    "payload-first": ("crc", 22, {11: 0x80}),
    "payload-middle": ("crc", 22, {15: 0x10}),
    "payload-last": ("crc", 22, {19: 0x01}),
    "header": ("crc", 22, {3: 0x01}),
    "header-id": ("crc", 22, {5: 0x80}),
    "crc-first": ("crc", 22, {}),
    "crc-last": ("crc", 22, {}),
    "crc-zero": ("crc", 22, {}),
    "length-long": ("length", 22, {10: 9 ^ 10}),
    "length-short": ("length", 22, {10: 9 ^ 8}),
    "length-huge": ("length", 22, {9: 0x80}),
    "too-long": ("size", 13 + 2049, {9: 0x08, 10: 9 ^ 1}),
    "too-short": ("size", 13, {10: 9}),
    "cut-crc": ("length crc", 21, {}),
    "cut-payload": ("length crc", 20, {}),
    "cut-middle": ("length crc", 16, {}),
    "cut-header": ("length size crc", 11, {}),
    "extra-byte": ("length crc", 23, {}),
    "eep": ("eep", 22, {}),
    "eep-cut": ("eep length crc", 16, {}),
    "destination": ("destination", 22, {0: 0x40 ^ 0xFD}),
    "destination-bit": ("destination", 22, {0: 0x01}),
    "protocol": ("protocol", 22, {1: 0xFC ^ 0xF0}),
    "kind": ("kind", 22, {3: (1 ^ 4) << 5}),
    "kind-top-bit": ("kind", 22, {3: 4 << 5}),
    "destination-above": ("destination", 22, {0: 0x40 ^ 0x41}),
    "destination-below": ("destination", 22, {0: 0x40 ^ 0x3F}),
    "destination-top-bit": ("destination", 22, {0: 0x80}),
    "protocol-above": ("protocol", 22, {1: 0xFC ^ 0xFD}),
    "protocol-below": ("protocol", 22, {1: 0xFC ^ 0xFB}),
    "protocol-top-bit": ("protocol", 22, {1: 0x80}),
    "kind-highest": ("kind", 22, {3: (1 ^ 7) << 5}),
    "runt": ("short", 10, {}),
    "one-byte": ("short", 1, {}),
}
OF_TABLE_FIELDS = {"header-crc", "reserved-bit", "reserved-top-bit"}


def with_ack_fields(*fields):
    return codec_for(load({"ack": {"fields": ["destination:16", "protocol:8", "kind:3", *fields]}}))


@pytest.mark.parametrize("name", [name for name in FAULTS if name not in OF_TABLE_FIELDS])
def test_each_fault_is_what_its_name_says(name):
    data, eep = build_fault(CODEC, PACKET, name)
    changes = {at: a ^ b for at, (a, b) in enumerate(zip(data[:-2], RIGHT[:-2], strict=False)) if a != b}
    assert (" ".join(CODEC.decode(data, eep, 0x40).faults), len(data), changes) == EXPECTED[name]


def test_crc_faults():
    crcs = [int.from_bytes(build_fault(CODEC, PACKET, f"crc-{n}")[0][-2:]) for n in ("first", "last", "zero")]
    right = int.from_bytes(RIGHT[-2:])
    assert crcs == [right ^ 0x8000, right ^ 1, 0]


@pytest.mark.parametrize("name", ["destination", "destination-bit", "protocol", "kind"])
def test_foreign_packets_have_a_right_crc(name):
    data, _ = build_fault(CODEC, PACKET, name)
    assert CODEC.shape(Kind.URGENT).seal(data[:-2]) == data


@given(tables_with_packets(), st.integers(0, 5))
def test_faults_on_random_layouts(case, keep):
    table, packet = case
    codec = codec_for(load(table))
    header_size = codec.shape(packet.kind).header_size
    for name in FAULTS:
        if built := build_fault(codec, packet, name, keep=keep):
            decoded = codec.decode(*built, packet.destination)
            assert decoded.status is (Status.FOREIGN if name in FOREIGN_FAULTS else Status.FAULTY)
            if name not in FOREIGN_FAULTS:
                assert (decoded.packet.kind, decoded.packet.guaranteed) == (packet.kind, packet.guaranteed)
                assert built[0][header_size:].startswith(packet.payload[:keep])


def test_what_an_ack_cannot_have():
    impossible = {name for name in FAULTS if not build_fault(CODEC, sample(Kind.ACK, b""), name)}
    of_fields = {name for name in FAULTS if name.startswith(("payload-", "length-"))}
    assert impossible == of_fields | OF_TABLE_FIELDS | {"too-short", "cut-middle", "eep-cut"}


def test_kept_bytes_move_the_fault_or_rule_it_out():
    assert build_fault(CODEC, PACKET, "payload-first", keep=3)[0][11:15] == b"abc\xe4"
    assert build_fault(CODEC, PACKET, "cut-middle", keep=8)[0][11:] == b"abcdefgh"
    for name in ("payload-first", "payload-middle", "payload-last", "cut-middle", "cut-header", "too-short"):
        assert build_fault(CODEC, PACKET, name, keep=9) is None


@pytest.mark.parametrize(
    ("fields", "changed"),
    [
        (["application:5", "packet_id:8", "source:8"], {"source": 0x21}),
        (["application:5", "packet_id:8"], {"packet_id": 0x83}),
        (["application:5"], {"application": 0}),
    ],
)
def test_a_header_with_no_filler(fields, changed):
    codec, ack = with_ack_fields(*fields), sample(Kind.ACK, b"")
    spoilt = codec.decode(build_fault(codec, ack, "header")[0]).packet
    assert spoilt == replace(codec.decode(codec.encode(ack)).packet, **changed)


def test_a_fault_that_happens_to_be_right_is_not_offered():
    acks = (replace(sample(Kind.ACK, b""), packet_id=number) for number in range(1 << 16))
    lucky = next(ack for ack in acks if CODEC.encode(ack).endswith(b"\0\0"))
    assert build_fault(CODEC, lucky, "crc-zero") is None
    assert build_fault(CODEC, PACKET, "destination", foreign_address=0x40) is None
    assert build_fault(CODEC, PACKET, "protocol", foreign_protocol=0xFC) is None


def test_no_unused_kind_code():
    table = {shape: {"fields": ["kind:2", "packet_id:6"]} for shape in ("message", "command", "ack")}
    assert build_fault(codec_for(load(table)), PACKET, "kind") is None


def test_the_neighbouring_address_belongs_to_nobody_known():
    assert build_fault(CODEC, replace(PACKET, source=0x41), "destination-bit")[0][0] == 0x42
    assert build_fault(CODEC, replace(PACKET, destination=0xFC, source=0xFD), "destination-bit")[0][0] == 0xF8


def test_an_unknown_name():
    with pytest.raises(ValueError, match="did you mean 'crc-zero'"):
        build_fault(CODEC, PACKET, "crc-zeros")
