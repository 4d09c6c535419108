"""Real bytes from two third-party targets. `conforms` is model-labelled, by our rules."""

import json
from pathlib import Path

import pytest

from stptester.rmap.rules import RULES

TARGETS = json.loads(Path(__file__).with_name("recordings.json").read_text(encoding="utf-8"))
RECORDINGS = [
    pytest.param(target["bench"], each, id=f"{target['target'].partition('/')[0]}: {each['case']}")
    for target in TARGETS
    for each in target["recordings"]
]
BROKEN = {
    "write, no reply asked": {"no-reply"},
    "verified write, no reply asked": {"no-reply"},
    "verified write of 1": {"write-verified"},
    "verified write of 12": {"write-verified"},
    "verified write of 12, wrong key": {"key"},
    "unverified, too much data": {"too-much"},
    "verified, EEP after data CRC": {"eep", "verify-end"},
    "unverified, EEP after data CRC": {"eep"},
    "read with a byte more": {"read-extra"},
    "RMW, EEP after data CRC": {"eep", "verify-end"},
    "RMW of 0": {"zero-length"},
    "reply address all zeros": {"reply-path-zero"},
    "write of type 11": {"recover"},
    "write of type 10": {"recover"},
    "write of type 00": {"stray-reply", "recover"},
    "verified, EOP after header": {"early-eop"},
    "unverified, EOP after header": {"early-eop"},
}


def test_all_of_them_are_here():
    assert len(RECORDINGS) == 118


@pytest.mark.parametrize(("bench", "recording"), RECORDINGS)
def test_it_fails_exactly_the_rules_that_it_breaks(cli, bench, recording):
    Path("bench.toml").write_text(bench)
    Path("log.txt").write_text("\n".join(recording["log"]))
    assert cli("import", "log.txt", "--bench", "bench.toml", "--out", "trace.jsonl").code == 0
    finished = cli("replay", "trace.jsonl")
    failed = {
        line.split()[1]
        for line in finished.out.partition("\nVerdict ")[2].splitlines()[1 : len(RULES) + 1]
        if line[:4] == "FAIL"
    }
    assert (finished.code, failed) == (
        (0, set()) if recording["conforms"] else (1, BROKEN[recording["case"]])
    )
