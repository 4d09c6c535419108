import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.diagnosis import check_examples
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status
from tests.stpiss.wire.layouts import (
    ACK,
    COMMAND,
    MESSAGE,
    ODD,
    crc_by_division,
    load,
    pack_plainly,
    sample,
    tables_with_packets,
    widths,
)

CODEC = codec_for(Layout())
GENERAL = Packet(Kind.GENERAL, 0x40, 0x20, 1, 1, True, b"\1\2\3")


@pytest.mark.parametrize(
    ("data", "packet", "line"),
    [
        (MESSAGE, GENERAL, "general, guaranteed, id 1, 3 bytes"),
        (ACK, Packet(Kind.ACK, 0x20, 0x40, 1, 1), "ack, id 1"),
        (
            COMMAND,
            Packet(Kind.COMMAND, 0x40, 0x20, 1, 2, False, b"\xbe\xef"),
            "command, non-guaranteed, id 2, 2 bytes",
        ),
    ],
)
def test_known_packets(data, packet, line):
    assert CODEC.encode(packet) == data
    assert CODEC.decode(data, address=packet.destination) == Decoded(Status.CORRECT, (), packet)
    assert CODEC.describe(data) == line


def test_the_plain_packer_gives_the_catalogue_check_values():
    bits = "".join(f"{byte:08b}" for byte in b"123456789")
    assert crc_by_division(bits, 16, 0x1021, 0xFFFF, False, 0) == 0x29B1
    assert crc_by_division(bits, 32, 0x04C11DB7, 0xFFFFFFFF, True, 0xFFFFFFFF) == 0xCBF43926


@given(tables_with_packets())
def test_round_trip_on_random_layouts(case):
    table, packet = case
    codec, data = codec_for(load(table)), pack_plainly(table, packet)
    assert codec.encode(packet) == data
    assert codec.decode(data, address=packet.destination) == Decoded(Status.CORRECT, (), packet)
    assert dict(codec.fields(data)).get("packet_id") == packet.packet_id


@given(tables_with_packets(), st.data())
def test_overrides_on_random_layouts(case, more):
    table, packet = case
    names = st.sampled_from([*widths(table, packet.kind), "length"])
    overrides = more.draw(st.dictionaries(names, st.integers(0, 2**80), min_size=1, max_size=3))
    assert codec_for(load(table)).encode(packet, overrides) == pack_plainly(table, packet, overrides)


@given(tables_with_packets(), st.binary(max_size=60))
def test_any_bytes_decode(case, noise):
    table, packet = case
    codec, whole = codec_for(load(table)), pack_plainly(table, packet)
    for data in [noise, whole + noise, *(whole[:size] for size in range(len(whole)))]:
        decoded = codec.decode(data, address=1)
        assert (decoded.packet is None) == bool({Fault.SHORT, Fault.KIND} & set(decoded.faults))
        assert list(decoded.faults) == [fault for fault in Fault if fault in decoded.faults]
        assert codec.describe(data)
        assert all(value >= 0 for _, value in codec.fields(data))


@pytest.mark.parametrize(
    ("data", "status", "faults"),
    [
        (b"", Status.FOREIGN, [Fault.SHORT]),
        (MESSAGE[:10], Status.FOREIGN, [Fault.SHORT]),
        (b"\x41\x01", Status.FOREIGN, [Fault.SHORT, Fault.DESTINATION, Fault.PROTOCOL]),
        (b"\x41" + MESSAGE[1:], Status.FOREIGN, [Fault.DESTINATION, Fault.CRC]),
        (CODEC.encode(GENERAL, {"protocol": 1}), Status.FOREIGN, [Fault.PROTOCOL]),
        (CODEC.encode(GENERAL, {"kind": 7}), Status.FOREIGN, [Fault.KIND]),
        (CODEC.encode(GENERAL, {"kind": 7, "protocol": 1}), Status.FOREIGN, [Fault.PROTOCOL, Fault.KIND]),
        (CODEC.encode(GENERAL, {"length": 4}), Status.FAULTY, [Fault.LENGTH]),
        (CODEC.encode(replace(GENERAL, payload=b"")), Status.FAULTY, [Fault.SIZE]),
        (CODEC.encode(replace(GENERAL, payload=bytes(2049))), Status.FAULTY, [Fault.SIZE]),
        (CODEC.encode(replace(GENERAL, payload=bytes(2048))), Status.CORRECT, []),
        (CODEC.encode(GENERAL, {"reserved": 15, "secondary_header": 9}), Status.CORRECT, []),
        (MESSAGE[:-1] + b"\0", Status.FAULTY, [Fault.CRC]),
    ],
    ids=lambda value: value[:12].hex() if isinstance(value, bytes) else None,
)
def test_classes(data, status, faults):
    decoded = CODEC.decode(data, address=0x40)
    assert (decoded.status, list(decoded.faults)) == (status, faults)


