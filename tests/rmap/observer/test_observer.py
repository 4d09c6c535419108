"""Records in, states out."""

import pytest
from msgspec.structs import replace

from stptester.records import FORMAT, Record, Start
from stptester.rmap.observer.observer import Observer
from stptester.rmap.settings import Bench, Characteristics, DeviceSettings, Region
from stptester.rmap.wire.codec import encode_command, encode_reply, sealed
from stptester.rmap.wire.packet import ECHOED_BITS, Command, Operation, Reply, instruction_for
from stptester.rmap.wire.wording import read_packet
from stptester.text import MILLISECOND

START = 0x1000
OLD, NEW = bytes(range(16)), bytes(range(100, 116))


class Link:
    def __init__(self, other_traffic=True, **declared):
        rmap = Characteristics(scratch=Region(START, 256), wrong_key=1, **declared)
        bench = Bench(device=DeviceSettings(other_traffic=other_traffic), rmap=rmap)
        self.observer, self.t, self.id = Observer(Start(FORMAT, bench=bench)), 1000 * MILLISECOND, 0

    def put(self, direction, data, after_ms=1, eep=False):
        self.t += after_ms * MILLISECOND
        return self.observer.observe(Record("log", self.t, dir=direction, bytes=data.hex(), eep=eep))

    def command(self, operation, data=OLD, at=0, after_ms=100, cut=None, fields=None, **bits):
        self.id += 1
        instruction = instruction_for(Operation(operation), **bits)
        command = replace(
            Command(0xFE, instruction, 0, b"", 0x67, self.id, START + at, len(data), data), **fields or {}
        )
        self.sent = self.put("out", encode_command(command)[:cut], after_ms)[0]
        return command

    def reply(self, command, data=b"", status=0, **fields):
        reply = Reply(
            0x67, command.instruction & ECHOED_BITS, status, 0xFE, command.transaction, 0, len(data), data
        )
        return self.put("in", encode_reply(replace(reply, **fields)))

    def read(self, found, **options):
        """Each `read_back` that it gives: the packet, and whether memory was as expected."""
        states = self.reply(self.command("read", found, **options), found)
        return [(each.packet, "as_expected" in each.atoms) for each in states[1:]]


@pytest.fixture
def link():
    link = Link()
    assert link.read(OLD) == []
    return link


def test_a_read_speaks_for_the_write_before_it(link):
    link.reply(link.command("write", NEW))
    assert link.read(NEW) == [(2, True)]
    assert link.read(NEW) == [(4, True)]


def test_a_lost_write_is_told_with_its_address_and_bytes(link):
    link.reply(link.command("write", NEW[:2], at=3))
    _, state = link.reply(link.command("read"), OLD)
    assert (state.packet, state.note) == (
        2,
        "wrote 0x64 0x65 to 0x00001003, but reading it back (packet 3) returned 0x03 0x04",
    )


def test_memory_that_changes_by_itself_is_the_reads_fault(link):
    assert link.read(NEW) == [(2, False)]


def test_a_changed_guard_is_laid_to_the_nearest_command(link):
    link.reply(link.command("write", NEW[:2]))
    link.reply(link.command("write", NEW[10:12], at=10))
    assert link.read(NEW[:2] + OLD[2:10] + NEW[10:13] + OLD[13:]) == [(2, True), (3, False)]


def test_with_no_round_trip_proven_the_read_shares_the_blame():
    link = Link()
    link.reply(link.command("write", NEW))
    assert link.read(OLD) == [(1, False), (2, False)]


@pytest.mark.parametrize(
    ("found", "right"), [(OLD, True), (NEW[:8] + OLD[8:], True), (NEW[:9] + OLD[9:], False)]
)
def test_a_cut_unverified_write_may_store_what_came(link, found, right):
    link.reply(link.command("write", NEW, cut=24), status=5)
    assert link.read(found) == [(2, right)]


def test_a_cut_verified_write_may_store_nothing(link):
    link.reply(link.command("verified-write", NEW, cut=24), status=5)
    assert link.read(NEW[:1] + OLD[1:]) == [(2, False)]


@pytest.mark.parametrize(
    ("found", "right"),
    [(NEW[15:] + OLD[1:], True), (NEW[12:] + OLD[4:], True), (NEW[:1] + OLD[1:], False), (NEW, False)],
)
def test_one_place_has_any_width(link, found, right):
    link.reply(link.command("write", NEW, increment=False))
    assert link.read(found) == [(2, right)]


def test_an_accepted_write_elsewhere_may_be_an_alias(link):
    link.reply(link.command("write", NEW, at=0x10000))
    assert link.read(NEW) == []


def test_a_refused_write_elsewhere_is_none(link):
    link.reply(link.command("write", NEW, at=0x10000), status=10)
    assert link.read(NEW) == [(2, False)]


@pytest.mark.parametrize(("formula", "verdicts"), [("mask", [(2, False)]), (None, [(2, True)])])
def test_an_rmws_result_is_judged_only_by_a_stated_formula(formula, verdicts):
    link = Link(rmw_formula=formula)
    link.read(OLD)
    link.reply(link.command("rmw", b"\xff\xff\x0f\x0f"), OLD[:2])
    assert link.read(b"\xff\xff" + OLD[2:]) == verdicts


@pytest.mark.parametrize("found", [OLD, NEW])
def test_overlapping_commands_have_no_order(found):
    link = Link(depth=2)
    link.read(OLD)
    write, read = link.command("write", NEW), link.command("read", after_ms=1)
    assert {"behind", "reply_due"} <= set(link.sent.atoms)
    assert len(link.reply(read, found) + link.reply(write)) == 2


