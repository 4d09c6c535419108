"""Ordinary captures that are easy to misjudge, each with its right result."""

import shlex
import subprocess
from pathlib import Path

import pytest

from tests.trace.captures.samples import judged
from tests.trace.traffic import ACK, MESSAGE

CASES = Path(__file__).parent / "cases"


@pytest.mark.parametrize(
    ("name", "verdict", "words"),
    [
        ("broken-sender.txt", "fail", "wrong CRC"),
        ("not-stp-traffic.csv", "inconclusive", "The protocol field is 0xBB"),
        ("length-column-dlc.csv", "fail", "no ack had come by"),
        ("unit-heading-elapsed.csv", "pass", ""),
        ("path-byte-left-on.csv", "inconclusive", "path = [2]"),
        ("equal-times-ack-first.pcapng", "pass", ""),
        ("tap-both-inbound.pcapng", "pass", ""),
        ("ipv6-interface-option.pcapng", "pass", ""),
        ("latin1-comment.pcapng", "pass", ""),
        ("analyser-columns.csv", "pass", ""),
    ],
)
def test_each_gets_its_verdict(cli, name, verdict, words):
    result = judged(cli, (CASES / name).read_bytes())
    assert result.verdict == verdict
    assert words in result.reason


@pytest.mark.parametrize(
    ("bench", "failed"),
    [("", {"send"}), ("device.distinct_payloads = true", {"send", "stop", "resend", "lifetime"})],
)
def test_the_broken_sender_breaks_more_rules_if_payloads_are_distinct(cli, bench, failed):
    assert judged(cli, (CASES / "broken-sender.txt").read_bytes(), bench).failed == failed


def test_a_first_line_that_is_a_packet_is_no_heading(cli):
    done = cli("import", CASES / "first-packet-dropped.csv", "--out", "t.jsonl")
    assert (done.code, "first-packet-dropped.csv:1:" in done.err) == (2, True)


def test_the_advice_on_a_path_byte_works(cli):
    assert judged(cli, (CASES / "path-byte-left-on.csv").read_bytes(), "link.path = [2]").verdict == "pass"


def test_import_says_what_it_found(cli):
    out = cli("import", CASES / "analyser-columns.csv", "--out", "t.jsonl").out
    assert [" ".join(line.split()) for line in out.splitlines()[:6]] == [
        "Wrote t.jsonl (packets: 4, over 60.00 ms).",
        "1 STP-ISS towards the device 0x20 -> 0x40",
        "1 STP-ISS from the device's side 0x40 -> 0x20",
        "1 RMAP from the device's side ? -> 0x20 left out",
        "1 CCSDS towards the device ? -> 0x51 left out",
        "The clock's resolution is 1 us. To judge it:",
    ]


@pytest.mark.needs("text2pcap")
@pytest.mark.parametrize("prefix", ["10:15:00", "2026-01-05T10:15:00", "2026-01-05 10:15:00", "7"])
def test_the_command_for_a_hex_dump_converts_it(cli, prefix):
    Path("dump").write_text(f"O {prefix}.000\n0000 {MESSAGE.hex(' ')}\nI {prefix}.002\n0000 {ACK.hex(' ')}\n")
    command = cli("import", "dump", "--out", "t.jsonl").err.split("`")[1]
    subprocess.run(shlex.split(command), check=True, capture_output=True)
    assert "over 2.00 ms" in cli("import", "dump.pcapng", "--out", "t.jsonl").out
    assert cli("replay", "t.jsonl").code == 0
