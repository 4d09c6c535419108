from pathlib import Path

import pytest

from tests.trace.captures.samples import judged, log
from tests.trace.traffic import ACK, MESSAGE

TELEMETRY = bytes.fromhex("20fc405001000900000002746d4849")


@pytest.mark.parametrize(
    ("out", "back", "bench", "words"),
    [
        (b"\x01\x02" + MESSAGE, ACK, "", "path = [1, 2]"),
        (MESSAGE, b"\x05" + ACK, "", "strip = 1"),
        (b"\xaa\xbb" + MESSAGE + b"\0", b"\xaa\xbb" + ACK + b"\0", "", "wrapper"),
        (MESSAGE, ACK, 'layout.byte_order = "little"', 'byte_order = "big"'),
        (MESSAGE, ACK, "layout.protocol_id = 0xF1", "protocol_id = 0xFC"),
        (MESSAGE, ACK, "tester.address = 0x50\ndevice.address = 0x60", "expected 0x50 or 0x60"),
    ],
    ids=["path", "strip", "wrapper", "byte order", "protocol id", "addresses"],
)
def test_what_does_not_fit_gets_a_diagnosis_and_no_verdict(cli, out, back, bench, words):
    result = judged(cli, log((0, "out", out), (2, "in", back), (500, "out", out), (502, "in", back)), bench)
    assert (result.verdict, result.failed) == ("inconclusive", set())
    assert words in result.reason


def test_a_corrected_bench_file_needs_no_new_import(cli):
    result = judged(cli, log((0, "out", MESSAGE), (2, "in", ACK)), "layout.protocol_id = 0xF1")
    Path("right.toml").write_text("")
    assert cli("replay", result.trace, "--bench", "right.toml").code == 0


def test_the_devices_direction_alone_can_fail_but_not_pass(cli):
    rows = [(0, "in", TELEMETRY), (100, "in", ACK)]
    assert judged(cli, log(*rows)).verdict == "inconclusive"
    assert judged(cli, log(*rows, (200, "in", TELEMETRY[:-1] + b"\0"))).failed == {"send"}


def test_an_eep_from_the_device_convicts_nobody(cli):
    result = judged(cli, log((0, "out", MESSAGE)) + f"0.1 in {ACK[:8].hex()} EEP".encode())
    assert (result.verdict, "EEP" in result.reason) == ("inconclusive", True)


def test_a_packet_of_unknown_direction_is_kept_and_shown(cli):
    result = judged(cli, f"Time,Data\n0,{MESSAGE.hex()}\n0.002,{ACK.hex()}\n0.003,5102aabb".encode())
    assert result.verdict == "pass"
    assert "unknown direction: 5102aabb" in cli("show", result.trace).out
