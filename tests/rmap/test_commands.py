"""The command line on RMAP."""

import json
import re
import tomllib
from pathlib import Path

import msgspec
import pytest

from spwlink import Packet
from spwlink.server import Server
from stptester.bench.bench_file import load_bench
from stptester.report.sentences import sentence
from stptester.rmap.rules import RULES
from stptester.rmap.settings import Bench
from stptester.rmap.simulator.build import build_target, trials
from stptester.rmap.simulator.defects import DEFECTS
from stptester.rmap.simulator.oddities import ODDITIES
from stptester.session.selftest import Trial
from stptester.settings import encode_custom
from tests.bench.test_template import keys_of
from tests.rmap.patterns import ANNEX_A
from tests.rmap.rigs import bench_text, plug_in
from tests.spwlink.far_ends import Recorder, running

RMAP = "--protocol", "rmap"


def verdicts_in(report):
    return [
        (each["id"], each["verdict"], [check["verdict"] for check in each["checks"]])
        for each in report["scenarios"]
    ]


def test_the_simulated_target_passes_every_rule(run):
    finished = run(*RMAP, "--require", "all")
    assert (finished.code, finished.rules) == (0, dict.fromkeys(RULES, "pass"))
    assert "PROVISIONAL" not in finished.out
    # This target leaves out no command, so it has none to refuse.
    unproven = [c["id"] for c in finished.report["clauses"] if c["testable"] and c["verdict"] != "pass"]
    assert unproven == ["5.7.2b", "5.7.2c"]
    assert {each["subset"]: each["verdict"] for each in finished.report["subsets"]} == dict.fromkeys(
        ["target only", "write", "read", "RMW"], "pass"
    )
    assert (finished.folder / "report.html").stat().st_size < 500_000


def test_each_rule_has_a_defect():
    assert {defect.breaks[0] for defect in DEFECTS.values()} == set(RULES)
    assert len(RULES) == 37


@pytest.mark.parametrize("device", ODDITIES)
def test_random_commands_fail_no_conforming_target(device):
    benches = enumerate(trials(device, None).values(), 2)
    results = [
        result for seed, bench in benches for result in Trial("", bench, seed, ("rmap/soak",)).results()
    ]
    assert [(each.verdict, sentence(each.reason)) for each in results] == [("pass", "")] * 2


def test_a_failure_gives_the_command_the_reply_the_status_and_the_clause(run, cli):
    finished = run(*RMAP, "rmap/key/read", "--link", "sim://?defect=any-key")
    assert finished.code == 1
    assert "rule key (standard, clause 5.4.3.5.2a)" in finished.out
    sent = r"tester -> device  read of 8 bytes at 0xA0000020, id \d+, key 0x01 \(injected fault: key\)\n"
    assert re.search(sent, finished.out)
    assert re.search(
        r"reply to read, status 0 \(success\), .*\[expected status 3 \(invalid key\)\]", finished.out
    )
    assert cli("replay", finished.folder, "--out", "again").code == 1
    assert verdicts_in(json.loads(Path("again/report.json").read_text())) == verdicts_in(finished.report)


def test_a_hang_costs_one_scenario_if_a_restart_revives_the_target(run):
    finished = run(*RMAP, "rmap/eep/write", "rmap/rmw", "--link", "sim://?defect=hangs-on-eep")
    assert [each["verdict"] for each in finished.report["scenarios"]] == ["fail", "pass"]
    assert re.search(
        r"\[sent after the faulty packet \d+ \(write of 8 bytes at 0xA0000020, id \d+, ended by EEP",
        finished.out,
    )


def test_a_hang_for_good_is_blamed_on_no_other_scenario(run):
    finished = run(*RMAP, "rmap/packet-type/write", "write", "--link", "sim://?defect=hangs-on-packet-type")
    first, *rest = finished.report["scenarios"]
    assert (finished.code, first["verdict"], {each["verdict"] for each in rest}) == (
        1,
        "fail",
        {"inconclusive"},
    )
    assert "since it hung in rmap/packet-type/write" in rest[0]["reason"]
    assert [rule for rule, verdict in finished.rules.items() if verdict == "fail"] == ["recover"]


def test_a_dead_target_passes_nothing(run, monkeypatch):
    plug_in(monkeypatch, Recorder())
    finished = run(bench=bench_text())
    assert (finished.code, "pass" in finished.rules.values()) == (3, False)


@pytest.mark.parametrize(
    ("device", "words"),
    [
        ("general-errors", "status 1"),
        ("keeps-length", "length field"),
        ("talkative", "not judged"),
        ("rmw-statuses", "5.5.3.4.3b recommends"),
        ("short-reads", "fewer bytes than asked for"),
    ],
)
def test_what_is_left_open_is_a_note(run, device, words):
    finished = run(
        *RMAP, "key", "rmap/header-eep/rmw", "rmap/unsupported/lengths", "--link", f"sim://?device={device}"
    )
    notes = [line for line in finished.out.splitlines() if line.startswith("NOTE") and words in line]
    assert (finished.code, len(notes)) == (0, 1)


