import csv
import json
from pathlib import Path

import pytest

BENCH = """
[requirements]
"REQ-1" = ["ack", "receive/ack/*"]
"REQ-2" = " Receive/Ack/Urgent"
"REQ-3" = ["receive/ack/"]
"REQ-4" = ["flush", "no/such/thing"]
"REQ-5" = ["receive/ack/urgent", "flush"]
"REQ-6" = []
"""
OWN = """
title = "Quick"
steps = [{ send = "urgent" }]
[[check]]
formula = "AG(snd -> AF[<=%s] ack)"
"""


def verdicts(done):
    return {each["id"]: each["verdict"] for each in done.report["requirements"]}


def matrix(done):
    with (done.folder / "matrix.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_requirement_has_the_worst_verdict_and_passes_only_on_all_its_evidence(run):
    done = run("receive/ack", "--link", "sim://?defect=no-ack-command", bench=BENCH)
    assert list(verdicts(done).values()) == ["fail", "pass", "fail", "skipped", "inconclusive", "skipped"]
    rows = matrix(done)
    assert {row["requirement"]: row["verdict"] for row in rows} == verdicts(done)
    assert (rows[0]["fail"], rows[1]["pass"]) == ("receive/ack/command", "receive/ack/urgent")
    assert (rows[4]["reason"], rows[4]["marks"]) == (
        "This run judged nothing for flush.",
        "SIMULATED, PROVISIONAL LAYOUT",
    )
    page = (done.folder / "report.html").read_text(encoding="utf-8")
    assert all(name in page and name in done.out for name in verdicts(done))


def test_a_dead_device_meets_no_requirement(run):
    link = "sim://?defect=never-ack&observe=link"
    done = run("receive/ack", "--link", link, bench=BENCH)
    assert (verdicts(done)["REQ-1"], "pass" in verdicts(done).values()) == ("error", False)


@pytest.mark.parametrize(("within", "verdict"), [("5ms", "pass"), ("1us", "fail")])
def test_a_check_of_ones_own_needs_no_rule(run, within, verdict):
    Path("mine.toml").write_text(OWN % within)
    done = run("mine.toml", bench='[requirements]\nR = ["mine"]')
    assert (done.report["verdict"], verdicts(done)) == (verdict, {"R": verdict})
    assert [cause["rule"] for cause in done.report["causes"]] == ["custom"] * (verdict == "fail")


def test_a_users_text_stays_text(run):
    names = ["=1+1", "+1", "-1", " @x", 'a,"b"\r\nc', "<i>Ж</i>"]
    lines = (f'{json.dumps(name)} = ["=ack"]' for name in names)
    done = run("receive/ack/urgent", bench="\n".join(["[requirements]", *lines]))
    assert list(verdicts(done)) == names
    cells = ["'=1+1", "'+1", "'-1", "' @x", r'a,"b"\r\nc', "<i>Ж</i>"]
    assert [(row["requirement"], row["verified_by"]) for row in matrix(done)] == [(c, "'=ack") for c in cells]
    assert "<i>" not in (done.folder / "report.html").read_text(encoding="utf-8")


def test_a_bad_table_is_refused_with_its_line(run):
    done = run(bench='[requirements]\n"REQ-1" = [true]\n')
    assert done.code == 2
    assert "bench.toml:1: requirements" in done.err
