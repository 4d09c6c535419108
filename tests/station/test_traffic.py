"""Traffic that is labelled later than it is recorded."""

from contextlib import closing
from pathlib import Path

import pytest

from stptester.errors import BenchLostError
from stptester.judge.labelling import label_anew
from stptester.records import FORMAT, Record, Start
from stptester.station import traffic
from stptester.trace.reader.traces import read_trace
from stptester.trace.recorder import FileSpool, Recorder

BURST = 'steps = [{ burst = "general" }, { wait = "100ms" }]\ncheck = [{ formula = "AG !unexpected" }]'
POLL = """protocol = "rmap"
steps = [{ read = 0xA000_0000, length = 64, count = 50 }]
check = [{ like = "register-accepted" }]"""


@pytest.fixture
def spooled(monkeypatch):
    records, append = [], FileSpool.append
    monkeypatch.setattr(
        FileSpool, "append", lambda spool, record: (records.append(record), append(spool, record))
    )
    return records


@pytest.mark.parametrize(("scenario", "protocol", "sent"), [(BURST, "stp-iss", 24), (POLL, "rmap", 49)])
def test_the_trace_is_as_if_each_record_had_been_labelled_at_once(run, spooled, scenario, protocol, sent):
    Path("mine.toml").write_text(scenario)
    done = run("mine.toml", "--protocol", protocol)
    trace = read_trace(done.folder / done.report["scenarios"][0]["trace"])
    assert (done.code, sum(each.dir == "out" for each in spooled)) == (0, sent)
    assert list(trace.records()) == list(label_anew(trace.start, trace.records()))
    assert not list(done.folder.glob("*.unlabelled"))


@pytest.mark.parametrize(("scenario", "protocol", "put_off"), [(BURST, "stp-iss", 6), (POLL, "rmap", 49)])
def test_a_backlog_is_bounded_except_for_repeated_reads_and_changes_no_record(
    run, spooled, monkeypatch, scenario, protocol, put_off
):
    def records():
        done = run("mine.toml", "--protocol", protocol, "--seed", "1")
        assert done.code == 0
        return list(read_trace(done.folder / done.report["scenarios"][0]["trace"]).records())

    Path("mine.toml").write_text(scenario)
    usual = records()
    spooled.clear()
    monkeypatch.setattr(traffic, "_MOST_UNLABELLED", 4)
    assert records() == usual
    assert sum(each.dir == "out" for each in spooled) == put_off


def test_what_came_before_the_link_was_lost_is_labelled(run, monkeypatch):
    seen, append = [], FileSpool.append

    def fail_later(spool, record):
        if len(seen) == 20 and record.event == "log":
            raise BenchLostError("unplugged")
        seen.append(record)
        append(spool, record)

    monkeypatch.setattr(FileSpool, "append", fail_later)
    Path("mine.toml").write_text(BURST)
    done = run("mine.toml")
    records = list(read_trace(done.folder / done.report["scenarios"][0]["trace"]).records())
    assert (done.code, records[-1].event) == (3, "error")
    sent = [(each.t, each.bytes) for each in seen if each.dir == "out"]
    assert sent and set(sent) <= {(each.t, each.bytes) for each in records if each.event == "state"}


def test_a_killed_run_leaves_a_spool_that_reads_as_a_cut_trace(tmp_path):
    with Recorder(Start(FORMAT), tmp_path / "one.jsonl") as recording:
        for t in range(100):
            recording.spool.append(Record("log", t, dir="in", bytes="ab" * 2048))
        left = read_trace(tmp_path / "one.unlabelled")
        assert left.table.cut
        assert len(list(left.records())) >= 100 - 16


def test_a_spool_that_is_emptied_now_and_then_stays_small_and_holds_what_waits(tmp_path):
    path, sizes = tmp_path / "one.unlabelled", []
    with closing(FileSpool(Start(FORMAT), path)) as spool:
        for turn in range(30):
            records = [Record("log", 64 * turn + t, dir="in", bytes="ab" * 2048) for t in range(64)]
            for record in records:
                spool.append(record)
            sizes.append(path.stat().st_size)
            assert list(read_trace(path).records())[-64:] == records
            assert [spool.popleft() for _ in records] == records
    assert max(sizes) < 2 << 20


@pytest.mark.parametrize("step", [1, 7, 16, 40])
def test_a_spool_gives_its_records_back_in_order_while_it_grows(tmp_path, step):
    records, taken = [Record("log", t, dir="in", line=f"µ\n{t}", labels=("a",)) for t in range(120)], []
    with closing(FileSpool(Start(FORMAT), tmp_path / "one.unlabelled")) as spool:
        for first in range(0, len(records), step):
            for record in records[first : first + step]:
                spool.append(record)
            taken += [spool.popleft() for _ in range(step // 3)]
        taken += [spool.popleft() for _ in records[len(taken) :]]
    assert (taken, list(tmp_path.iterdir())) == (records, [])
