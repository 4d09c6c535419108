"""A unit with no console, judged by the packets that it sends of its own accord."""

import json

import pytest
from msgspec.structs import replace

from stptester.report.sentences import sentence
from stptester.stpiss.node.lifecycle import State
from stptester.stpiss.wire.packet import Kind
from stptester.text import MILLISECOND
from tests.bench.rigs import RIG, Tapped, plug_in, write_bench
from tests.stpiss.units import outcome_of

HEARTBEAT = 'device.driven_by = "telemetry"\n'
BENCH = HEARTBEAT + "device.distinct_payloads = true\n"
SENDING = {"resend", "stop", "ack-match", "lifetime", "ids", "send", "send-once"}


def on_the_link(bench, *selectors, **unit):
    return outcome_of(bench, *selectors, view="link", **unit)


def test_the_link_alone_judges_fifteen_rules(run):
    done = run("--link", "sim://?observe=link", bench=BENCH)
    passed = {rule for rule, verdict in done.rules.items() if verdict == "pass"}
    assert (done.code, len(passed), passed >= SENDING) == (0, 15, True)


@pytest.mark.parametrize(
    ("rule", "defect"),
    [
        *(("resend", each) for each in ("no-resend", "slow-resend", "fast-resend-urgent", "resend-new-id")),
        *(("stop", each) for each in ("ignores-acks", "ignores-ack-of-resend")),
        *(("ack-match", f"accepts-any-ack-{each}") for each in ("id", "source", "application")),
        *(("ack-match", f"accepts-{each}") for each in ("ack-top-bit", "lower-ack-ids", "ack-with-eep")),
        *(("ack-match", "accepts-faulty-ack"), ("ack-match", "ack-frees-all")),
        *(("lifetime", each) for each in ("immortal", "long-lifetime-command")),
        *(("ids", each) for each in ("constant-id", "id-per-kind", "id-from-count")),
        *(
            ("send-once", "sends-plain-twice"),
            ("send-once", "resends-plain-command"),
            ("send", "sends-bad-crc"),
        ),
    ],
)
def test_a_defect_that_shows_on_the_link_is_caught(rule, defect):
    assert rule in on_the_link(BENCH, rule, defect=defect).failed


@pytest.mark.parametrize("bench", [BENCH, HEARTBEAT], ids=["distinct", "not-distinct"])
@pytest.mark.parametrize("device", ["fast", "slow", "unusual-ids"])
def test_an_odd_unit_passes(bench, device):
    assert on_the_link(bench, "send/", device=device).passes


def test_a_lifetime_that_is_a_little_short_fails_nothing_and_leaves_resend_in_doubt():
    outcome = on_the_link(BENCH, "lifetime", "resend", defect="short-lifetime-general")
    assert (outcome.failed, outcome.rules("inconclusive")) == (set(), {"resend"})


@pytest.mark.parametrize("bench", [BENCH, HEARTBEAT], ids=["distinct", "not-distinct"])
def test_a_unit_that_resends_only_once_fails(bench):
    outcome = on_the_link(bench, "send/resend/", truth=bench + "device.max_sendings = 2")
    assert ([each.verdict for each in outcome], outcome.failed) == (["fail"] * 3, {"resend"})


@pytest.mark.parametrize("bench", [BENCH, HEARTBEAT], ids=["distinct", "not-distinct"])
def test_one_packet_that_stops_early_may_have_been_queued(bench):
    class QueuedAtFirst:
        """What is requested in the first 300 ms has spent most of its lifetime before it is sent."""

        def request(self, request, now_ns):
            self.queued = now_ns < 300 * MILLISECOND
            return super().request(request, now_ns)

        def lifetime_ns(self, packet):
            return 60 * MILLISECOND if self.queued else super().lifetime_ns(packet)

    (result,) = on_the_link(bench, "send/resend/general", habit=QueuedAtFirst)
    assert result.verdict == "inconclusive"
    assert "its lifetime may really have ended" in sentence(result.reason)


def test_a_constant_heartbeat_on_a_reused_id_passes_and_leaves_three_rules_unjudged():
    class Constant:
        def request(self, request, now_ns):
            return super().request(replace(request, payload=bytes(len(request.payload))), now_ns)

    outcome = on_the_link(HEARTBEAT, "send/", device="unusual-ids", habit=Constant)
    assert outcome.passes
    assert SENDING - outcome.rules("pass") == {"stop", "lifetime", "send-once"}
    assert "resend" in on_the_link(HEARTBEAT, "resend", defect="no-resend", habit=Constant).failed


