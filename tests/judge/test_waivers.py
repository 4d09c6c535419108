import json
from html import unescape
from pathlib import Path

import pytest

from stptester.trace.reader.traces import read_trace
from tests.stpiss.units import outcome_of

EEP = 'device.waive = [{ rule = "deliver-faulty", faults = ["eep", "eep-cut"], reason = "RFW-012" }]'
QUEUE = 'device.waive = [{ scenario = "buffers/priority/*", reason = "single <b>queue</b>" }]'
ROUNDS = ("after/fault", "after/control/reset")


@pytest.mark.parametrize("device", ["ordinary", "frugal"])
def test_a_waived_fault_is_excused_in_every_scenario_and_no_other_fault_is(device):
    selectors = "receive/deliver-faulty", "recover/fault/urgent"
    assert outcome_of("", *selectors, device=device, defect="drops-message-with-eep").failed == {
        "deliver-faulty"
    }
    excused = outcome_of(EEP, *selectors, device=device, defect="drops-message-with-eep")
    assert excused.passes and "deliver-faulty" in excused.rules("pass")
    assert outcome_of(EEP, *selectors, device=device, defect="drops-faulty-message").failed == {
        "deliver-faulty"
    }


def test_a_waived_fault_is_not_excused_under_another_rule():
    assert "discard" in outcome_of(EEP, "receive/discard/urgent", defect="ignores-eep").failed


@pytest.mark.parametrize(("faults", "passes"), [(["eep", "eep-cut"], True), (["crc-last"], False)])
def test_for_recover_a_fault_counts_for_the_packet_after_it(faults, passes):
    bench = f'device.waive = [{{ rule = "recover", faults = {faults} }}]'
    assert outcome_of(bench, "recover/fault/urgent", defect="deaf-after-eep").passes == passes


def test_a_waived_scenario_is_excused_and_no_other_is():
    waived, other = outcome_of(
        QUEUE, "buffers/priority/general+urgent", "buffers/priority-all", defect="no-priority"
    )
    assert (waived.verdict, other.verdict) == ("skipped", "fail")


def test_a_rule_and_a_scenario_together_cover_only_what_fits_both():
    bench = 'device.waive = [{ rule = "ack", scenario = "receive/sizes" }]'
    assert outcome_of(bench, "receive/sizes/urgent", defect="late-ack").passes
    assert "ack" in outcome_of(bench, "receive/ack/urgent", defect="late-ack").failed
    assert "sizes" in outcome_of(bench, "receive/sizes/urgent", defect="no-delivery").failed


@pytest.mark.parametrize(
    ("rule", "defect", "selectors"),
    [
        ("ack", "late-ack", ["receive/sizes/urgent", "receive/repeat/urgent"]),
        ("deliver", "pads-odd-payload", ["receive/sizes/urgent", "soak"]),
        ("sizes", "rejects-largest", ["receive/contents", "after/fault"]),
        ("resend", "no-resend", ["send/ack-match/urgent", "send/lifetime-staggered", "control/settings"]),
        ("ack-match", "accepts-any-ack-id", ROUNDS),
        ("ids", "id-per-kind", ROUNDS),
        ("lifetime", "immortal", ["after/fault", "buffers/full-queued/command", "control/settings"]),
    ],
)
def test_a_waived_rule_fails_no_other(rule, defect, selectors):
    assert outcome_of("", *selectors, defect=defect).failed - {rule}
    outcome = outcome_of(f'device.waive = ["{rule}"]', *selectors, defect=defect)
    assert outcome.rules("fail", "inconclusive") == set()


@pytest.mark.parametrize(
    ("waived", "defect", "rule", "selector"),
    [
        (["lifetime", "ack-match", "ids", "stop"], "no-resend", "resend", "send/resend/urgent"),
        (["ack-match", "ids"], "resent-command-first", "priority", "buffers/priority-all"),
        (["sizes", "recover", "repeat"], "late-ack", "ack", "receive/ack/urgent"),
        (["resend"], "accepts-faulty-ack", "ack-match", "send/ack-match/urgent"),
    ],
)
def test_waivers_hide_no_other_rules_defect(waived, defect, rule, selector):
    assert rule in outcome_of(f"device.waive = {waived}", selector, defect=defect).failed


