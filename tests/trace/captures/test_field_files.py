"""Files as they arrive from the field: cut, shortened, disturbed, coarsely stamped, or one for each port."""

import gzip
import re
import struct
from pathlib import Path

import pytest

from tests.judge.test_field_cases import FIELD, RMAP, data, read
from tests.trace.captures.samples import interface, judged, log, packet, pcap, section

PASS, FAIL, BAD_INPUT, INCONCLUSIVE = 0, 1, 2, 4


@pytest.mark.parametrize(
    ("name", "verdict", "words"),
    [
        ("columns-b0-to-b16.csv", "pass", ""),
        ("spreadsheet-dropped-zeros.csv", "pass", ""),
        ("a-data-column-for-each-direction.csv", "pass", ""),
        ("time-in-brackets.log", "pass", ""),
        ("colon-before-fraction.log", "pass", ""),
        ("export-keeps-24-bytes.csv", "inconclusive", "line 4: only 24 of the packet's 49 bytes"),
        ("disconnect-row.csv", "inconclusive", "line 5: the recording reports 'disconnect'"),
        ("end-marker-none.csv", "inconclusive", "line 5: the packet has no end marker"),
        ("logger-stopped-in-reply.log", "inconclusive", "half written"),
        ("pcap-in-whole-seconds.pcap", "inconclusive", "resolution is 1 s"),
        ("recorder-commands.rec", "inconclusive", ""),
    ],
)
def test_each_gets_its_verdict(cli, name, verdict, words):
    result = judged(cli, (FIELD / name).read_bytes(), RMAP)
    assert (result.verdict, words in result.reason) == (verdict, True)


def exchanges(*ms, delay_ms=0.4):
    return [row for id, at in enumerate(ms) for row in (read(at, id), data(at + delay_ms, id))]


def as_pcap(rows):
    return pcap(*((*divmod(round(ms * 1000) + 10**6, 10**6), bytes_) for ms, _, bytes_ in rows))


def as_recording(rows, port, end="14-03-2024 10:21:00.000\n"):
    records = (f"14-03-2024 10:20:{ms / 1000:06.3f}\nP\n{bytes_.hex(' ')}\nEOP\n\n" for ms, _, bytes_ in rows)
    return f"14-03-2024 10:20:00.000\n{port}\n\n{''.join(records)}{end}".encode()


def without_directions(rows):
    return re.sub(b" (out|in) ", b" ", log(*rows))


def towards(way, rows):
    return [row for row in rows if row[1] == way]


def exit_code(cli, *files, options=()):
    for number, content in enumerate(files):
        Path(f"port{number}").write_bytes(content)
    names = [f"port{number}" for number in range(len(files))]
    return cli("import", *names, "--protocol", "rmap", "--out", "t.jsonl", *options).code or (
        cli("replay", "t.jsonl").code
    )


GOOD = exchanges(0, 103, 211, 307, 419)
ONE_UNANSWERED = GOOD[:3] + GOOD[4:]


@pytest.mark.parametrize(("lost", "verdict"), [(3, "inconclusive"), (5, "fail")])
@pytest.mark.parametrize(
    ("header", "usual", "event"),
    [
        ("", "{t} {way} {hex}", "{t} DISCONNECT"),
        ("", "{t} {way} {hex}", "{t} in *** parity error ***"),
        ("", "{t} {way} {hex}", "{t} in 67 01 0c ..."),
        ("", "{t} {way} {hex} EOP", "{t} in 67 01 0c"),
        ("Time,Dir,Data", "{t},{way},{hex}", "{t},Link down"),
        ("Time,Dir,Data", "{t},{way},{hex}", "{t},,Escape error"),
        ("Time,Dir,Data,Error", "{t},{way},{hex},None", "{t},in,67 01 0d,Parity"),
        ("Time,Dir,Data,ParityError", "{t},{way},{hex},0", "{t},in,67 01 0d,1"),
        ("Time,Dir,Data,Error", "{t},{way},{hex},0", "{t},in,67 01 0d,1"),
        ("Time,Dir,Data,Flags", "{t},{way},{hex},errdisc=0", "{t},in,67 01 0d,errdisc=0 errpar=1"),
        ("Time,Dir,Data,End", "{t},{way},{hex},EOP", "{t},in,67 01 0c,Disconnect"),
        ("Time,Dir,Data,EOP", "{t},{way},{hex},1", "{t},in,67 01 0c,0"),
        ("Time,Type,TX,RX", "{t},Packet,{tx},{rx}", "{t},Credit error"),
        ("Time,Dir,Bytes,Data", "{t},{way},{size},{hex}", "{t},in,17,67 01 0c"),
        ("Time,Dir,Size (bytes),Data", "{t},{way},{size},{hex}", "{t},in,17,"),
    ],
)
def test_a_link_error_spoils_only_its_own_exchange(cli, header, usual, event, lost, verdict):
    lines = [header]
    for place, (ms, way, bytes_) in enumerate(GOOD):
        cells = {"tx": "", "rx": "", "tx" if way == "out" else "rx": bytes_.hex(), "size": len(bytes_)}
        if place == 3 or place != lost:
            form = event if place == 3 else usual
            lines.append(form.format(t=f"{ms / 1000:.6f}", way=way, hex=bytes_.hex(" "), **cells))
    assert judged(cli, "\n".join([*lines, ""]).encode(), RMAP).verdict == verdict


def as_pcapng(rows):
    return (
        section() + interface() + b"".join(packet(round(ms * 1000) + 10**6, bytes_) for ms, _, bytes_ in rows)
    )


