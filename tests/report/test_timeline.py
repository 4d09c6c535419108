import subprocess
import sys
from pathlib import Path

import pytest

from stptester.records import Record
from tests.trace.traffic import MESSAGE, write_trace


@pytest.fixture
def show(cli):
    write_trace(Path("t.jsonl"))
    return lambda *options: cli("show", "t.jsonl", *options)


def test_the_timeline_is_decoded(show):
    done = show()
    heading, first, *_, last = (" ".join(line.split()) for line in done.out.splitlines())
    assert (done.code, done.err) == (0, "")
    assert heading == "receive/ack SIMULATED PROVISIONAL LAYOUT"
    assert first == "#1 1.00 ms tester -> device urgent, guaranteed, id 3, 40 bytes"
    assert " ".join(show("--verbose").out.splitlines()[1].split()) == f"{first} tester snd um"
    assert last == "90.00 ms end of observation"
    assert "boot \\x1b[2J" in done.out


@pytest.mark.parametrize(
    ("options", "milliseconds"),
    [
        ("--packet 1", [1, 2, 4, 90]),
        ("--packet 2 --packet 3", [5, 6, 90]),
        ("--atom ack --atom snd", [1, 4]),
        ("--atom tester --packet 1 --from 2ms", [4]),
        ("--atom end", [90]),
        ("--from 2ms --to 5000us", [2, 3, 4, 5]),
        ("--from 0 --atom foreign", []),
    ],
)
def test_filters(show, options, milliseconds):
    lines = show(*options.split()).out.splitlines()
    assert [float(line.split(" ms")[0].split()[-1]) for line in lines if " ms" in line] == milliseconds


def test_hex_is_the_whole_packet(show):
    lines = show("--atom", "snd", "--hex").out.splitlines()[2:]
    assert bytes.fromhex("".join(line.split(maxsplit=1)[1] for line in lines)) == MESSAGE


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--atom testr", "did you mean 'tester'"),
        ("--packet 9", "no packet 9"),
        (f"--packet {10**30}", "no packet 1000"),
        ("--from 5", "--from: '5' is not a duration"),
        ("--from 2s --to 1s", "is after"),
    ],
)
def test_bad_filters_are_refused(show, options, message):
    done = show(*options.split())
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_a_foreign_trace_shows_its_atoms_its_damage_and_its_cut(cli):
    state = '{"event": "state", "t": 0, "atoms": ["mine"], "bytes": "zz"}\n'
    Path("t.jsonl").write_text('{"event": "start", "format": 1}\n' + "?\n" * 12 + state)
    done = cli("show", "t.jsonl", "--atom", "mine", "--hex")
    assert " ".join(done.out.split()) == "0.00 ms mine 'zz' is not hex"
    assert all(words in done.err for words in ("t.jsonl:2: not JSON", "12 lines are damaged", "breaks off"))


def test_a_closed_pipe_is_quiet(tmp_path):
    trace = write_trace(tmp_path / "t.jsonl", [Record("state", 0)] * 20_000 + [Record("end", 1)])
    command = [sys.executable, "-m", "stptester", "show", trace]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
