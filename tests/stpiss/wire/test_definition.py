"""The codec's fast path agrees with the Construct definition, for varied layouts."""

from hypothesis import given, seed
from hypothesis import strategies as st

from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.definition import packet_struct
from stptester.stpiss.wire.layout import SHAPE_OF_KIND, Layout
from stptester.stpiss.wire.packet import Kind, Packet
from tests.stpiss.wire.layouts import MESSAGE, ODD, REAL, load, tables, unsigned

START = ["destination:8", "protocol:8", "source:8", "kind:3"]


@st.composite
def varying_layouts(draw):
    """With optional and sized fields, a header CRC, and filler whose names Construct has a use for."""
    order = st.sampled_from([None, "big", "little"])
    fields = [
        *START,
        *("ack_request:1", "outer:2=1", "_:2=3", "items:8=7", "_io:8", "items:8=9"),
        {"name": "packet_id", "bits": 16, "byte_order": draw(order)},
        {"name": "words", "bits": 4, "value": 1, "when": draw(st.sampled_from(["outer", "ack_request"]))},
        {
            "name": "path",
            "size_from": "words",
            "unit": draw(st.integers(1, 3)),
            "value": 6,
            "byte_order": draw(order),
        },
        {"name": "time", "bits": 24, "value": 0x010203, "when": "words"},
        {"name": "length", "bits": 16, "unit": draw(st.sampled_from([1, 2, 4]))},
        {"name": "check", "crc": {}},
    ]
    fields.insert(12, {"name": "spare", "bits": 4, "when": fields[11]["when"]})
    message = {"fields": fields, "crc": draw(st.sampled_from([False, {}, {"over": "payload"}]))}
    return load({"byte_order": draw(st.sampled_from(["big", "little"])), "message": message})


LAYOUTS = st.sampled_from([Layout(), ODD, REAL]) | tables().map(load) | varying_layouts()


@st.composite
def packets(draw):
    """A codec, a packet, and the values of its header's fields."""
    codec, kind = codec_for(draw(LAYOUTS)), draw(st.sampled_from(Kind))
    shape = codec.shape(kind)
    names = "destination", "source", "application", "packet_id"
    values = {name: draw(unsigned(shape.width(name))) for name in names}
    form = draw(st.sampled_from([(), *codec.other_forms(kind)]))
    size, guaranteed = draw(st.sampled_from(shape.sizes[:20])), draw(st.booleans())
    packet = Packet(kind, *values.values(), guaranteed, draw(st.binary(min_size=size, max_size=size)), form)
    return (
        codec,
        packet,
        values | {"kind": codec.codes[kind][0], "ack_request": int(guaranteed), **dict(form)},
    )


@seed(1)
@given(packets())
def test_a_packet_is_built_alike(drawn):
    codec, packet, values = drawn
    definition = packet_struct(codec.layout, SHAPE_OF_KIND[packet.kind])
    assert codec.encode(packet) == definition.build({"header": {"value": values}, "payload": packet.payload})


@seed(1)
@given(packets(), st.dictionaries(st.integers(0, 40), unsigned(8), max_size=8))
def test_a_packet_is_read_alike_however_it_is_damaged_and_cut(drawn, damage):
    codec, packet, _ = drawn
    whole = bytes(damage.get(at, byte) for at, byte in enumerate(codec.encode(packet)))
    for data in (whole[:size] for size in {*range(24), len(whole) - 1, len(whole)}):
        parsed, decoded = codec.parse(data), codec.decode(data).packet
        read = [(field, field.read(data)) for field in codec.header_fields(data)]
        assert parsed.header == [(field, value) for field, value in read if value is not None]
        if decoded is None:
            continue
        shape, values = codec.shape_of(data), {field.name: value for field, value in parsed.header}
        names = (
            "destination",
            "protocol",
            "source",
            "kind",
            "ack_request",
            "application",
            "packet_id",
            "length",
        )
        assert shape.parse_header(data) == tuple(map(values.get, names))
        assert (parsed.payload, parsed.crc) == (
            decoded.payload,
            shape.crc_in(data) if shape.crc_size else None,
        )


def test_the_fields_have_the_layouts_names():
    packet = packet_struct(Layout(), "message").parse(MESSAGE)
    assert (packet.header.value.packet_id, packet.payload, packet.crc) == (1, b"\1\2\3", 0xF5BD)


def test_a_field_may_have_the_name_of_the_one_that_it_depends_on():
    fields = [*START, "time:5=1", {"name": "time", "bits": 8, "value": 9, "when": "time"}]
    codec = codec_for(load({"ack": {"fields": fields, "crc": False}}))
    assert codec.fields(bytes.fromhex("20fc406109"))[-2:] == [("time", 1), ("time", 9)]
