"""A device that stops answering has failed, once, and its silence after that shows nothing."""

import csv
import json
from pathlib import Path

import pytest

from spwlink import Packet
from tests.bench.rigs import RIG, Tapped, plug_in

BENCH = f"""
[link]
url = "{RIG}"
[requirements]
ACK = ["ack"]
DISCARD = ["discard"]
SIZES = ["receive/sizes"]
"""


class Hanging(Tapped):
    """Takes so many packets, and then nothing more."""

    def __init__(self, packets, **options):
        super().__init__(**options)
        self.left = packets

    def receive(self, item, now_ns):
        self.left -= isinstance(item, Packet)
        if self.left >= 0:
            super().receive(item, now_ns)


def packets_in(run, monkeypatch, *selectors, **options):
    device = plug_in(monkeypatch, Tapped(**options))
    run(*selectors, bench=BENCH)
    return sum(isinstance(item, Packet) for item in device.items)


def failed_rules(done):
    return {rule for rule, verdict in done.rules.items() if verdict == "fail"}


@pytest.mark.parametrize("view", ["link", "console"])
def test_a_dead_unit_does_not_pass_by_its_silence(run, monkeypatch, view):
    plug_in(monkeypatch, Hanging(1, view=view))
    done = run("receive/discard/general", bench=BENCH)
    requirements = {each["id"]: each["verdict"] for each in done.report["requirements"]}
    assert (done.code, failed_rules(done)) == (1, {"recover"})
    assert (done.rules["discard"], requirements["DISCARD"]) == ("inconclusive", "inconclusive")
    assert "pass" not in done.rules.values()


def test_a_hang_names_the_last_packet_answered_and_the_first_that_was_not(run, monkeypatch):
    plug_in(monkeypatch, Hanging(3))
    done = run("receive/sizes/general", bench=BENCH)
    (scenario,) = done.report["scenarios"]
    assert (done.code, failed_rules(done), scenario["reason_code"]) == (1, {"recover"}, "hung")
    assert "The last packet that it answered was packet 3," in scenario["reason"]
    assert "The first packet that got no answer was packet 4," in scenario["reason"]


class Deaf(Hanging):
    """Its receiver hangs, but its console and its transmitter go on working."""

    def receive(self, item, now_ns):
        (Hanging if isinstance(item, Packet) else Tapped).receive(self, item, now_ns)


def test_output_after_the_first_unanswered_packet_is_not_called_the_last_answer(run, monkeypatch):
    plug_in(monkeypatch, Deaf(1))
    Path("own.toml").write_text(
        'title = "t"\nsteps = [{ send = "urgent" }, { request = "urgent", guaranteed = false }]\n'
        '[[check]]\nlike = "acked"\n'
    )
    done = run("own.toml", "--link", "sim://")
    reason = done.report["scenarios"][0]["reason"]
    assert "The first packet that got no answer was packet 2," in reason
    assert "Part of the device went on working after that" in reason
    assert "The last packet that it answered" not in reason


def test_a_hang_between_two_scenarios_is_the_devices_failure(run, cli, monkeypatch):
    plug_in(monkeypatch, Hanging(packets_in(run, monkeypatch, "receive/ack/urgent")))
    done = run("receive/ack/urgent", "receive/ack/general", bench=BENCH)
    assert (done.code, [each["verdict"] for each in done.report["scenarios"]]) == (1, ["pass", "fail"])
    assert "The first packet that got no answer was packet 1," in done.out
    assert " of receive/ack/urgent.\n" in done.out
    assert cli("replay", done.folder).code == 1


def test_a_late_hang_hides_no_earlier_failure(run, cli, monkeypatch):
    packets = packets_in(run, monkeypatch, "receive/ack", defect="late-ack")
    plug_in(monkeypatch, Hanging(packets + 2, defect="late-ack"))
    done = run("receive/ack", "receive/discard", "receive/sizes", "receive/ids", bench=BENCH)
    assert (done.code, failed_rules(done)) == (1, {"ack", "recover"})
    assert "error" not in done.rules.values()
    assert "FAIL  Rules that failed: ack, recover." in done.out
    causes = [(each["rule"], each["reason_code"]) for each in done.report["causes"]]
    assert causes == [("recover", "hung"), ("ack", "")]
    assert "CAUSE 1 of 2: the device hung (rule recover), in 1 scenario" in done.out
    with (done.folder / "matrix.csv").open() as file:
        matrix = {row["requirement"]: row for row in csv.DictReader(file)}
    assert (matrix["ACK"]["verdict"], matrix["ACK"]["fail"]) == ("fail", "receive/ack/urgent")
    assert matrix["SIZES"]["verdict"] == "inconclusive"

    assert cli("replay", done.folder, "--out", "again").code == 1
    replayed = json.loads((done.folder.parent / "again" / "report.json").read_text())
    assert (replayed["rules"], replayed["causes"]) == (done.report["rules"], done.report["causes"])


def test_a_unit_that_never_answered_is_a_bench_error(run, monkeypatch):
    plug_in(monkeypatch, Hanging(0))
    done = run("receive", bench=BENCH)
    assert (done.code, done.report["counts"]["error"], failed_rules(done)) == (3, 3, set())
