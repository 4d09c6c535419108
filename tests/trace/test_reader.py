import gzip
import json
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stptester.errors import InputError
from stptester.records import Check, Measured, Record, ScenarioHeader, Start
from stptester.stpiss.settings import Bench
from stptester.trace.reader import chunks as reader_file
from stptester.trace.reader import scan as reader_scan
from stptester.trace.reader.traces import find_traces, read_trace
from stptester.trace.recorder import Recorder
from stptester.trace.trace import Trace

START = '{"event": "start", "format": 1}'
END = '{"event": "end", "t": 90}'
OURS = Start(1, ScenarioHeader("a/b", checks=(Check("ack", "says", "true"),)), Bench(), observable=("link",))


def state(t, *atoms, **keys):
    return json.dumps({"event": "state", "t": t, "atoms": atoms, **keys})


FIRST, SECOND = state(10, "p", packet=1), state(20, "q")
ROWS = [(10, 1, {"p"}), (20, -1, {"q"})]


@pytest.fixture(params=[1, 120, 1 << 17], ids=["line by line", "small chunks", "one chunk"])
def read(request, tmp_path, monkeypatch):
    """Chunk sizes decide which lines are taken in bulk, and must decide nothing else."""
    monkeypatch.setattr(reader_file, "CHUNK_BYTES", request.param)

    def read(*lines, data=None, name="t.jsonl"):
        (tmp_path / name).write_bytes("".join(f"{line}\n" for line in lines).encode() if lines else data)
        return read_trace(tmp_path / name)

    return read


def rows_of(trace):
    table = trace.table
    rows = list(zip(table.times, table.packets, (table.label_sets[i] for i in table.label_ids), strict=True))
    states = [record for record in trace.records() if record.event == "state"]
    assert [(s.t, -1 if s.packet is None else s.packet, set(s.atoms)) for s in states] == rows
    assert trace.states(range(len(rows))[::-1]) == states[::-1]
    return rows


def summary(trace):
    return rows_of(trace), trace.table.end_ns, trace.table.cut, trace.damage


def test_three_kinds_of_record_are_enough(read):
    trace = read(START, FIRST, SECOND, END)
    assert summary(trace) == (ROWS, 90, False, [])
    assert trace.start == Start(1)
    assert trace.flaws() == []


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{START}\r\n{FIRST}\r\n{SECOND}\r\n{END}\r\n",
        f"\ufeff\n \n{START}\n\n{FIRST}\n\t\r\n  {SECOND}  \n{END}\n\n",
        f"{START}\n{FIRST}\n{SECOND}\n{END}",
        f"{START.replace('start', 'Start')}\n{FIRST}\n{SECOND.replace('state', 'STATE')}\n{END}",
        f"{START}\n{FIRST}\n{state(20.0, 'q', 'q', packet=None)}\n{END}",
    ],
)
def test_a_loosely_saved_trace_reads_as_a_clean_one(read, text):
    assert summary(read(data=text.encode())) == (ROWS, 90, False, [])


def test_other_keys_and_other_events_carry_no_state(read):
    trace = read(
        '{"event": "start", "format": 1, "bench": "tb_top", "clock": 100, "scenario": "smoke"}',
        '{"event": "log", "atoms": ["p"], "packet": "x"}',
        state(10, "p", packet=1, dir=7, line=12, bytes="40", code="x", note={}, link=1, more=[{}]),
        '{"event": "tick", "t": 1000}',
        '{"event": "tick", "t": "noon", "atoms": 3}',
        '{"event": "tick", "t": -1}',
        SECOND,
        '{"event": "end", "t": 90, "atoms": 0, "packet": "all"}',
        '{"event": "summary", "t": 95}',
    )
    assert summary(trace) == (ROWS, 90, False, [])
    assert trace.states([0]) == [Record("state", 10, 1, ("p",), bytes="40")]
    assert [record.t for record in trace.records()] == [0, 10, 1000, 1000, 1000, 20, 90]


def test_another_key_may_be_in_another_encoding(read):
    text = f'{START}\n{FIRST}\n{{"gr\xf6\xdfe": "\xb5", "dir": 1, {SECOND[1:]}\n{END}\n'
    assert summary(read(data=text.encode("latin-1"))) == (ROWS, 90, False, [])


