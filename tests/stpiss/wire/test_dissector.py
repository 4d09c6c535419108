import struct
import subprocess

import pytest

from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.dissector import lua_dissector
from stptester.stpiss.wire.faults import FAULTS, build_fault
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind
from tests.stpiss.wire.layouts import ACK, ODD, REAL, load, sample

DLT_USER2 = 149
NUMBERS = ["kind", "destination", "source", "application", "packet_id", "length", "crc"]
AWKWARD_FIELDS = ["destination:8", "protocol:8", "source:8", "kind:3", 'x"]]); error("!:2', "резерв:3"]
AWKWARD = load({"ack": {"fields": [*AWKWARD_FIELDS, "payload:8=7", "end:8", "packet_id:64"]}})


def dissect(layout, packets, columns, folder):
    frames = (struct.pack("<4I", 0, 0, len(data), len(data)) + data for data in packets)
    header = struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, DLT_USER2)
    (folder / "capture.pcap").write_bytes(header + b"".join(frames))
    (folder / "stpiss.lua").write_text(lua_dissector(layout))
    command = ["tshark", "-X", "lua_script:stpiss.lua", "-r", "capture.pcap", "-T", "fields"]
    result = subprocess.run(
        command + [f"-e{column}" for column in columns], cwd=folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return [line.split("\t") for line in result.stdout.splitlines()]


def traffic(codec):
    for kind in Kind:
        shape = codec.shape(kind)
        packet = sample(kind, b"abcde"[: min(shape.largest, 5 - 5 % shape.length_unit)])
        for form in codec.other_forms(kind):
            other = codec.encode(packet, dict(form))
            yield from (other[:size] for size in range(1, len(other) + 1))
        yield codec.encode(packet, {"path_size": 3, "return_path": 0x010203})
        whole = codec.encode(packet, {"packet_id": 0x8123_4567_89AB_CDEF, "application": 0xF1_0203_0405})
        yield from (whole[:size] for size in range(1, len(whole) + 1))
        yield codec.encode(packet, {"ack_request": 0})
        yield from (built[0] for name in FAULTS if (built := build_fault(codec, packet, name)))


@pytest.mark.needs("tshark")
@pytest.mark.parametrize("layout", [Layout(), ODD, AWKWARD, REAL], ids=["default", "odd", "awkward", "real"])
def test_tshark_agrees_with_the_codec(layout, tmp_path):
    codec = codec_for(layout)
    packets = list(traffic(codec))
    columns = ["_ws.lua.error", "_ws.col.Info", *(f"stpiss.{n}" for n in ["status", "payload", *NUMBERS])]
    for data, row in zip(packets, dissect(layout, packets, columns, tmp_path), strict=True):
        decoded, values = codec.decode(data), dict(codec.fields(data))
        payload = decoded.packet.payload if decoded.packet else b""
        assert row[:4] == ["", codec.describe(data), decoded.status, payload.hex()]
        assert [int(text, 0) if text else None for text in row[4:]] == [values.get(n) for n in NUMBERS]


@pytest.mark.needs("tshark")
def test_filler_is_shown(tmp_path):
    data = codec_for(ODD).encode(sample(Kind.URGENT, b""))
    columns = ["stpiss.version", "stpiss.spare", "stpiss.stamp"]
    assert dissect(ODD, [data], columns, tmp_path) == [["5", "0,42", "0x10203"]]


def test_a_fields_name_never_becomes_code():
    assert "error(" not in lua_dissector(AWKWARD)


def test_the_provisional_layout_is_marked():
    assert "PROVISIONAL LAYOUT" in lua_dissector(Layout())
    assert "provisional" not in lua_dissector(load({"examples": [ACK.hex()]})).lower()
