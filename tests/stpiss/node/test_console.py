from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stptester.station.lines import MAX_LINE_BYTES, LineSplitter
from stptester.stpiss.node.console import (
    Control,
    Reply,
    SendCode,
    SetTimer,
    format_line,
    parse_device_line,
    parse_tester_line,
)
from stptester.stpiss.node.primitives import CodeIndication, Indication, Outcome, Request, StatusIndication
from stptester.stpiss.node.semantics import DATA_KINDS
from stptester.stpiss.wire.layout import MAX_PAYLOAD_BYTES
from stptester.stpiss.wire.packet import Kind

TESTER_LINES = {
    "send 7 general g 32 1 010203": Request(7, Kind.GENERAL, True, 32, 1, b"\1\2\3"),
    "send 0 command ng 64 255 beef": Request(0, Kind.COMMAND, False, 64, 255, b"\xbe\xef"),
    "send 1 urgent g 32 1 -": Request(1, Kind.URGENT, True, 32, 1, b""),
    "code 0": SendCode(0),
    "code 255": SendCode(255),
    "set resend 40": SetTimer("resend", 40),
    "set lifetime_command 1": SetTimer("lifetime_command", 1),
    "set lifetime_urgent 220": SetTimer("lifetime_urgent", 220),
    "set lifetime_general 60000": SetTimer("lifetime_general", 60000),
    "hold": Control.HOLD,
    "release": Control.RELEASE,
    "flush": Control.FLUSH,
    "reset": Control.RESET,
}
DEVICE_LINES = {
    "ok": Reply("ok"),
    "full": Reply("full"),
    "unsupported": Reply("unsupported"),
    "error": Reply("error"),
    "error no such timer": Reply("error", "no such timer"),
    "ind command ok 1 beef": Indication(Kind.COMMAND, False, 1, b"\xbe\xef"),
    "ind urgent faulty 0 -": Indication(Kind.URGENT, True, 0, b""),
    "ind general ok 255 00": Indication(Kind.GENERAL, False, 255, b"\0"),
    "status 3 sent": StatusIndication(3, Outcome.SENT),
    "status 4 acked": StatusIndication(4, Outcome.ACKED),
    "status 5 expired": StatusIndication(5, Outcome.EXPIRED),
    "code 130": CodeIndication(130),
}

numbers = st.integers(0, 2**32)
kinds = st.sampled_from(DATA_KINDS)


@pytest.mark.parametrize(("text", "line"), TESTER_LINES.items())
def test_a_testers_line_reads_and_writes(text, line):
    assert parse_tester_line(text) == line
    assert format_line(line) == text


@pytest.mark.parametrize(("text", "line"), DEVICE_LINES.items())
def test_a_devices_line_reads_and_writes(text, line):
    assert parse_device_line(text) == line
    assert format_line(line) == text


@given(st.builds(Request, numbers, kinds, st.booleans(), numbers, numbers, st.binary()))
def test_any_request_survives_the_console(asked):
    assert parse_tester_line(format_line(asked)) == asked


@given(st.builds(Indication, kinds, st.booleans(), numbers, st.binary(), st.just(False)))
def test_any_indication_survives_the_console(indication):
    assert parse_device_line(format_line(indication)) == indication


def test_hex_of_either_case_leading_zeros_and_extra_spaces_are_read():
    assert parse_device_line(" ind  command\tok 001 BeEF ") == DEVICE_LINES["ind command ok 1 beef"]
    assert (
        parse_tester_line("send 00 command ng  64 255 BEEF ") == TESTER_LINES["send 0 command ng 64 255 beef"]
    )


@pytest.mark.parametrize(
    "text",
    [
        *("", "ok", "hold on", "send", "send 1 general g 32 1", "send 1 general g 32 1 00 00"),
        *("send 1 ack g 32 1 00", "send 1 general yes 32 1 00", "send -1 general g 32 1 00"),
        *("send 1 general g 0x20 1 00", "send 1 general g 32 1 abc", "send 1 general g 32 1 xy"),
        *("code 256", "code ٣", "code 1_0", "set ack_within 5", "set resend 1.5", "set resend 40ms"),
    ],
)
def test_a_malformed_request_is_not_understood(text):
    assert parse_tester_line(text) is None


@pytest.mark.parametrize(
    "text",
    [
        *("", "[boot] ready", "okay", "ok then", "errors: 0", "hold", "status: nominal", "status 1 lost"),
        *("status x acked", "ind ack ok 1 00", "ind general fine 1 00", "ind general ok 1 0", "code"),
        pytest.param("status " + "9" * 5000 + " sent", id="a huge tag"),
        "code 404",
    ],
)
def test_any_other_line_of_the_device_is_ignored(text):
    assert parse_device_line(text) is None


@given(st.lists(st.sampled_from([*" ".join([*TESTER_LINES, *DEVICE_LINES]).split(), "\0", "²"]), max_size=7))
def test_what_is_read_from_any_words_is_read_again_once_written(words):
    for parse in (parse_tester_line, parse_device_line):
        line = parse(" ".join(words))
        assert line is None or parse(format_line(line)) == line


@given(st.lists(st.integers(0, 30), max_size=6))
def test_lines_end_with_lf_or_crlf_however_the_bytes_are_cut(cuts):
    data, splitter = b"ok\r\nstatus 1 sent\n\r\nfull\nunfin", LineSplitter()
    pieces = [data[start:end] for start, end in pairwise([0, *sorted(cuts), len(data)])]
    assert [line for piece in pieces for line in splitter.feed(piece)] == ["ok", "status 1 sent", "", "full"]


def test_bytes_that_are_not_ascii_are_spelt_out():
    assert list(LineSplitter().feed(b"\xff\xfeok\n")) == [r"\xff\xfeok"]


@pytest.mark.parametrize("pieces", [1, 3])
def test_an_endless_line_is_cut_and_the_next_is_whole(pieces):
    splitter = LineSplitter()
    for _ in range(pieces):
        assert list(splitter.feed(b"x" * (MAX_LINE_BYTES + 1))) == []
    assert list(splitter.feed(b"ok\nfull\n")) == ["x" * MAX_LINE_BYTES, "full"]


def test_the_largest_payload_of_any_layout_fits_in_a_line():
    indication = Indication(Kind.GENERAL, False, 1, bytes(MAX_PAYLOAD_BYTES))
    (line,) = LineSplitter().feed(format_line(indication).encode() + b"\r\n")
    assert (parse_device_line(line) == indication) is True
