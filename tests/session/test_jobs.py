import shutil
from pathlib import Path

import pytest


def verdicts(done):
    return [(each["id"], each["verdict"], each["trace"]) for each in done.report["scenarios"]]


@pytest.mark.parametrize(
    "arguments",
    [
        ("receive/ack", "receive/discard", "send/resend", "--link", "sim://?defect=no-crc-check"),
        ("rmap/key", "rmap/read-extra", "--protocol", "rmap", "--link", "sim://?defect=any-key"),
    ],
    ids=["stp-iss", "rmap"],
)
def test_jobs_give_the_same_verdicts_in_the_same_order(run, arguments):
    alone, spread = run(*arguments), run(*arguments, "--jobs", 2)
    assert (spread.code, verdicts(spread)) == (1, verdicts(alone))
    assert {verdict for _, verdict, _ in verdicts(alone)} == {"pass", "fail"}


def test_a_device_that_an_earlier_scenario_spoilt_fails_with_any_number_of_jobs(run):
    arguments = "recover/restart", "after/restart", "--link", "sim://?defect=deaf-after-second-restart"
    alone, spread = run(*arguments), run(*arguments, "--jobs", 2)
    assert (spread.code, verdicts(spread)) == (1, verdicts(alone))


@pytest.mark.needs("iverilog")
@pytest.mark.unix("hdl://")
def test_fail_fast_reports_each_scenario_that_had_begun(run):
    shutil.copytree(Path(__file__).parents[2] / "examples" / "hdl" / "stp-iss", "design")
    done = run("receive/discard", "receive", "--bench", "design/defect.toml", "--jobs", 2, "--fail-fast")
    traces = sorted(path.name for path in done.folder.glob("*.jsonl"))
    assert (done.code, [trace for _, _, trace in verdicts(done)]) == (1, traces)
    assert len(traces) <= 16


@pytest.mark.parametrize(
    ("options", "cause"),
    [(("--jobs", 2, "--link", "ssdtp://127.0.0.1:1"), "simulated time"), (("--wave",), "needs an hdl://")],
)
def test_other_links_refuse_these_options(run, options, cause):
    done = run(*options)
    assert done.code == 2
    assert cause in done.err
