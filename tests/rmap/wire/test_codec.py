import pytest
from hypothesis import given
from hypothesis import strategies as st

from stptester.rmap.settings import Bench
from stptester.rmap.simulator.build import build_target
from stptester.rmap.wire.codec import Fault, crc, decode_command, decode_reply, encode_command, encode_reply
from stptester.rmap.wire.packet import Command, Operation, instruction_for, operation_of
from tests.rmap.patterns import ANNEX_A, RMW

WRITE, READ = ANNEX_A[0][1], ANNEX_A[1][1]


@pytest.mark.parametrize(
    ("data", "value"), [(b"", 0), (b"\x01", 0x91), (bytes(range(1, 9)), 0xB0), (b"123456789", 0x20)]
)
def test_the_crc(data, value):
    assert crc(data) == value


@pytest.mark.parametrize("pattern", [*ANNEX_A, RMW])
def test_the_patterns_decode_and_encode_byte_for_byte(pattern):
    _, command, reply_path, reply = pattern
    decoded, answer = decode_command(command), decode_reply(reply)
    assert (decoded.faults, answer.faults) == ((), ())
    assert (encode_command(decoded.command), encode_reply(answer.reply)) == (command, reply)
    assert decoded.command.reply_path == reply_path


def test_a_pattern_is_built_from_its_fields():
    assert encode_command(Command(0xFE, 0x4C, 0, b"", 0x67, 1, 0xA000_0000, 16)) == READ


def test_the_reference_target_answers_the_patterns_in_order():
    target = build_target(Bench(), "ordinary", None, "link").firmware
    for _, command, reply_path, reply in [*ANNEX_A, RMW]:
        assert [each.data for each in target.receive(command, False)] == [reply_path + reply]


def test_each_command_code():
    names = {code: operation_of(code) for code in range(0x40, 0x80, 4)}
    assert [code for code in names if names[code] is None] == [0x40, 0x44, 0x50, 0x54, 0x58]
    assert [names[code] for code in (0x48, 0x5C, 0x60, 0x7C)] == ["read", "rmw", "write", "verified-write"]


@pytest.mark.parametrize(
    ("data", "eep", "faults"),
    [
        (b"\xfe\x02" + WRITE[2:], False, [Fault.PROTOCOL]),
        (READ[:-1], False, [Fault.SHORT_HEADER]),
        (READ[:-1] + b"\0", True, [Fault.HEADER_CRC]),
        (READ, True, [Fault.HEADER_EEP]),
        (READ + b"\0", False, [Fault.TOO_MUCH]),
        (WRITE[:16], False, [Fault.EARLY_EOP]),
        (WRITE[:-1], False, [Fault.EARLY_EOP]),
        (WRITE[:-1], True, [Fault.EEP]),
        (WRITE, True, [Fault.EEP]),
        (WRITE[:-1] + b"\0\0", False, [Fault.DATA_CRC, Fault.TOO_MUCH]),
    ],
)
def test_faults_of_a_command(data, eep, faults):
    assert list(decode_command(data, eep).faults) == faults


@pytest.mark.parametrize(
    ("field", "path"),
    [("", ""), ("00000102", "0102"), ("00010002", "010002"), ("00000000", "00"), ("01000000", "01000000")],
)
def test_the_reply_path(field, path):
    assert Command(0xFE, 0x4C, 0, bytes.fromhex(field), 0x67, 1, 0, 0).reply_path.hex() == path


@given(st.binary(max_size=40), st.integers(0, 3), st.integers(0, 2**40 - 1), st.integers(0, 0xFFFF))
def test_any_write_comes_back(data, words, address, transaction):
    instruction = instruction_for(Operation.WRITE) | words
    command = Command(0x40, instruction, 7, b"\x05" * 4 * words, 0x20, transaction, address, len(data), data)
    assert decode_command(encode_command(command))[:2] == (command, ())
