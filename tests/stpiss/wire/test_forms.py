"""Fields as tables, against packets that are written out by hand."""

import pytest
from msgspec.structs import replace

from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.diagnosis import diagnose
from stptester.stpiss.wire.faults import FAULTS, build_fault
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet, Status
from tests.stpiss.wire.layouts import REAL, crc_by_division, load

CODEC = codec_for(REAL)
PAYLOAD = b"abcdefgh"
MESSAGE = Packet(Kind.GENERAL, 0x40, 0x20, 1, 0x1234, True, PAYLOAD)
TIMED = replace(MESSAGE, fields=(("has_time", 1), ("time", 0xA1A2A3A4)))
COMMAND = Packet(Kind.COMMAND, 0x40, 0x20, 1, 0x1234, True, b"\xbe\xef")


def crc(data, width, poly, init):
    bits = "".join(f"{byte:08b}" for byte in data)
    return crc_by_division(bits, width, poly, init, False, 0).to_bytes(width // 8)


def message(header_hex, payload=PAYLOAD):
    header = bytes.fromhex(header_hex)
    return header + crc(header, 8, 7, 0) + payload + crc(payload, 16, 0x1021, 0xFFFF)


PLAIN = message("40fc20 50 01 3412 0002")


@pytest.mark.parametrize(
    ("packet", "data"),
    [
        (MESSAGE, PLAIN),
        (TIMED, message("40fc20 58 01 3412 a1a2a3a4 0002")),
        (replace(MESSAGE, fields=(("kind", 6),)), message("40fc20 d0 01 3412 0002")),
        (COMMAND, bytes.fromhex("40fc20 11 06 01 1234 beef")),
        (replace(COMMAND, fields=(("path_size", 0),)), bytes.fromhex("40fc20 10 01 1234 beef")),
        (
            replace(COMMAND, fields=(("path_size", 3), ("return_path", 0x010203))),
            bytes.fromhex("40fc20 13 010203 01 1234 beef"),
        ),
    ],
)
def test_each_form_is_built_and_read(packet, data):
    assert CODEC.encode(packet) == data
    assert CODEC.decode(data, address=0x40) == Decoded(Status.CORRECT, (), replace(packet, fields=()))


def test_the_other_forms():
    assert CODEC.other_forms(Kind.GENERAL) == [(("has_time", 1),), (("kind", 6),)]
    assert CODEC.other_forms(Kind.COMMAND) == []


def test_an_optional_field_within_an_optional_part_is_reached():
    start = ["destination:8", "protocol:8", "source:8", "kind:3", "outer:5"]
    parts = [{"name": "inner", "bits": 8, "when": "outer"}, {"name": "time", "bits": 16, "when": "inner"}]
    codec, ack = (
        codec_for(load({"ack": {"fields": start + parts, "crc": False}})),
        replace(MESSAGE, kind=Kind.ACK, payload=b""),
    )
    assert [len(codec.encode(replace(ack, fields=form))) for form in codec.other_forms(Kind.ACK)] == [5, 7]


@pytest.mark.parametrize(
    ("data", "fault", "finding"),
    [
        (message("40fc20 51 01 3412 0002"), Fault.RESERVED, "The spare field is 0x1; expected 0x0."),
        (PLAIN[:9] + bytes([PLAIN[9] ^ 1]) + PLAIN[10:], Fault.HEADER_CRC, f"expected 0x{PLAIN[9]:02X}."),
        (message("40fc20 50 01 3412 0008"), Fault.LENGTH, "give that field: unit = 1"),
        (message("40fc20 50 01 3412 0002", PAYLOAD + b"i"), Fault.LENGTH, "counts 4 bytes at a time"),
        (message("40fc20 58 01 3412 a1a2a3a4 0002")[:13], Fault.SHORT, "the message header takes 14"),
    ],
)
def test_what_is_wrong_is_found_and_told(data, fault, finding):
    assert CODEC.decode(data).faults == (fault,)
    assert finding in " ".join(diagnose(CODEC, data))


@pytest.mark.parametrize("packet", [MESSAGE, TIMED])
@pytest.mark.parametrize(
    ("name", "fault"),
    [
        *(("header-crc", Fault.HEADER_CRC), ("header", Fault.HEADER_CRC)),
        *(("reserved-bit", Fault.RESERVED), ("reserved-top-bit", Fault.RESERVED)),
        *(("length-long", Fault.LENGTH), ("length-huge", Fault.LENGTH)),
        *(("too-long", Fault.SIZE), ("too-short", Fault.SIZE)),
        *(("payload-last", Fault.CRC), ("destination", Fault.DESTINATION)),
    ],
)
def test_a_fault_is_the_only_one_so_that_no_other_check_hides_it(packet, name, fault):
    assert CODEC.decode(*build_fault(CODEC, packet, name), 0x40).faults == (fault,)


def test_with_no_crc_there_are_no_faults_that_only_a_crc_would_show():
    possible = {name for name in FAULTS if build_fault(CODEC, COMMAND, name)}
    assert {"eep", "too-long"} <= possible
    assert not any(name.startswith(("crc-", "payload-", "header")) for name in possible)


@pytest.mark.parametrize(
    ("table", "advice"),
    [({"crc": {"over": "payload"}}, 'xor_out = 0x0000, over = "payload" }'), ({"crc": False}, "crc = false")],
)
def test_the_diagnosis_finds_what_the_crc_covers(table, advice):
    data = codec_for(load({"message": table})).encode(MESSAGE)
    assert advice in " ".join(diagnose(codec_for(load({})), data))


def test_the_diagnosis_names_another_header_crc():
    data = PLAIN[:9] + crc(PLAIN[:9], 8, 0x2F, 0) + PLAIN[10:]
    assert "poly = 0x2F, init = 0x00" in " ".join(diagnose(CODEC, data))