def test_atoms_keep_their_case_and_lose_their_order(read):
    trace = read(START, state(1, "a", "B"), state(2, "B", "a"), state(3, "a", "b"), END)
    assert trace.table.label_sets == [{"a", "B"}, {"a", "b"}]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"event": "sta', "not JSON"),
        (state(11) + state(12), "not JSON"),
        ('{"event": "state", "t": 11, "x": ' + "[" * 5000, "not JSON"),
        ("[1]", "not a JSON object"),
        ('{"t": 11}', "needs an 'event'"),
        ('{"event": "state", "atoms": []}', "'t' is missing"),
        *((state(t), "'t' must be whole") for t in (-1, 11.5, "11", None, True, 1 << 63, 1e300)),
        (state(9), "time runs backwards"),
        *((state(11, packet=p), "'packet' must be") for p in (-1, "1", 1.5, 1 << 63)),
        *((state(11, atoms=a), "'atoms' must be") for a in ("p", [1], None, [["p"]])),
        (START, "second start"),
        ('{"event": "end"}', "'t' is missing"),
        ('{"event": "end", "t": 9}', "time runs backwards"),
    ],
    ids=lambda value: value[:50],
)
def test_a_damaged_line_is_named_and_reading_goes_on(read, line, cause):
    trace = read(START, "", FIRST, line, SECOND, END)
    *rest, [(number, said)] = summary(trace)
    assert (rest, number) == ([ROWS, 90, False], 4)
    assert cause in said


@pytest.mark.parametrize("line", [state(95), END, '{"event": "error", "t": 95}', '{"eve'])
def test_what_follows_the_end_is_damage(read, line):
    *rest, [(number, _)] = summary(read(START, FIRST, SECOND, END, line))
    assert (rest, number) == ([ROWS, 90, False], 5)


@pytest.mark.parametrize("tail", [b"", b'{"event": "state", "t": 99', b'{"e\n\n', b'{"n": "\xc3', b"\0" * 99])
def test_a_cut_trace_ends_at_its_last_whole_record(read, tail):
    whole = f'{START}\n{FIRST}\n{SECOND}\n{{"event": "log", "t": 30}}\n'
    assert summary(read(data=whole.encode() + tail)) == (ROWS, 30, True, [])


def test_a_finished_last_line_that_is_not_json_is_damage(read):
    assert [line for line, _ in read(START, FIRST, '{"event": "end", "t": 90,}').damage] == [3]


def test_a_start_alone_is_a_cut_trace(read):
    assert summary(read(START)) == ([], 0, True, [])


def test_a_truncated_gz_keeps_every_whole_record(read):
    packed = gzip.compress("\n".join([START, *(state(t**3, "p") for t in range(60)), ""]).encode())
    for size in range(len(packed) // 2, len(packed), 23):
        whole_lines = zlib.decompressobj(31).decompress(packed[:size]).count(b"}")
        rows, _, cut, damage = summary(read(data=packed[:size], name="t.jsonl.gz"))
        assert (len(rows), cut, damage) == (whole_lines - 1, True, [])


def test_a_gz_that_breaks_off_in_garbage_can_be_read_again(read):
    packer = zlib.compressobj(wbits=31)
    lines = "\n".join([START, *(state(t**3, "p") for t in range(3000)), ""]).encode()
    packed = packer.compress(lines) + packer.flush(zlib.Z_FULL_FLUSH) + b"\xff" * 9
    rows, _, cut, [(_, cause)] = summary(read(data=packed, name="t.gz"))
    assert rows and cut
    assert "cannot be unpacked" in cause


def test_a_gz_that_fails_its_checksum_is_damaged(read):
    packed = gzip.compress(f"{START}\n{FIRST}\n{SECOND}\n{END}\n".encode())
    assert summary(read(data=packed, name="t.GZ")) == (ROWS, 90, False, [])
    *rest, [(_, cause)] = summary(read(data=packed[:-8] + bytes(8), name="t.gz"))
    assert rest == [ROWS, 90, False]
    assert "CRC" in cause


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", ":1: not a trace: the file is empty"),
        (f"\n{FIRST}\n".encode(), ":2: not a trace"),
        (START.encode("utf-16"), ":1: not a trace: a trace is UTF-8"),
        (b'{"event": "start"}', "names no format"),
        (b'{"event": "start", "format": 2}', "format 2 needs a later stptester"),
        (b'{"event": "start", "format": true}', "true is no trace format"),
        (b'{"event": "start", "format": 1, "scenario": {"id": "a", "checks": 1}}', "start record is damaged"),
        (b'{"event": "start", "format": 1, "observable": [], "bench": {"x": 1}}', "start record is damaged"),
    ],
)
def test_a_file_that_is_no_trace_is_refused(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data=data)


def test_what_cannot_be_opened_is_refused(tmp_path):
    (tmp_path / "plain.gz").write_text(START)
    for name, message in (("none", "No such file"), (".", "must be a file"), ("plain.gz", "as gzip")):
        with pytest.raises(InputError, match=message):
            read_trace(tmp_path / name)


