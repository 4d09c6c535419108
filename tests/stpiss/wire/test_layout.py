import json
import re

import msgspec
import pytest
from hypothesis import given

from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.notation import Crc
from tests.stpiss.wire.layouts import ACK, MESSAGE, ODD, load, tables

ACK_START = ["destination:8", "protocol:8", "source:8", "kind:3"]


def ack_with(*fields):
    return {"ack": {"fields": [*ACK_START, *fields]}}


@given(tables())
def test_a_layout_survives_json(table):
    layout = load(table)
    again = load(json.loads(json.dumps(msgspec.to_builtins(layout))))
    assert (again, hash(again)) == (layout, hash(layout))


def test_keys_left_out_take_their_own_shapes_defaults():
    layout = load({"kinds": {"ack": 7}, "command": {"crc": {"init": 0}}, "ack": {"length_offset": 1}})
    assert (layout.kinds.general, layout.kinds.ack) == (2, 7)
    assert (layout.command.payload, layout.command.crc) == ((2, 2), Crc(16, 0x1021, 0, False, 0))
    assert (layout.ack.payload, layout.ack.fields) == ((0, 0), Layout().ack.fields)


def test_loose_spelling_gives_the_same_layout():
    loose = ack_with(" Reserved : 5 = 0X00 ", "APPLICATION:8", "Packet ID:16") | {"byte_order": " Big"}
    assert load(loose) == Layout()
    assert load(ack_with({"name": "Spare", "bits": 5, "value": 31})) == load(ack_with("spare:5=31"))
    assert load({"kinds": {"ack": [3]}, "ack": {"crc": True}}) == Layout()
    assert load(ack_with("spare:5=0x1F")) == load(ack_with("spare:5=031"))


