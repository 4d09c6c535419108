from pathlib import Path

import pytest

from tests.trace.captures.samples import judged

SCENARIOS = ["receive/ack-held", "receive/ack-together", "control/timers", "recover/burst", "send/stop"]
DISTINCT = "device.distinct_payloads = true"


@pytest.mark.parametrize("link", ["sim://", "sim://?device=slow"])
def test_a_passing_trace_never_fails_as_a_capture(run, cli, link):
    live = run(*SCENARIOS, "--link", link)
    assert live.code == 0
    Path("distinct.toml").write_text(DISTINCT)
    codes = {}
    for trace in live.folder.glob("*.jsonl"):
        assert cli("export", trace, "--out", f"{trace.stem}.pcapng").code == 0
        cli("import", f"{trace.stem}.pcapng", "--bench", "distinct.toml", "--out", trace.name)
        codes[trace.stem] = cli("replay", trace.name).code
    assert set(codes.values()) == {0, 4}, codes


def as_captures(cli, live):
    for trace in live.folder.glob("*.jsonl"):
        assert cli("export", trace, "--out", f"{trace.stem}.pcapng").code == 0
        yield judged(cli, Path(f"{trace.stem}.pcapng").read_bytes(), DISTINCT)


def test_telemetry_whose_acks_queue_behind_a_burst_does_not_fail_as_a_capture(run, cli):
    bench = f'{DISTINCT}\ndevice.driven_by = "telemetry"'
    live = run("recover/burst", "--link", "sim://?device=plodding&observe=link", bench=bench)
    assert live.code == 0
    assert {result.verdict for result in as_captures(cli, live)} == {"inconclusive"}


@pytest.mark.parametrize(
    ("defect", "scenario", "rule"),
    [
        ("late-ack", "receive/ack/urgent", "ack"),
        ("ack-wrong-id", "receive/ack/urgent", "ack-format"),
        ("ack-plain", "receive/no-ack/urgent", "no-ack"),
        ("ack-faulty", "receive/discard/command", "discard"),
        ("any-destination", "receive/foreign/command", "foreign"),
        ("sends-bad-crc", "send/stop/urgent", "send"),
        ("sends-plain-twice", "send/sizes/command", "send-once"),
        ("slow-resend", "send/resend/command", "resend"),
        ("ignores-acks", "send/stop/urgent", "stop"),
        ("immortal", "send/resend/command", "lifetime"),
    ],
)
def test_a_defect_fails_its_rule_as_a_capture_too(run, cli, defect, scenario, rule):
    live = run(scenario, "--link", f"sim://?defect={defect}")
    assert [result.failed for result in as_captures(cli, live)] == [{rule}]