@pytest.mark.parametrize(
    ("module", "limit", "line", "message"),
    [
        (reader_file, "MAX_LINE_BYTES", lambda n: " " * 300, ":2: a line is past the limit of 50 bytes"),
        (reader_file, "MAX_UNPACKED_BYTES", state, "unpacks past the limit of 50 bytes"),
        (reader_scan, "MAX_STATES", state, "limit of 50 states"),
        (reader_scan, "MAX_LABEL_SETS", lambda n: state(n, f"a{n}"), "limit of 50 different sets"),
        (reader_scan, "MAX_BENCH_EVENTS", lambda n: '{"event": "stall"}', "limit of 50 stalls"),
        (reader_scan, "MAX_DAMAGED_LINES", lambda n: "x", ":2: not JSON.*limit of 50 lines"),
    ],
)
def test_limits_are_named(tmp_path, monkeypatch, module, limit, line, message):
    monkeypatch.setattr(module, limit, 50)
    monkeypatch.setattr(reader_file, "CHUNK_BYTES", 40)
    (tmp_path / "t.gz").write_bytes(gzip.compress("\n".join([START, *map(line, range(60))]).encode()))
    with pytest.raises(InputError, match=message):
        read_trace(tmp_path / "t.gz")


@pytest.fixture
def large(tmp_path):
    """A trace of many chunks, with a stall, a debug print and these lines far into it."""

    def large(*odd_lines):
        lines = [state(t, f"a{t // 700}", packet=t // 2, note="x" * (t % 400)) for t in range(8000)]
        lines[3000:3000] = '{"event": "stall", "t": 2999, "ns": 5}', '{"event": "log", "t": 2999}'
        lines[6002:6002] = odd_lines
        path = tmp_path / "large.jsonl"
        path.write_text("\n".join([START, *lines, '{"event": "end", "t": 9000}']), newline="\r\n")
        return path

    return large


@pytest.mark.parametrize("odd_line", ["{", state(1, "late"), state(5999, 7)], ids=range(3))
def test_a_damaged_line_among_many_states_costs_only_itself(large, odd_line):
    whole, damaged = rows_of(read_trace(large())), read_trace(large(odd_line))
    assert len(whole) == 8000
    assert (rows_of(damaged), damaged.events) == (whole, [Record("stall", 2999, ns=5)])
    assert [line for line, _ in damaged.damage] == [6004]


def test_a_long_line_far_into_a_trace_is_named(large):
    with pytest.raises(InputError, match=":6004: a line is past the limit"):
        read_trace(large(" " * (reader_file.MAX_LINE_BYTES + 1)))


def test_a_gz_bomb_is_refused_by_its_ratio(tmp_path):
    blank_megabyte = gzip.compress((b" " * 1023 + b"\n") * 1024)
    (tmp_path / "t.gz").write_bytes(gzip.compress(START.encode()) + blank_megabyte * 100)
    with pytest.raises(InputError, match="unpacks past the limit of 67,108,864 bytes"):
        read_trace(tmp_path / "t.gz")


def test_a_growing_file_is_seen_as_it_was_and_a_changed_one_is_refused(read):
    trace = read(START, FIRST, SECOND)
    with trace.path.open("a") as file:
        file.write(state(30) + "\n")
    assert rows_of(trace) == ROWS
    trace.path.write_text(START)
    with pytest.raises(InputError, match="changed while"):
        list(trace.records())


RECORDS = st.builds(
    Record,
    event=st.sampled_from(["state", "state", "log", "stall", "error"]),
    t=st.integers(0, 1000),
    packet=st.none() | st.integers(0, 5),
    atoms=st.lists(st.sampled_from("pqr"), unique=True).map(tuple),
    line=st.none() | st.text(),
    measured=st.none() | st.just(Measured("ack", 1, 0, 2)),
)


@given(st.lists(RECORDS, max_size=30), st.booleans(), st.integers(1, 500))
def test_what_was_recorded_reads_as_it_was_in_memory(tmp_path_factory, records, ended, chunk_bytes):
    records = sorted(records, key=lambda record: record.t) + [Record("end", 1000)] * ended
    path = tmp_path_factory.mktemp("trace") / "t.jsonl"
    with Recorder(OURS, path) as recorder:
        for record in records:
            recorder.write(record)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader_file, "CHUNK_BYTES", chunk_bytes)
        on_disk, in_memory = read_trace(path), Trace.from_records(OURS, records, path)
    assert (on_disk.start, list(on_disk.records())) == (OURS, records)
    assert (summary(on_disk), on_disk.events) == (summary(in_memory), in_memory.events)


def test_traces_are_found_in_order_and_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run/deep.jsonl").mkdir(parents=True)
    for name in ("b.jsonl", "a.JSONL.gz", "deep.jsonl/c.jsonl", "report.json", "._b.jsonl", "any.txt"):
        Path("run", name).touch()
    found = find_traces([Path("run/any.txt"), Path("run"), tmp_path / "run/b.jsonl"])
    assert [path.name for path in found] == ["any.txt", "a.JSONL.gz", "b.jsonl", "c.jsonl"]


@pytest.mark.parametrize(("name", "message"), [("none", "no such file"), (".", "no traces")])
def test_nothing_to_find_is_an_error(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        find_traces([tmp_path / name])