@pytest.mark.parametrize("device", ["ordinary", "unusual-ids", "slow"])
def test_no_false_ack_matches_a_waiting_packet(run, monkeypatch, device):
    unit = plug_in(monkeypatch, Tapped(BENCH, device, view="link"))
    node, freeing = unit._node, []
    receive = node.receive

    def noting(data, eep, now_ns):
        waiting = len(node.entries())
        decoded = receive(data, eep, now_ns)
        freeing.append(len(node.entries()) < waiting)
        return decoded

    monkeypatch.setattr(node, "receive", noting)
    done = run("send/ack-match", "send/ack-near-miss", "--link", "sim://?observe=link", bench=BENCH)
    records = [
        json.loads(line)
        for path in sorted(done.folder.glob("*.jsonl"))
        for line in path.read_text().splitlines()
    ]
    sent = [each for each in records if each.get("dir") == "out" and "bytes" in each]
    false_acks = [
        (each["fault"], freed) for each, freed in zip(sent, freeing, strict=False) if "fault" in each
    ]
    assert done.code == 0
    assert {"id-top-bit", "application", "crc-last"} <= {fault for fault, _ in false_acks}
    assert [fault for fault, freed in false_acks if freed] == []


def test_a_kind_that_the_unit_does_not_send_is_skipped_and_a_silent_unit_passes_no_sending_rule():
    class OnlyGeneral:
        def request(self, request, now_ns):
            return request.kind is Kind.GENERAL and super().request(request, now_ns)

    outcome = on_the_link(BENCH, "send/resend/", "send/ids", habit=OnlyGeneral)
    assert [each.verdict for each in outcome] == ["skipped", "skipped", "pass", "pass"]
    assert "no guaranteed command packet within telemetry_within" in sentence(outcome[0].reason)
    assert not on_the_link(BENCH, "send/", defect="never-sends").rules("pass", "fail") & SENDING


def test_ids_does_not_pass_unless_packets_were_seen_to_wait_together():
    class OneAtATime:
        def request(self, request, now_ns):
            return not self.entries() and super().request(request, now_ns)

    outcome = on_the_link(BENCH, "send/", defect="constant-id", habit=OneAtATime)
    assert "resend" in outcome.rules("pass")
    assert "ids" not in outcome.rules("pass", "fail")


def test_legal_differences_hold_for_telemetry_too():
    stated = BENCH + 'device.max_sendings = 3\ndevice.resend_may_change = ["reserved"]'
    assert on_the_link(stated, "resend", "stop").passes
    assert "resend" in on_the_link(stated, "resend", truth=stated.replace("3", "4")).failed


@pytest.mark.parametrize("allowed", [False, True])
def test_no_ack_is_withheld_on_a_real_link_unless_that_is_allowed(run, monkeypatch, allowed):
    unit = plug_in(monkeypatch, Tapped(BENCH, view="link"))
    states = set()
    monkeypatch.setattr(unit._node, "rank", lambda entry: states.add(entry.state) or (0, entry.turn))
    done = run("send/", "--link", RIG, bench=BENCH + 'device.allow = ["withhold-acks"]' * allowed)
    assert (done.code, State.RESEND_DUE in states) == (0, allowed)
    assert done.rules["resend"] == ("pass" if allowed else "skipped")
    assert ('add "withhold-acks" to `allow`' in done.out) != allowed


def test_a_replay_that_labels_anew_gives_the_same_verdicts(run, cli):
    done = run(
        "send/ack-match/urgent", "--link", "sim://?observe=link&defect=accepts-faulty-ack", bench=BENCH
    )
    again = cli("replay", done.folder, "--bench", "bench.toml")
    assert (done.code, again.code) == (1, 1)
    assert done.report["scenarios"][0]["reason"] in again.out


def test_doctor_tells_what_telemetry_it_overhears(cli):
    done = cli("doctor", "--bench", write_bench(HEARTBEAT), "--link", "sim://?observe=link")
    assert done.code == 0
    assert "guaranteed telemetry: command, general, urgent" in done.out
    assert "distinct_payloads = true" in done.out
