"""Layouts to test with, and a packer that shares no code with the codec: it works on strings of bits."""

import re
import tomllib
from pathlib import Path

import msgspec
from hypothesis import strategies as st

from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind, Packet

MESSAGE = bytes.fromhex("40fc205001000100000003010203f5bd")
ACK = bytes.fromhex("20fc40600100016acc")
COMMAND = bytes.fromhex("40fc2000010002beef8095")

ODD_TABLE = {
    "protocol_id": 0xF3,
    "byte_order": "little",
    "kinds": {"command": 9, "urgent": 4, "general": 6, "ack": 1},
    "message": {
        "fields": [
            *("version:3=5", "kind:4", "packet_id:24", "ack_request:1", "source:8", "spare:2", "length:16"),
            *("spare:6=0x2a", "protocol:8", "application:40", "destination:8", "stamp:72=0x010203"),
        ],
        "payload": [0, 300],
        "length_offset": 4,
        "crc": {"width": 32, "poly": 0x04C11DB7, "init": 0xFFFFFFFF, "reflect": True, "xor_out": 0xFFFFFFFF},
    },
    "command": {
        "fields": ["version:3=5", "kind:4", "packet_id:9", "destination:8", "protocol:8"],
        "payload": [1, 4],
        "crc": {"width": 8, "poly": 0x07, "init": 0},
    },
    "ack": {"fields": ["version:3=5", "kind:4", "packet_id:24", "spare:1", "destination:8", "source:8"]},
}


def load(table):
    return msgspec.convert(table, Layout)


ODD = load(ODD_TABLE)

PAGE = (Path(__file__).parents[3] / "docs/reference/layout.md").read_text(encoding="utf-8")
#: The manual's example of fields as tables, as a bench file.
REAL_TEXT = re.findall(r"(?s)```toml\n(.*?)```", PAGE)[1]
REAL = load(tomllib.loads(REAL_TEXT)["layout"])


def sample(kind, payload):
    return Packet(kind, 0x40, 0x20, 1, 3, kind is not Kind.ACK, payload)


def shape_table(table, kind):
    return table["message" if kind in (Kind.URGENT, Kind.GENERAL) else kind.value]


def widths(table, kind):
    return {f.split(":")[0]: int(f.split(":")[1].split("=")[0]) for f in shape_table(table, kind)["fields"]}


def bit_string(value, width, byte_order="big"):
    bits = format(value % 2**width, f"0{width}b")
    if byte_order == "little" and width % 8 == 0:
        return "".join(reversed([bits[at : at + 8] for at in range(0, width, 8)]))
    return bits


def crc_by_division(bits, width, poly, init, reflect, xor_out):
    if reflect:
        bits = "".join(bits[at : at + 8][::-1] for at in range(0, len(bits), 8))
    register = init
    for bit in bits:
        carry = register >> (width - 1) != int(bit)
        register = (register * 2 % 2**width) ^ (poly if carry else 0)
    return int(bit_string(register, width)[:: -1 if reflect else 1], 2) ^ xor_out


def pack_plainly(table, packet, overrides=None):
    """`table` has every key."""
    shape, order = shape_table(table, packet.kind), table["byte_order"]
    values = {
        "destination": packet.destination,
        "protocol": table["protocol_id"],
        "source": packet.source,
        "kind": table["kinds"][packet.kind.value],
        "ack_request": packet.guaranteed,
        "application": packet.application,
        "packet_id": packet.packet_id,
        "length": len(packet.payload) + shape["length_offset"],
    } | (overrides or {})
    bits = ""
    for field in shape["fields"]:
        name, width, *fill = field.replace("=", ":").split(":")
        bits += bit_string(values.get(name, int(fill[0], 0) if fill else 0) or 0, int(width), order)
    bits += "".join(bit_string(byte, 8) for byte in packet.payload)
    bits += bit_string(crc_by_division(bits, **shape["crc"]), shape["crc"]["width"], order)
    return int(bits, 2).to_bytes(len(bits) // 8)


WIDTHS = st.integers(1, 20) | st.sampled_from([8, 16, 24, 32, 40, 64, 72])
OPTIONAL = ["destination", "protocol", "source", "ack_request", "application", "packet_id", "length"]


def unsigned(width):
    return st.integers(0, 2**width - 1)


@st.composite
def _shapes(draw, kind_offset, kind_width):
    names = [name for name in OPTIONAL if draw(st.integers(0, 4))] + ["spare"] * draw(st.integers(0, 3))
    before, after, room, total = [], [], kind_offset, 0
    for name in draw(st.permutations(names)):
        width = max(draw(WIDTHS), 8 if name in ("protocol", "length") else 1)
        field = f"{name}:{width}" + (f"={draw(unsigned(width))}" if name == "spare" else "")
        if width <= room:
            before.append(field)
            room -= width
        else:
            after.append(field)
            total += width
    padding = -(kind_offset + kind_width + total) % 8
    smallest, width = draw(st.integers(0, 4)), draw(st.sampled_from([8, 16, 32]))
    return {
        "fields": [*before, *[f"pad:{room}"] * bool(room), f"kind:{kind_width}", *after]
        + [f"pad:{padding}"] * bool(padding),
        "payload": [smallest, smallest + draw(st.integers(0, 40))],
        "length_offset": draw(st.integers(-smallest, 20)),
        "crc": {
            "width": width,
            "poly": draw(st.integers(1, 2**width - 1)),
            "init": draw(unsigned(width)),
            "reflect": draw(st.booleans()),
            "xor_out": draw(unsigned(width)),
        },
    }


@st.composite
def tables(draw):
    kind_offset, kind_width = draw(st.integers(0, 40)), max(2, draw(WIDTHS))
    codes = draw(st.lists(unsigned(kind_width), min_size=4, max_size=4, unique=True))
    return {
        "protocol_id": draw(unsigned(8)),
        "byte_order": draw(st.sampled_from(["big", "little"])),
        "kinds": {kind.value: code for kind, code in zip(Kind, codes, strict=True)},
    } | {name: draw(_shapes(kind_offset, kind_width)) for name in ("message", "command", "ack")}


@st.composite
def tables_with_packets(draw):
    """The packet is one that the layout carries exactly: None where a field is lacking."""
    table, kind = draw(tables()), draw(st.sampled_from(Kind))
    has = widths(table, kind)
    names = ("destination", "source", "application", "packet_id")
    numbers = [draw(unsigned(has[name])) if name in has else None for name in names]
    guaranteed = draw(st.booleans()) if "ack_request" in has else False if kind is Kind.ACK else None
    smallest, largest = shape_table(table, kind)["payload"]
    return table, Packet(kind, *numbers, guaranteed, draw(st.binary(min_size=smallest, max_size=largest)))