@pytest.mark.parametrize(("rows", "code"), [(GOOD, INCONCLUSIVE), (ONE_UNANSWERED, FAIL)])
@pytest.mark.parametrize(
    "cut",
    [
        lambda rows: as_pcap(rows)[:-3],
        lambda rows: as_pcap(rows)[:-20],
        lambda rows: as_pcap(rows) + bytes(100),
        lambda rows: as_pcapng(rows)[:-9],
        lambda rows: gzip.compress(as_pcap(rows))[:-12],
        lambda rows: log(*rows)[:-3],
        lambda rows: log(*rows)[:-4],
        lambda rows: log(*rows)[:-42],
        lambda rows: log(*rows)[:-5] + bytes(100),
        lambda rows: as_recording(rows, 1, "")[:-11],
        lambda rows: as_recording(rows, 1, ""),
    ],
)
def test_what_is_whole_in_a_cut_file_is_judged(cli, cut, rows, code):
    assert exit_code(cli, cut(rows)) == code


def test_a_row_of_totals_is_no_shortened_packet(cli):
    rows = "".join(f",{ms:.3f},{way},{len(bytes_)},{bytes_.hex()}\n" for ms, way, bytes_ in GOOD)
    assert exit_code(cli, f"No,Time (ms),Dir,Length,Data\n{rows}Total,2082,,165,\n".encode()) == PASS


def test_a_whole_last_line_needs_no_newline(cli):
    assert exit_code(cli, log(*GOOD).rstrip()) == PASS


@pytest.mark.parametrize(("rows", "code"), [(GOOD, INCONCLUSIVE), (ONE_UNANSWERED, FAIL)])
def test_a_snapshot_length_spoils_only_the_shortened_frames(cli, rows, code):
    shortened = struct.pack("<4I", 2, 400, 8, 17) + data(0, 9)[2][:8]
    assert exit_code(cli, as_pcap([*rows, read(1000, 9)]) + shortened) == code


@pytest.mark.parametrize("form", [as_pcap, as_pcapng, without_directions, lambda rows: log(*rows)])
@pytest.mark.parametrize(
    ("commands", "replies", "code"),
    [
        (GOOD, GOOD, PASS),
        (GOOD, ONE_UNANSWERED, FAIL),
        (GOOD, GOOD[4:], INCONCLUSIVE),
        (GOOD[4:], GOOD, INCONCLUSIVE),
        (GOOD, GOOD[:6], INCONCLUSIVE),
        (GOOD[:6], GOOD, INCONCLUSIVE),
        (exchanges(0, 5, 103), exchanges(0, 5, 103)[2:], INCONCLUSIVE),
        (GOOD, exchanges(0, 103, 211, 307, 419, delay_ms=-0.02), PASS),
    ],
)
def test_each_direction_in_a_file_of_its_own(cli, form, commands, replies, code):
    assert exit_code(cli, form(towards("in", replies)), form(towards("out", commands))) == code


def test_two_pcaps_are_one_capture(cli):
    files = ((FIELD / f"two-pcaps-{name}.pcap").read_bytes() for name in ("commands", "replies"))
    assert exit_code(cli, *files) == PASS


@pytest.mark.parametrize(("rest", "code"), [(GOOD[3:], PASS), (GOOD[6:], INCONCLUSIVE)])
def test_files_that_follow_each_other(cli, rest, code):
    assert exit_code(cli, as_pcap(GOOD[:3]), as_pcap(rest)) == code


@pytest.mark.parametrize(("replies", "code"), [(GOOD, PASS), (GOOD[:6], FAIL)])
def test_a_recorders_file_says_how_long_it_listened(cli, replies, code):
    files = as_recording(towards("out", GOOD), 1), as_recording(towards("in", replies), 2)
    assert exit_code(cli, *files) == code


def test_a_recorders_error_is_a_disturbance(cli):
    error = "14-03-2024 10:20:00.420\nE\nDisconnect\n\n14-03-2024 10:21:00.000"
    files = as_recording(towards("out", GOOD), 1), as_recording(towards("in", GOOD[:-1]), 2, error)
    assert exit_code(cli, *files, options=("--to-device", "1")) == INCONCLUSIVE


def test_an_error_names_its_file(cli):
    Path("a").write_bytes(log(*GOOD))
    Path("b").write_bytes(as_recording(GOOD, 1).replace(b"\nP\n", b"\nQ\n"))
    assert "b:5: 'q' is neither P" in cli("import", "a", "b", "--out", "t.jsonl").err
    assert "named twice" in cli("import", "a", "./a", "--out", "t.jsonl").err


@pytest.mark.parametrize(("tick_ms", "digits"), [(15.625, 3), (15.625, 0), (15.6001, 3), (100, 3)])
def test_a_clocks_step_is_found_in_its_times(cli, tick_ms, digits):
    rows = [*exchanges(*(217.3 * n for n in range(30)), delay_ms=3), read(9000, 99), data(9019, 99)]
    stamped = [(round(ms // tick_ms * tick_ms, digits), way, bytes_) for ms, way, bytes_ in rows]
    stamped[-1] = (stamped[-2][0] + round(31.25 if tick_ms < 20 else 100, digits), *stamped[-1][1:])
    assert judged(cli, as_pcap(stamped), RMAP).verdict == "inconclusive"


def test_round_times_alone_do_not_excuse_a_late_reply(cli):
    assert judged(cli, as_pcap(exchanges(0, 1000, 2000, delay_ms=50)), RMAP).verdict == "fail"


def test_a_short_read_outside_scratch_gets_a_note(cli):
    done = cli("replay", judged(cli, (FIELD / "reads-return-a-quarter.log").read_bytes(), RMAP).trace)
    assert done.code == PASS
    assert re.search("(?m)^NOTE .*fewer bytes", done.out)


def test_a_reply_that_ends_after_its_header_fails(cli):
    assert judged(cli, (FIELD / "replies-end-after-header.log").read_bytes(), RMAP).failed == {"reply-format"}
