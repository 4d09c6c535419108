import re
import tomllib

import anycrc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.diagnosis import diagnose
from stptester.stpiss.wire.faults import FAULTS, build_fault
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind, Status
from tests.stpiss.wire.layouts import ACK, COMMAND, MESSAGE, load, sample, tables_with_packets

CODEC = codec_for(Layout())
PACKET = sample(Kind.GENERAL, b"a real packet")
KERMIT = {"width": 16, "poly": 0x1021, "init": 0, "reflect": True, "xor_out": 0}
CATALOGUE = {name: model for name, model in anycrc.models.items() if model.width in (8, 16, 32)}


def from_device(table):
    return codec_for(load(table)).encode(PACKET)


def pasted(findings):
    """The layout table of someone who pastes every line that is offered."""
    lines = re.findall(r"under \[(layout[.\w]*)\]: (.*)", "\n".join(findings))
    return tomllib.loads("\n".join(f"{table}.{line}" for table, line in lines)).get("layout", {})


def test_nothing_to_say_of_a_correct_packet():
    assert diagnose(CODEC, MESSAGE, (0x20, 0x40)) == []


@pytest.mark.parametrize(
    "table",
    [
        {"byte_order": "little"},
        {"protocol_id": 0xF1},
        {"message": {"length_offset": -1}},
        {"message": {"length_offset": 13}},
        {"message": {"crc": KERMIT}},
        {"byte_order": "little", "protocol_id": 0xF1, "message": {"crc": KERMIT, "length_offset": 2}},
    ],
)
def test_the_lines_offered_are_the_devices_layout(table):
    assert pasted(diagnose(CODEC, from_device(table))) == table


@pytest.mark.parametrize("order", ["big", "little"])
def test_every_catalogue_crc_is_named(order):
    for name, model in CATALOGUE.items():
        crc = dict(zip(KERMIT, (model.width, model.poly, model.init, model.refin, model.xorout), strict=True))
        findings = "\n".join(diagnose(CODEC, from_device({"byte_order": order, "message": {"crc": crc}})))
        assert (f"{name} would fit" in findings) == (name != "CRC16-IBM-3740")
        assert ('byte_order = "little"' in findings) == (order == "little")
        assert ("by chance" in findings) == (model.width < 32 and bool(findings))


@pytest.mark.parametrize(
    ("data", "finding"),
    [
        (b"\x40", "The packet has 1 byte, and ends before its kind field."),
        (MESSAGE[:9], "The packet has 9 bytes; the message header takes 11."),
        (CODEC.encode(PACKET, {"destination": 9}), "The destination field is 0x09; expected 0x20 or 0x40."),
        (CODEC.encode(PACKET, {"protocol": 1}), "The protocol field is 0x01; expected 0xFC."),
        (CODEC.encode(PACKET, {"kind": 5}), "The kind field is 5; expected one of 0 (command), 1 (urgent)"),
        (CODEC.encode(PACKET, {"kind": 5}), "The CRC is right, so the packet is whole"),
        (
            CODEC.encode(PACKET, {"length": 9}),
            "The length field is 9; expected 13 for a payload of 13 bytes.",
        ),
        (CODEC.encode(PACKET, {"length": 13 << 8}), "seem to differ in byte order"),
        (CODEC.encode(sample(Kind.COMMAND, b"abc")), "3 bytes; layout.command.payload allows 2 to 2."),
        (ACK[:-1], "There is no room for a CRC of 2 bytes"),
        (MESSAGE[:-1] + b"\0", "The CRC is 0xF500; expected 0xF5BD."),
        (b"\3\1" + COMMAND, "under [link]: strip = 2"),
        (b"\xfe" + ACK, "under [link]: strip = 1"),
    ],
)
def test_findings(data, finding):
    assert finding in "\n".join(diagnose(CODEC, data, (0x20, 0x40)))


def test_a_path_before_a_packet_with_another_crc():
    findings = diagnose(CODEC, b"\5" + from_device({"message": {"crc": KERMIT}}))
    assert "strip = 1" in "\n".join(findings)
    assert pasted(findings) == {"message": {"crc": KERMIT}}


def test_a_damaged_packet_gets_no_new_layout():
    for at in range(11, len(MESSAGE)):
        for bit in range(8):
            damaged = MESSAGE[:at] + bytes([MESSAGE[at] ^ 1 << bit]) + MESSAGE[at + 1 :]
            assert pasted(diagnose(CODEC, damaged)) == {}


@given(tables_with_packets(), st.binary(max_size=40))
def test_whatever_is_wrong_has_a_finding(case, noise):
    table, packet = case
    codec = codec_for(load(table))
    faults = filter(None, (build_fault(codec, packet, name) for name in FAULTS))
    for data in [noise, *(data for data, _ in faults)]:
        assert bool(diagnose(codec, data)) == (codec.decode(data).status is not Status.CORRECT)
