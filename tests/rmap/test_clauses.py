"""The clause file against the checks, and the matrix of a run. The self-test holds it to the defects."""

import csv
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stptester.bench.checks import common_checks
from stptester.bench.clauses import read_standard
from stptester.rmap.rules import RULES
from stptester.rmap.suite import Rmap
from stptester.session.selftest import try_defects, unbroken_clauses
from tests.rmap.rigs import Witness, bench_text, plug_in

CLAUSES = {each.id: each for each in read_standard("rmap").clauses}
RMAP = "--protocol", "rmap"


def rows_of(finished):
    return {each["id"]: each for each in finished.report["clauses"]}


def with_verdict(finished, verdict):
    return [each["id"] for each in finished.report["clauses"] if each["verdict"] == verdict]


def test_each_check_that_rests_on_the_standard_tests_a_requirement():
    used = {check.name for clause in CLAUSES.values() for check in clause.checks}
    standard = {
        name for name, check in common_checks("rmap").items() if RULES[check.rule].basis == "standard"
    }
    # These hold the target to the bench's deadline, and to what a user's scenario expects.
    assert standard - used == {"refusal-in-time", "register-accepted", "register-written"}
    assert len(CLAUSES) == 374


def test_each_clause_that_the_code_cites_is_in_the_file():
    sources = [*Rmap.folder.rglob("*.py"), *Rmap.folder.rglob("*.lua")]
    text = "".join(each.read_text(encoding="utf-8") for each in sources)
    cited = set(re.findall(r"\b5(?:\.[\dx]+)+[a-i]\b", text))
    spelt_out = {each.replace("x", kind) for each in cited for kind in "345"}
    assert len(cited) > 80
    assert spelt_out - {name.removeprefix("50-51C ") for name in CLAUSES} == set()


def test_the_self_test_names_the_requirements_that_no_defect_broke():
    with ThreadPoolExecutor(1) as pool:
        outcomes = list(try_defects(pool, Rmap, ["drops-surplus-write"]))
    tested = {name for name, clause in CLAUSES.items() if clause.checks}
    assert tested - set(unbroken_clauses(Rmap, outcomes)) == {"5.3.3.6.12a"}


@pytest.mark.parametrize(
    ("defect", "scenario", "clause"),
    [
        ("drops-surplus-write", "too-much/write", "5.3.3.6.12a"),
        ("late-errors", "verify-end/rmw", "5.5.3.4.12a"),
        ("rmw-keeps-length", "key/rmw", "5.5.2.10b"),
        ("wrong-header-crc", "key/read", "5.4.2.11a"),
        ("names-another-address", "write/data", "5.4.2.8a"),
        ("answers-reserved-unasked", "packet-type/write", "5.3.3.4.6a"),
        ("takes-extended-id", "foreign/read", "50-51C 5.2.3d"),
        ("fails-with-no-end", "memory-failure/read", "5.4.3.10c"),
        ("keeps-leading-zeros", "reply-path/read", "5.1.6c"),
        ("short-long-reads", "short-read", ""),
    ],
)
def test_a_failure_cites_the_one_requirement_that_it_broke(run, defect, scenario, clause):
    finished = run(*RMAP, f"rmap/{scenario}", "--link", f"sim://?defect={defect}")
    checks = finished.report["scenarios"][0]["checks"]
    assert {each["clause"] for each in checks if each["verdict"] == "fail"} == {clause}
    assert (clause in with_verdict(finished, "fail")) == bool(clause)


def test_a_row_has_the_verdict_of_its_own_packets(run, cli):
    finished = run(*RMAP, "rmap/key/read", "rmap/key/write", "--link", "sim://?defect=reads-unchecked")
    rows = rows_of(finished)
    assert [rows[f"5.{kind}.3.5.2a"]["verdict"] for kind in "345"] == ["pass", "fail", "skipped"]
    assert rows["5.4.3.5.2a"]["evidence"][0]["scenarios"] == ["rmap/key/read"]
    subsets = {each["subset"]: each for each in finished.report["subsets"]}
    assert (subsets["read"]["verdict"], subsets["target only"]["verdict"]) == ("fail", "inconclusive")
    assert subsets["target only"]["unproven"] == ["5.7.1.3b"]
    assert cli("replay", finished.folder, "--out", "again").code == 1
    again = json.loads(Path("again/report.json").read_text())
    for key in ("clauses", "subsets", "product_tables"):
        assert again[key] == finished.report[key]
    table = (finished.folder / "compliance.csv").read_bytes()
    assert table.startswith(b"\xef\xbb\xbfid,verdict,")
    listed = csv.DictReader(table.decode("utf-8-sig").splitlines())
    assert [(row["id"], row["verdict"]) for row in listed] == [
        (name, rows[name]["verdict"]) for name in CLAUSES
    ]


def test_a_waived_failure_is_no_compliance(run):
    bench = 'protocol = "rmap"\n[device]\nwaive = [{ rule = "key", scenario = "rmap/key/read" }]'
    finished = run("rmap/key/read", "--link", "sim://?defect=reads-unchecked", bench=bench)
    row = rows_of(finished)["5.4.3.5.2a"]
    assert (row["verdict"], row["reason_code"]) == ("inconclusive", "failure-waived")


def test_a_failure_that_another_broken_rule_explains_fails_no_row_of_its_own(run):
    finished = run(
        *RMAP, "rmap/eep/rmw", "rmap/several-errors/rmw", "--link", "sim://?defect=eep-as-early-eop"
    )
    row = rows_of(finished)["5.6.1d"]
    assert (row["verdict"], row["reason_code"]) == ("inconclusive", "knock-on")


def test_an_untested_row_says_what_the_bench_lacks_and_a_missing_option_does_not_apply(run, monkeypatch):
    text = bench_text('word = 4\nmax_read = 64\ncommands = ["read", "verified-write"]')
    plug_in(monkeypatch, Witness(text))
    finished = run("memory-failure", "rmap/read/lengths", "rmap/write-verified/lengths", bench=text)
    rows = rows_of(finished)
    assert "needs `failing` under [rmap]" in rows["5.4.3.10c"]["reason"]
    assert [rows[name]["testable"] for name in ("5.3.3.6.1a", "5.3.3.6.12a", "5.3.3.6.14a")] == [
        True,
        False,
        False,
    ]
    write, read, rmw = (
        {name: [tuple(cell.values()) for cell in cells] for name, cells in table["rows"].items()}
        for table in finished.report["product_tables"]
    )
    assert read["16-bit access"] == rmw["32-bit access"] == [("no", "declared")]
    assert read["32-bit access"] == [("yes", "measured"), ("64", "measured"), ("no", "declared")]
    assert write["Verified write"][1] == ("16 or more", "measured")
    assert read["Byte order"][0][1] == read["Logical address in a reply"][0][1] == "unknown"


@pytest.mark.parametrize(
    ("device", "key", "code"),
    [("implicit-return", "implicit_return", 1), ("second-address", "other_addresses", 4)],
)
def test_a_freedom_that_the_bench_file_does_not_state_is_named(run, cli, monkeypatch, device, key, code):
    text = bench_text(link="direct = true")
    plug_in(monkeypatch, Witness(text, device))
    finished = run("rmap/write/data", bench=text)
    assert (finished.code, key in finished.out) == (code, True)
    assert key in cli("doctor", "--bench", "bench.toml").out