@pytest.mark.parametrize("waiver", ['"ack"', '{ scenario = "*" }', '{ rule = "recover", scenario = "*" }'])
def test_a_dead_device_still_fails_recover(waiver):
    outcome = outcome_of(f"device.waive = [{waiver}]", "recover/restart", defect="deaf-after-second-restart")
    assert (outcome[0].verdict, "recover" in outcome.failed) == ("fail", True)


def test_every_report_gives_each_waiver_with_its_reason_and_what_it_excused(run):
    bench = EEP[:-1] + ', "repeat", ' + QUEUE.partition("[")[2]
    selectors = "receive/deliver-faulty/urgent", "receive/repeat/urgent"
    done = run(*selectors, "--link", "sim://?defect=drops-message-with-eep", bench=bench)
    eep, repeat, queue = done.report["waivers"]
    assert done.code == 0
    assert (eep["waiver"], eep["reason"], eep["failures"]) == (
        "deliver-faulty with eep or eep-cut",
        "RFW-012",
        1,
    )
    assert (repeat["unjudged"], repeat["excused"][0]["scenario"]) == (2, "receive/repeat/urgent")
    assert (queue["failures"], queue["excused"]) == (0, [])
    page = (done.folder / "report.html").read_text(encoding="utf-8")
    for text in (done.out, unescape(page)):
        assert all(
            each in text for each in ("RFW-012", eep["excused"][0]["failure"], "waiver excused nothing")
        )
    assert "single &lt;b&gt;queue" in page


def test_a_replay_can_add_a_waiver(run, cli):
    done = run("receive/deliver-faulty/urgent", "--link", "sim://?defect=drops-message-with-eep")
    (done.folder / "waived.toml").write_text(EEP)
    assert (done.code, cli("replay", done.folder, "--bench", done.folder / "waived.toml").code) == (1, 0)


@pytest.mark.parametrize(("faults", "code"), [(None, 1), (["data-crc"], 0), (["key"], 1)])
def test_rmap_has_waivers_too(run, faults, code):
    waiver = f"device.waive = [{{ faults = {json.dumps(faults)} }}]" if faults else ""
    done = run(
        "rmap/data-crc",
        "rmap/key",
        "--link",
        "sim://?defect=no-data-crc",
        bench=f'protocol = "rmap"\n{waiver}',
    )
    assert done.code == code


@pytest.mark.parametrize(
    ("waiver", "cause"),
    [
        ('{ reason = "x" }', "must name a rule, a scenario or faults"),
        ('{ rule = "dliver" }', "did you mean 'deliver'"),
        ('{ faults = "eep-cutt" }', "did you mean 'eep-cut'"),
        ('{ scenarios = "x" }', "did you mean 'scenario'"),
    ],
)
def test_a_bad_waiver_is_refused(run, waiver, cause):
    done = run(bench=f"[device]\nwaive = [{waiver}]")
    assert (done.code, "bench.toml:2" in done.err, cause in done.err) == (2, True, True), done.err


def test_a_packet_is_marked_mistakable_once_however_many_share_its_buffer(run):
    Path("bench.toml").write_text('device = { waive = ["ack-match"], buffer_packets = 30 }')
    done = run("buffers/full-waiting/general", "--bench", "bench.toml", "--link", "sim://")
    trace = read_trace(done.folder / done.report["scenarios"][0]["trace"])
    marked = [each.packet for each in trace.records() if "mistakable" in each.atoms]
    assert len(marked) == len(set(marked)) >= 30


@pytest.mark.parametrize("kind", ["urgent", "general"])
def test_a_waived_packet_that_the_tester_did_not_wait_for_leaves_no_doubt(kind):
    assert outcome_of(EEP, f"recover/fault/{kind}", device="fast", defect="drops-message-with-eep").passes