def test_a_layout_is_provisional_until_each_changed_shape_has_an_example():
    assert Layout().provisional and ODD.provisional
    assert not load({"examples": [ACK.hex()]}).provisional
    changed = {"message": {"payload": [1, 100]}}
    assert load(changed).provisional
    assert load(changed | {"examples": [ACK.hex()]}).unconfirmed == ["message"]
    assert not load(changed | {"examples": [MESSAGE.hex()]}).provisional


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"byte_order": "middle"}, "byte_order: 'middle' is neither"),
        ({"protocol_id": 256}, "protocol_id: 0x100 does not fit in 'protocol:8'"),
        ({"protocol_id": -1}, "protocol_id: -0x1 does not fit"),
        ({"kinds": {"ack": 2}}, "kinds: general and ack have the same code"),
        ({"kinds": {"ack": 8}}, "kinds.ack: 8 does not fit in 'kind:3'"),
        ({"kinds": {"nack": 4}}, "unknown field `nack`"),
        ({"examples": ["00", "4g"]}, "examples: example 2: '4g' is not hex"),
        ({"examples": ["00"] * 1001}, "limit of 1000"),
        (ack_with("spare:4"), "ack.fields: the header is 31 bits, not whole bytes"),
        (ack_with("source:5"), "ack.fields: 'source' appears twice"),
        (ack_with("spare"), "'spare' is not name:bits"),
        (ack_with("spare:-3"), "is not name:bits"),
        (ack_with("\x1b[2J:5"), r"'\x1b[2J:5' is not name:bits"),
        (ack_with("spare:0"), "has no bits"),
        (ack_with("spare:5=32"), "does not fit in 5 bits"),
        (ack_with("spare:5=ff"), "neither decimal nor hex"),
        (ack_with("packet_id:5=1"), "only spare fields take a fixed value"),
        (ack_with("spare:999999997"), "limit of 256 bytes"),
        (ack_with(*["spare:1"] * 125), "limit of 128"),
        (ack_with("x" * 65 + ":5"), "limit of 64 characters"),
        (ack_with({"name": "a"}), "'a' has no bits"),
        (ack_with({"name": " ", "bits": 5}), "is not a valid field name"),
        (ack_with({"name": "a", "bits": 5, "value": -1}), "does not fit in 5 bits"),
        (ack_with({"name": "a", "bits": 5, "judge": True}), "unknown field `judge`"),
        (ack_with({"name": "a", "bits": 5, "unit": 4}), "only length and a field with size_from"),
        (ack_with({"name": "length", "bits": 5, "unit": 0}), "not 1 to 256 bytes"),
        (ack_with({"name": "a", "bits": 5, "byte_order": "little"}), "is not whole bytes"),
        (ack_with({"name": "packet_id", "bits": 5, "judged": True}), "only spare fields take a fixed value"),
        (ack_with("flag:5", {"name": "packet_id", "bits": 8, "when": "flag"}), "cannot have when"),
        (ack_with("flag:5", {"name": "a", "bits": 8, "when": "flog"}), "did you mean 'flag'"),
        (ack_with("flag:5", {"name": "a", "bits": 8, "when": "source"}), "already has another purpose"),
        (ack_with("flag:5", {"name": "a", "bits": 4, "when": "flag"}), "when = 'flag' is 4 bits"),
        (ack_with("n:5", {"name": "a", "bits": 8, "size_from": "n"}), "both bits and size_from"),
        (ack_with("n:5=1", {"name": "a", "size_from": "n", "value": 256}), "give 'n' the size"),
        (ack_with("n:13", {"name": "a", "size_from": "n"}), "limit of 1024 bytes"),
        (ack_with({"name": "c", "crc": {}}, "spare:5"), "must start on a byte boundary"),
        (ack_with("spare:5", {"name": "c", "bits": 8, "crc": {}}), "as many bits as its CRC's width"),
        (ack_with("spare:5", {"name": "c", "crc": {"width": 12}}), "'c': crc.width: 12 is not"),
        (
            ack_with("spare:5", {"name": "c", "crc": {"over": "payload"}}),
            "must cover all the bytes before it",
        ),
        (
            {"ack": {"fields": ["f:8", {"name": "a", "bits": 8, "when": "f"}, "kind:8"]}},
            "must come before any",
        ),
        (
            {"ack": {"fields": [*ACK_START, {"name": "length", "bits": 5, "unit": 4}], "payload": [1, 3]}},
            "no payload size",
        ),
        ({"kinds": {"ack": [3, 2]}}, "general and ack have the same code"),
        ({"kinds": {"ack": []}}, "1 to 64 codes"),
        ({"ack": {"fields": []}}, "ack.fields: a field named 'kind' is needed"),
        ({"ack": {"fields": ["kind:3", "spare:5"]}}, "ack.fields: 'kind:3' starts at bit 0, but"),
        ({"ack": {"fields": ["spare:24", "kind:8"]}}, "same position and width"),
        ({"ack": {"payloads": [0, 0]}}, "unknown field `payloads`"),
        ({"message": {"payload": [5, 4]}}, "message.payload: [5, 4] is not [smallest, largest]"),
        ({"message": {"payload": [1, 65536]}}, "'length:16' is too narrow for 65536"),
        ({"message": {"length_offset": -2}}, "message.length_offset: the smallest payload would have"),
        ({"command": {"payload": [1, 10**9]}}, "limit of 524,288 bytes"),
        ({"ack": {"crc": {"width": 12}}}, "ack.crc.width: 12 is not 8, 16 or 32"),
        ({"ack": {"crc": {"poly": 0}}}, "ack.crc.poly: 0 is no polynomial"),
        ({"ack": {"crc": {"poly": 0x11021}}}, "ack.crc.poly: 0x11021 does not fit in 16 bits"),
        ({"ack": {"crc": {"width": 8, "poly": 7}}}, "ack.crc.init: 0xffff, the default, does not fit"),
    ],
)
def test_refusals_name_the_key_and_the_cause(table, message):
    with pytest.raises(msgspec.ValidationError, match=re.escape(message)):
        load(table)


def test_a_layout_made_in_code_is_checked_too():
    with pytest.raises(ValueError, match="protocol_id"):
        Layout(protocol_id=256)