def test_eep_spoils_a_perfect_packet():
    assert CODEC.decode(MESSAGE, eep=True) == Decoded(Status.FAULTY, (Fault.EEP,), GENERAL)


@pytest.mark.parametrize("size", [11, 12])
def test_a_whole_header_with_no_room_for_a_crc_is_faulty(size):
    decoded = CODEC.decode(MESSAGE[:size])
    assert (decoded.status, decoded.packet) == (Status.FAULTY, replace(GENERAL, payload=b""))
    assert Fault.CRC in decoded.faults


def test_a_header_that_ends_like_a_crc_does_not_pass_for_one():
    data = CODEC.shape(Kind.ACK).seal(ACK[:5])
    assert CODEC.decode(data).faults == (Fault.CRC,)


def test_none_is_sent_as_zero_and_wide_values_are_cut():
    data = CODEC.encode(Packet(Kind.ACK, 0x120, None, None, 0x1_0005, None))
    assert CODEC.decode(data, address=0x120) == Decoded(Status.CORRECT, (), Packet(Kind.ACK, 0x20, 0, 0, 5))


def test_shapes():
    message, command = codec_for(ODD).shape(Kind.URGENT), codec_for(ODD).shape(Kind.COMMAND)
    assert (message.header_size, message.crc_size, message.smallest, message.largest) == (24, 4, 0, 300)
    assert (message.width("packet_id"), command.width("packet_id"), command.width("source")) == (24, 9, 0)


def test_fields_as_far_as_they_can_be_read():
    assert CODEC.fields(ACK)[-3:] == [("application", 1), ("packet_id", 1), ("crc", 0x6ACC)]
    assert CODEC.fields(ACK[:6])[-1] == ("application", 1)
    assert CODEC.fields(ACK[:2]) == [("destination", 0x20), ("protocol", 0xFC)]


def test_descriptions():
    assert CODEC.describe(ACK[:-1] + b"\0", eep=True) == "ack, id 1, ended by EEP, wrong CRC"
    assert CODEC.describe(b"\x40") == "foreign, 1 byte, incomplete header"
    odd = codec_for(ODD)
    assert odd.describe(odd.encode(sample(Kind.COMMAND, b"a"))) == "command, id 3, 1 byte"


def test_the_largest_header_compiles():
    fields = ["kind:8", *["spare:8=1"] * 126, "packet_id:1032"]
    table = {"byte_order": "little"} | {shape: {"fields": fields} for shape in ("message", "command", "ack")}
    codec, packet = codec_for(load(table)), Packet(Kind.ACK, None, None, None, 3**600)
    assert codec.decode(codec.encode(packet)).packet == packet


def test_equal_layouts_share_a_codec():
    assert codec_for(load({})) is codec_for(Layout()) is pickle.loads(pickle.dumps(CODEC))


def test_examples_are_checked():
    check_examples(codec_for(load({"examples": [MESSAGE.hex(" "), ACK.hex()]})))
    with pytest.raises(ValueError, match=r"(?s)example 2 \(20fc.*The CRC is 0x6A00; expected 0x6ACC"):
        check_examples(codec_for(load({"examples": [MESSAGE.hex(), ACK[:-1].hex() + "00"]})))
