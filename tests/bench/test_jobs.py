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


def test_fail_fast_reports_each_scenario_that_had_begun(run):
    done = run("receive", "--link", "sim://?defect=no-ack", "--jobs", 2, "--fail-fast")
    traces = sorted(path.name for path in done.folder.glob("*.jsonl"))
    assert [trace for _, _, trace in verdicts(done)] == traces
    assert len(traces) <= 16


@pytest.mark.parametrize(
    ("options", "cause"),
    [(("--jobs", 2, "--link", "ssdtp://127.0.0.1:1"), "simulated time"), (("--wave",), "needs an hdl://")],
)
def test_other_links_refuse_these_options(run, options, cause):
    done = run(*options)
    assert done.code == 2
    assert cause in done.err