def test_storing_before_a_late_error_fails_one_rule(run):
    described = 'protocol = "rmap"\nrmap.scratch = { start = 0, bytes = 512 }'
    finished = run(
        "verify-end", "eep", "several-errors", "--link", "sim://?defect=late-errors", bench=described
    )
    assert [rule for rule, verdict in finished.rules.items() if verdict == "fail"] == ["verify-end"]


def test_a_folder_keeps_to_the_benchs_protocol_and_a_file_must(cli):
    folder = Path(__file__).parents[2] / "scenarios"
    assert {line[:5] for line in cli("list", folder, *RMAP).out.splitlines() if line[:1].isalpha()} == {
        "rmap/"
    }
    assert "rmap/" not in cli("list", folder).out
    refused = cli("run", folder / "rmap/rmw.toml")
    assert (refused.code, "a scenario for rmap" in refused.err) == (2, True)


def test_init_writes_every_key_and_the_manual_explains_it(cli):
    assert cli("init", *RMAP).code == 0
    assert load_bench(Path("bench.toml")) == Bench()
    uncommented = re.sub(r"(?m)^# (\w+ = )", r"\1", Path("bench.toml").read_text())
    keys = set(keys_of(msgspec.to_builtins(Bench(), enc_hook=encode_custom)))
    assert {
        key.partition(".start")[0].partition(".bytes")[0] for key in keys_of(tomllib.loads(uncommented))
    } == keys
    page = (Path(__file__).parents[2] / "docs/protocols/rmap.md").read_text(encoding="utf-8")
    assert [key for key in keys if f"`{key.rpartition('.')[2]}`" not in page] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('protocol = "rmpa"', "bench.toml:1: protocol: unknown protocol 'rmpa'; did you mean 'rmap'?"),
        (
            bench_text("wrong_key = 0"),
            "bench.toml:9: rmap.wrong_key: this is the same as `key`; give a key that the target must refuse",
        ),
        (bench_text("forbidden = 0x4000_1010"), "is inside memory that the bench file allows"),
        (bench_text(size=16), "at least 256 bytes"),
        (bench_text("word = 3"), "rmap.word"),
        (bench_text(device="console = 'COM3'"), "unknown key 'console'"),
    ],
)
def test_a_bad_bench_file_is_refused(run, text, cause):
    finished = run(bench=text)
    assert (finished.code, cause in finished.err) == (2, True), finished.err


def test_decode(cli):
    path, command, _, reply = ANNEX_A[3]
    finished = cli("decode", *RMAP, (path + command).hex(), reply.hex())
    assert finished.code == 0
    assert (
        "CORRECT  read of 16 bytes at 0xA0000010, reply address 99 aa bb cc, id 3, after the path 11"
        in finished.out
    )
    assert "CORRECT  reply to read, status 0 (success), 16 bytes, id 3" in finished.out
    assert (
        "reply to write, status 0 (success), id 56146, wrong packet type"
        in cli("decode", *RMAP, "6701ac00fedb5290").out
    )
    assert "wrong data CRC, breaks clause 5.4.2.13a" in cli("decode", *RMAP, (reply[:-1] + b"\0").hex()).out
    split = cli("decode", *RMAP, *(command[:-1] + b"\0").hex(" ").split())
    assert (split.code, "wrong header CRC" in split.out, "draft E" in split.out) == (1, True, True)


def test_listen_and_show(cli, monkeypatch):
    plug_in(monkeypatch, Recorder(plan=[(0, Packet(b"\x02" + ANNEX_A[0][3]))]))
    Path("bench.toml").write_text(bench_text())
    heard = cli("listen", "--bench", "bench.toml", "--count", 1, "--out", "t.jsonl")
    assert "strip = 1" in heard.out
    assert "reply to write, status 0 (success), id 0" in cli("show", "t.jsonl").out


@pytest.mark.needs("pyspw_rmap")
def test_another_initiator_reads_and_writes_the_served_target():
    from datetime import timedelta

    from pyspw_rmap import SpwRmapTCPNode, TargetNode

    target, patience = build_target(Bench(), "ordinary", None, "link"), timedelta(seconds=10)
    with running(Server.on_tcp(target, port=0, console_port=None)) as server:
        node, remote = (
            SpwRmapTCPNode("127.0.0.1", server.link_url.rpartition(":")[2]),
            TargetNode(0xFE, [3], [2]),
        )
        with node:
            node.connect(patience)
            node.write(remote, 0xA000_0010, [1, 2, 3, 4], patience)
            assert node.read(remote, 0xA000_0010, 4, patience) == [1, 2, 3, 4]
    assert target.firmware.memory.read(0xA000_0010, 4) == b"\1\2\3\4"
