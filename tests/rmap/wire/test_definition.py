"""The codec's fast path agrees with the Construct definition."""

import pytest
from construct import StreamError
from hypothesis import given, seed
from hypothesis import strategies as st
from msgspec.structs import asdict, replace

from stptester.rmap.wire.codec import decode_reply, encode_command, encode_reply, read_header
from stptester.rmap.wire.definition import COMMAND_STRUCT, REPLY_STRUCT
from stptester.rmap.wire.packet import MAX_LENGTH, Command, Reply
from tests.rmap.patterns import ANNEX_A, RMW


def bits(width):
    return st.integers(0, 2**width - 1)


def parsed_by(definition, packet_type, data):
    try:
        packet = definition.parse(data)
    except StreamError:
        return None
    values = {key: value for key, value in packet.header.value.items() if key != "_io" and value is not None}
    return packet_type(**values, data=packet.data or b"")


def built_by(definition, packet):
    return definition.build(
        {"header": {"value": asdict(packet)}, "data": packet.data if packet.carries_data else b""}
    )


@seed(1)
@given(st.integers(0, 40).flatmap(lambda size: st.binary(min_size=size, max_size=size)))
def test_any_bytes_are_read_alike(data):
    reply = decode_reply(data)
    assert read_header(data) == parsed_by(COMMAND_STRUCT, Command, data)
    assert (reply and reply.reply) == parsed_by(REPLY_STRUCT, Reply, data)


@seed(1)
@given(
    st.builds(
        Command,
        bits(8),
        bits(8),
        bits(8),
        st.binary(min_size=12, max_size=12),
        bits(8),
        bits(16),
        bits(40),
        bits(24),
        st.binary(),
        bits(8),
    ),
    st.booleans(),
)
def test_any_command_is_built_alike(command, right_length):
    command = replace(
        command,
        reply_address=command.reply_address[: 4 * (command.instruction & 3)],
        length=len(command.data) if right_length else command.length,
    )
    data = encode_command(command)
    assert data == built_by(COMMAND_STRUCT, command)
    assert read_header(data) == parsed_by(COMMAND_STRUCT, Command, data)


@seed(1)
@given(st.builds(Reply, *[bits(8)] * 4, bits(16), bits(8), bits(24), st.binary(), bits(8)))
def test_any_reply_is_built_alike(reply):
    assert encode_reply(reply) == built_by(REPLY_STRUCT, reply)


@pytest.mark.parametrize("pattern", [*ANNEX_A, RMW])
def test_the_definition_gives_the_patterns(pattern):
    _, command, _, reply = pattern
    assert built_by(COMMAND_STRUCT, parsed_by(COMMAND_STRUCT, Command, command)) == command
    assert built_by(REPLY_STRUCT, parsed_by(REPLY_STRUCT, Reply, reply)) == reply


def test_too_great_a_length_does_not_change_the_address():
    with pytest.raises(ValueError, match="does not fit"):
        encode_command(Command(0xFE, 0x4C, 0, b"", 0x67, 1, 0xA000_0000, MAX_LENGTH + 1))
