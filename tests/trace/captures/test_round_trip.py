from pathlib import Path

import pytest

SCENARIOS = ["receive/ack-held", "receive/ack-together", "control/timers", "recover/burst", "send/stop"]


@pytest.mark.parametrize("link", ["sim://", "sim://?device=slow"])
def test_a_passing_trace_never_fails_as_a_capture(run, cli, link):
    live = run(*SCENARIOS, "--link", link)
    assert live.code == 0
    Path("distinct.toml").write_text("device.distinct_payloads = true")
    codes = {}
    for trace in live.folder.glob("*.jsonl"):
        assert cli("export", trace, "--out", f"{trace.stem}.pcapng").code == 0
        cli("import", f"{trace.stem}.pcapng", "--bench", "distinct.toml", "--out", trace.name)
        codes[trace.stem] = cli("replay", trace.name).code
    assert set(codes.values()) == {0, 4}, codes
