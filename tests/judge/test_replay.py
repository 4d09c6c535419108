import gzip
import json
from pathlib import Path

import pytest

ACKED = "AG(tester & snd & qos_g -> AF(tester & rcv & ack))"
SENT, ACK = ["tester", "snd", "qos_g"], ["tester", "rcv", "ack"]


def write_states(*states, end=90_000_000):
    records = [{"event": "start", "format": 1}]
    records += [{"event": "state", "t": t, "packet": packet, "atoms": atoms} for t, packet, atoms in states]
    records += [{"event": "error", "t": states[-1][0]}] + [{"event": "end", "t": end}] * (end is not None)
    Path("hdl.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return "hdl.jsonl"


def test_two_messages_and_one_ack_fail_over_packets_though_not_over_the_timeline(cli):
    trace = write_states((1000, 1, SENT), (2000, 2, SENT), (3000, 2, ACK))
    done = cli("replay", trace, "--formula", ACKED)
    assert done.code == 1
    assert "Packet 1 was sent" in done.out
    assert cli("replay", trace, "--formula", ACKED, "--over", "timeline").code == 0


@pytest.mark.parametrize(
    ("formula", "end", "code"),
    [
        (ACKED, None, 4),
        ("EF snd", None, 0),
        ("AG !snd", None, 1),
        ("AG(snd -> AF[<=ack_within] ack)", 90_000_000, 1),
        ("AG(snd -> AF[<=ack_within] ack)", 10_000_000, 4),
        ("EF cc & AG(cc -> AF ack)", 90_000_000, 4),
        ("AG !typo", 90_000_000, 2),
        ("AG (snd", 90_000_000, 2),
    ],
)
def test_a_verdict_needs_what_was_recorded_to_settle_it(cli, formula, end, code):
    assert cli("replay", write_states((1000, 1, SENT), end=end), "--formula", formula).code == code


def test_an_atom_in_another_letter_case_is_not_silently_false(cli):
    done = cli("replay", write_states((1, 1, ["ERR_SND"])), "--formula", "AG !err_snd")
    assert (done.code, "ERR_SND" in done.err) == (2, True)


def test_a_trace_with_no_checks_asks_for_a_formula(cli):
    done = cli("replay", write_states((1, 1, SENT)))
    assert (done.code, "--formula" in done.err) == (2, True)


@pytest.mark.parametrize(
    "link", ["sim://?defect=slow-resend&observe=console", "sim://?loss=0.02", "sim://?observe=link"]
)
def test_a_replay_gives_the_live_runs_report_from_the_traces_alone(run, cli, link):
    live = run("send/resend", "receive/discard", "codes", "--require", "ack", "--link", link)
    for path in live.folder.glob("*.jsonl"):
        path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert cli("replay", live.folder, "--out", "again").code == live.code
    replayed = Path("again/report.json").read_text().replace(f"../{live.folder}/", "").replace(".gz", "")
    assert json.loads(replayed) == live.report


def test_labelling_anew_with_the_same_bench_changes_no_verdict(run, cli):
    live = run(
        "buffers/priority-all",
        "control",
        "soak",
        "send/ack-match",
        "--link",
        "sim://?defect=no-priority",
        bench="",
    )
    cli("replay", live.folder, "--bench", "bench.toml", "--out", "again")
    replayed = json.loads(Path("again/report.json").read_text())
    assert [each["checks"] for each in replayed["scenarios"]] == [
        each["checks"] for each in live.report["scenarios"]
    ]


def test_a_corrected_deadline_needs_no_bench_time(run, cli):
    live = run("receive/ack/urgent", "--link", "sim://?defect=late-ack")
    Path("slower.toml").write_text('timing.ack_within = "35ms"')
    assert (live.code, cli("replay", live.folder, "--bench", "slower.toml").code) == (1, 0)


def test_a_replay_skips_what_the_bench_could_not_see(run, cli):
    folder = run("receive/deliver/urgent", "--link", "sim://?observe=console").folder
    assert cli("replay", folder, "--formula", "EF(iut & msg_ind)").code == 0
    for formula in ("AG !(iut & rcv)", "AG !disc", "AG !(rcv & !tester)"):
        done = cli("replay", folder, "--formula", formula)
        assert (done.code, "inside the device" in done.out) == (4, True)


def test_a_cut_or_damaged_trace_never_passes(run, cli):
    (trace,) = run("receive/ack/urgent").folder.glob("*.jsonl")
    lines = trace.read_text().splitlines(keepends=True)
    Path("cut.jsonl").write_text("".join(lines)[:-12])
    Path("damaged.jsonl").write_text("".join([*lines[:5], "{oops}\n", *lines[6:]]))
    assert cli("replay", "cut.jsonl").code == 4
    done = cli("replay", "damaged.jsonl")
    assert (done.code, "Line 6" in done.out) == (4, True)


def test_a_run_folder_that_lacks_a_trace_does_not_pass(run, cli):
    folder = run("receive/ack").folder
    sorted(folder.glob("*.jsonl"))[-1].unlink()
    done = cli("replay", folder)
    assert (done.code, "2 of 3" in done.out) == (4, True)


@pytest.mark.parametrize("content", [b"", b"\0" * 100])
def test_an_unreadable_trace_in_a_folder_is_reported_and_the_rest_judged(run, cli, content):
    folder = run("receive/ack").folder
    first, *rest = sorted(folder.glob("*.jsonl"))
    first.write_bytes(content)
    done = cli("replay", folder, "--out", "again")
    assert (done.code, f"{first.name}    The trace cannot be read" in done.out) == (4, True)
    assert json.loads(Path("again/report.json").read_text())["counts"] == {"pass": 2, "inconclusive": 1}
    assert cli("replay", first, *rest).code == 2
    for trace in rest:
        trace.write_bytes(content)
    assert cli("replay", folder).code == 2
