import json

import pytest

from stptester.bench.selection import shipped, shipped_folder
from tests.pytest_plugin.projects import SCENARIO, report_of, run, unplugged_link, verdicts_in, write_test

pytest_plugins = "pytester"

SIM = "--stp-link=sim://"


@pytest.fixture(autouse=True)
def scenario(pytester):
    return pytester.makefile(".toml", **{"mine/link/ack": SCENARIO})


def test_each_expansion_is_a_test_and_all_share_one_run(pytester):
    result = run(pytester, "--stp-out=out", "--stp-seed=7", "mine")
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["SIMULATED*", "PROVISIONAL LAYOUT*", "Reports: out?report.html*"])
    report = report_of(pytester)
    assert verdicts_in(report) == {"link/ack/urgent": "pass", "link/ack/general": "pass"}
    assert (report["verdict"], report["seed"]) == ("pass", 7)
    assert (pytester.path / "out/junit.xml").is_file()


def test_selection_by_id_and_by_name(pytester):
    run(pytester, SIM, "mine", "-k", "link/ack/urgent").assert_outcomes(passed=1, deselected=1)
    assert report_of(pytester)["verdict"] == "pass"
    run(pytester, SIM, "mine/link/ack.toml::ack/general").assert_outcomes(passed=1)


def test_the_shipped_suite_is_collected_with_resets_last_and_leaves_no_folder(pytester):
    collected = pytester.inline_run("--collect-only", "--stp-out=out", shipped_folder())
    items = collected.getcall("pytest_collection_finish").session.items
    assert sorted(item.name for item in items) == sorted(each.id for each in shipped())
    assert "reset" in items[-1].name
    assert not (pytester.path / "out").exists()


def test_without_an_option_no_toml_file_is_collected(pytester):
    assert run(pytester).ret == pytest.ExitCode.NO_TESTS_COLLECTED
    assert not (pytester.path / "logs").exists()


def test_other_toml_files_are_left_alone(pytester):
    pytester.makepyprojecttoml('[project]\nname = "x"')
    pytester.makefile(".toml", bench="[device]\nname = 'x'", other="title = 'Notes'\n[job]\nsteps = 3")
    (pytester.path / "._ack.toml").write_bytes(b"\xff\x00")
    run(pytester, "--stp-bench", "bench.toml").assert_outcomes(passed=2)
    run(pytester, "--stp-bench=bench.toml", "bench.toml", "pyproject.toml", "mine").assert_outcomes(passed=2)


def test_a_file_as_windows_saves_it(pytester, scenario):
    scenario.unlink()
    text = "\ufeff" + SCENARIO.replace("steps", "Steps").replace("\n", "\r\n")
    scenario.with_name("ACK.TOML").write_bytes(text.encode())
    run(pytester, SIM).assert_outcomes(passed=2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            SCENARIO.replace("send", "sned").encode(),
            "*ack.toml:3: *unknown step 'sned'; did you mean 'send'?",
        ),
        (b"steps = [", "*ack.toml:1: not valid TOML*"),
        (SCENARIO.encode("utf-16"), "*ack.toml:1: not UTF-8*"),
        (SCENARIO.replace('}" }', '}", count = 9999, repeat = 9 }').encode(), "*past the limit*"),
    ],
    ids=["step", "syntax", "encoding", "size"],
)
def test_a_bad_scenario_is_a_collection_error(pytester, scenario, content, message):
    scenario.write_bytes(content)
    result = run(pytester, SIM)
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([message])
    result.stdout.no_fnmatch_line("*Traceback*")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--stp-bench=bench.toml", "ERROR: bench.toml:2: *did you mean 'address'?"),
        ("--stp-bench=missing.toml", "ERROR: missing.toml: No such file*"),
        ("--stp-link=smi://", "ERROR: *smi*"),
        ("--stp-link=", "ERROR: the URL given for the link is empty"),
        ("--stp-seed=-1", "ERROR: the seed must lie between*"),
        ("--stp-out=earlier", "ERROR: earlier: holds an earlier run*--stp-out"),
    ],
)
def test_bad_options_are_usage_errors(pytester, option, message):
    pytester.makefile(".toml", bench="[device]\nadress = 3")
    pytester.makefile(".json", **{"earlier/report": "{}"})
    result = run(pytester, option)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])


def test_a_failure_tells_its_story(pytester):
    result = run(pytester, "--stp-link=sim://?defect=never-ack", "mine")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(
        ["FAIL  link/ack/urgent    rule ack (published)", "*no ack had come*", "*stptester show logs*"]
    )
    result.stdout.no_fnmatch_line("*.py:*")


def test_a_vacuous_check_is_inconclusive(pytester, scenario):
    scenario.write_text(SCENARIO.replace("acked", "resent"))
    result = run(pytester, SIM)
    result.assert_outcomes(errors=2)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["*Nothing to check*", "INCONCLUSIVE mine/link/ack.toml::ack/urgent*"])


def test_an_unplugged_link_is_a_bench_error(pytester):
    with unplugged_link() as url:
        result = run(pytester, "--stp-link", url)
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["*cannot open the link*", "BENCH ERROR mine/link/ack.toml::ack/urgent*"])
    assert report_of(pytester)["verdict"] == "error"


def test_skips_give_their_reason_and_alone_are_no_success(pytester, scenario):
    scenario.write_text(SCENARIO.replace("acked", "delivered"))
    result = run(pytester, "--stp-link=sim://?observe=link")
    result.assert_outcomes(skipped=2)
    result.stdout.fnmatch_lines(
        ["SKIPPED [[]2[]] mine?link?ack.toml:1: needs the device's test console*name it under *"]
    )
    assert result.ret == pytest.ExitCode.NO_TESTS_COLLECTED


def test_a_session_that_stops_early_does_not_report_a_pass(pytester):
    pytester.makepyfile(test_broken="def test_broken(): assert False")
    write_test(pytester, "stp.send('general')", "stp.check(ACKED)")
    run(pytester, SIM, "-x").assert_outcomes(passed=2, failed=1)
    report = report_of(pytester)
    assert (report["verdict"], report["reason"]) == (
        "inconclusive",
        "The run stopped after 2 of 3 scenarios.",
    )


@pytest.mark.needs("xdist")
def test_xdist_is_refused_on_a_real_link(pytester):
    with unplugged_link() as url:
        result = run(pytester, "--stp-link", url, "-n2")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*cannot share a real link*"])


@pytest.mark.needs("xdist")
def test_xdist_on_the_simulator_gives_one_report(pytester):
    write_test(pytester, "stp.check(ACKED)")
    result = run(pytester, "--stp-out=out", "-n2")
    result.assert_outcomes(passed=2, errors=1)
    result.stdout.fnmatch_lines(["INCONCLUSIVE test_it.py::test_it*"])
    report = json.loads((pytester.path / "out/report.json").read_text())
    assert report["counts"] == {"pass": 2, "inconclusive": 1}