def test_beyond_the_depth_no_reply_is_due(link):
    link.command("read")
    link.command("read", after_ms=1)
    assert "overlapping" in link.sent.atoms
    assert "reply_due" not in link.sent.atoms


def test_an_initiator_may_use_one_id_for_all(link):
    link.command("write", reply=False, fields={"transaction": 0})
    (state, *_) = link.reply(link.command("read", fields={"transaction": 0}), OLD)
    assert (state.packet, "wrong_echo" in state.atoms) == (3, False)


@pytest.mark.parametrize(
    ("fields", "atom", "note"),
    [
        ({"transaction": 9}, "wrong_echo", "transaction id is 0x09, expected 0x02"),
        ({"reserved": 1}, "malformed", "reserved byte not 0; the bytes are 67 01 0c"),
        ({"length": 17}, "wrong_length", "the length field is 17, expected 16"),
        ({"protocol": 2}, "wrong_protocol", "another protocol id"),
        ({"status": 3}, "status_3", "expected status 0 (success)"),
    ],
)
def test_a_wrong_reply_stays_on_its_commands_branch(link, fields, atom, note):
    state = link.reply(link.command("read"), OLD, **fields)[0]
    assert (state.packet, atom in state.atoms, note in state.note) == (2, True, True)


def test_a_refusal_in_the_layout_of_a_writes_reply_is_told_so(link):
    link.command("read", fields={"key": 1})
    (state,) = link.put("in", sealed(encode_reply(Reply(0x67, 0x0C, 3, 0xFE, 2))[:7]))
    assert ("wrong_layout" in state.atoms, "has a write reply's layout" in state.note) == (True, True)


@pytest.mark.parametrize(
    ("ending", "eep", "atom"),
    [
        (sealed(OLD[:4]), False, "excused_short"),
        (OLD[:4], True, "excused_short"),
        (OLD[:4], False, "malformed"),
    ],
)
def test_a_read_outside_scratch_may_break_off_with_a_crc_or_an_eep(link, ending, eep, atom):
    link.command("read", at=0x10000)
    header = encode_reply(Reply(0x67, 0x0C, 0, 0xFE, 2, 0, 16))[:-1]
    (state,) = link.put("in", header + ending, eep=eep)
    assert {"excused_short", "malformed"} & set(state.atoms) == {atom}


def test_a_reply_that_runs_into_the_next_is_told_so(link):
    link.command("read", fields={"key": 1})
    refusal = encode_reply(Reply(0x67, 0x0C, 3, 0xFE, 2))[:-1]
    link.command("write")
    state, next_one = link.put("in", refusal + encode_reply(Reply(0x67, 0x2C, 0, 0xFE, 3)))
    assert (state.packet, next_one.packet, "swallowed" in next_one.atoms) == (2, 3, True)
    assert "runs into the next reply; the bytes are 67 01 0c 03" in state.note


CCSDS = b"\x67\x02" + bytes(4) + b"\x02" + bytes(8)
ITS_OWN_COMMAND = sealed(bytes.fromhex("67014c00fe0002000000000000 0004"))


@pytest.mark.parametrize("data", [CCSDS, ITS_OWN_COMMAND, bytes(12)])
@pytest.mark.parametrize(("allowed", "atom"), [(True, "other_traffic"), (False, "unexpected")])
def test_other_traffic_answers_nothing(data, allowed, atom):
    link = Link(other_traffic=allowed)
    link.read(OLD)
    link.command("read")
    assert atom in link.put("in", data)[0].atoms


def test_junk_while_silence_is_owed_is_that_commands():
    link = Link(other_traffic=False)
    link.command("write", reply=False)
    assert "background" in link.put("in", b"")[0].atoms
    (state,) = link.put("in", bytes(12))
    assert (state.packet, "junk" in state.atoms) == (1, True)


def test_the_two_good_commands_after_a_fault_name_it(link):
    link.reply(link.command("write", fields={"key": 1}), status=3)
    notes = []
    for _ in range(3):
        link.reply(link.command("write"))
        notes.append(link.sent.note[:45])
    assert notes == ["sent after the faulty packet 2 (write of 16 b"] * 2 + [""]


def test_a_path_that_looks_like_a_header_by_chance_is_still_the_path(link):
    link.put("out", bytes.fromhex("fe016b000000ac0000c1000201004616676e4d0040001040000002defe0117"))
    state, *_ = link.put("in", bytes.fromhex("ac0000c100020100461667012b00fe6e4de2"))
    assert "status_0" in state.atoms
    assert {"malformed", "wrong_echo"}.isdisjoint(state.atoms)


TELEMETRY = bytes.fromhex("21f2665210b12a000110a80009fd000000d20af3019a01257c48")


def test_telemetry_that_holds_a_right_header_by_chance_answers_no_cut_header(link):
    link.command("read", cut=9)
    assert "other_traffic" in link.put("in", TELEMETRY)[0].atoms
    assert not read_packet(TELEMETRY, False).is_reply


def test_nor_does_it_answer_a_command_whose_id_it_holds_by_chance(link):
    link.command("read", fields={"transaction": int.from_bytes(TELEMETRY[12:14])})
    assert "other_traffic" in link.put("in", TELEMETRY)[0].atoms


def test_nor_one_with_a_reply_path_that_it_lacks(link):
    link.command("read", fields={"reply_address": b"\0\0\1\2", "instruction": 0x4D})
    assert "other_traffic" in link.put("in", b"\x21\xf2\x67\x01" + bytes(range(9)))[0].atoms


def test_an_answer_to_a_cut_header_is_seen_behind_path_addresses(link):
    link.command("read", cut=9)
    reply = encode_reply(Reply(0, 0x0C, 5, 0xFE, 0))
    assert {"answer", "short_header"} <= set(link.put("in", b"\1\2" + reply)[0].atoms)
