import json
from pathlib import Path

import pytest

from tests.pytest_plugin.projects import (
    report_of,
    run,
    served_device,
    unplugged_link,
    verdicts_in,
    write_test,
)

pytest_plugins = "pytester"

EXAMPLES = Path(__file__).parents[2] / "examples/pytest"
SEND = "stp.send('general')"
SIGTERM = "signal.raise_signal(signal.SIGTERM)"
LINK_ONLY = "--stp-link=sim://?observe=link"
NO_ACK = "--stp-link=sim://?defect=no-ack"


def test_the_example_passes_with_no_option(pytester):
    pytester.makepyfile((EXAMPLES / "test_device.py").read_text())
    run(pytester).assert_outcomes(passed=4)
    assert report_of(pytester)["verdict"] == "pass"


def test_every_step_runs(pytester):
    write_test(
        pytester,
        "stp.send(('urgent', 'general'), size=['odd', 9], count=2)",
        "stp.burst('general'); stp.wait('settled'); stp.queue(['general', 'urgent'])",
        "stp.request('urgent', ignore='all'); stp.acknowledge('all'); stp.codes('time', to='device')",
        "stp.restart(); stp.mix(3); stp.set('resend', to='50ms'); stp.console('flush')",
        "stp.check(ACKED); stp.check(like='in-order')",
        "stp.check('EF time_code & EF restart', over='Timeline')",
    )
    run(pytester).assert_outcomes(passed=1)


def test_a_false_formula_fails_at_its_line(pytester):
    false = "stp.check('AG(tester & snd -> AF ack)', rule='ack', says='It is acked.')"
    write_test(pytester, "stp.send('general', guaranteed=False)", "stp.check('EF snd')", false)
    result = run(pytester)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        [">*stp.check('AG*", "E*FAIL  test_it.py::test_it    rule ack*", "E*It is acked.", "E*no ack had*"]
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["stp.check(ACKED)"], "*Nothing to check*"),  # a probe is no trigger
        ([SEND], "*The test never called stp.check()*"),
        (["try: stp.check(ACKED)", "except BaseException: pass"], "*Nothing to check*"),
    ],
    ids=["vacuous", "no-check", "swallowed"],
)
@pytest.mark.parametrize("mark", ["", "@pytest.mark.xfail"])
def test_what_shows_nothing_is_inconclusive(pytester, lines, message, mark):
    write_test(pytester, *lines, mark=mark)
    result = run(pytester)
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([message, "INCONCLUSIVE test_it.py::test_it*"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED


def test_steps_give_values_and_may_follow_a_check(pytester):
    write_test(
        pytester,
        "assert stp.send('urgent').acked",
        "stp.check('AG !faulty')",
        "assert not stp.send('general', fault='crc-last').acked",
        "stp.request('urgent', size=5)",
        "assert len(stp.receive().payload) == 5",
        "stp.check('EF faulty')",
    )
    run(pytester).assert_outcomes(passed=1)
    assert report_of(pytester)["verdict"] == "pass"


def test_a_check_during_a_hold_is_judged_after_the_release(pytester):
    write_test(pytester, "stp.console('hold')", SEND, "stp.check(like='answered')")
    run(pytester).assert_outcomes(passed=1)
    run(pytester, NO_ACK).assert_outcomes(failed=1)


def test_a_caught_failure_hides_no_later_one(pytester):
    caught = "with pytest.raises(AssertionError): stp.check('AG !ack')"
    write_test(pytester, SEND, caught, "stp.send('urgent')")
    run(pytester, "--stp-link=sim://?defect=late-ack").assert_outcomes(failed=1)


def test_a_failure_can_be_expected_and_is_still_reported(pytester):
    write_test(pytester, SEND, "with pytest.raises(AssertionError): stp.check(ACKED)")
    run(pytester, NO_ACK).assert_outcomes(passed=1)
    assert report_of(pytester)["verdict"] == "fail"


def test_anything_unexpected_fails(pytester):
    pytester.makeconftest("""
        import pytest
        from spwlink import Packet
        from stptester.station.station import Station

        @pytest.fixture(autouse=True)
        def one_stray_packet(monkeypatch):
            strays, receive = [Packet(b"\\x20\\xfc"), None], Station.receive
            def with_stray(self, deadline_ns):
                return (self.now_ns() > 2e9 and strays and strays.pop()) or receive(self, deadline_ns)
            monkeypatch.setattr(Station, "receive", with_stray)
    """)
    write_test(pytester, SEND, "stp.wait('3s')", "stp.check(ACKED)")
    result = run(pytester)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*no report that the tester did not cause*"])


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["stp.console('hold')", "assert False"], "with driven_by = "),
        ([SEND, "stp.request('urgent')", "assert False"], "a way to make the device send"),
        (
            [SEND, "stp.check(like='delivered')", "stp.check(ACKED)"],
            "needs the device's test console*name it under",
        ),
        ([SEND, "pytest.skip('not today')"], "not today"),
        (["pass"], "does not use it"),
    ],
    ids=["first-step", "later-step", "view", "own", "unused"],
)
def test_what_the_bench_cannot_do_skips(pytester, lines, reason):
    write_test(pytester, *lines)
    result = run(pytester, LINK_ONLY)
    result.assert_outcomes(skipped=1)
    result.stdout.fnmatch_lines([f"SKIPPED*test_it.py:*{reason}*"])


def test_a_skipped_check_hides_no_failure(pytester):
    write_test(pytester, SEND, "stp.check(like='delivered')", "stp.check('AG(snd -> AG !ack)')")
    run(pytester, LINK_ONLY).assert_outcomes(failed=1)


def test_a_command_needs_permission_on_a_real_link(pytester):
    write_test(pytester, "stp.send('command')", "stp.check(ACKED)")
    with unplugged_link() as url:
        result = run(pytester, "--stp-link", url)
    result.assert_outcomes(skipped=1)
    result.stdout.fnmatch_lines(["SKIPPED*allow*"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stp.send('genral')", "ValueError: *did you mean 'general'?"),
        ("stp.send('general', fault='crc-lats')", "ValueError: *did you mean 'crc-last'?"),
        ("stp.wait(5)", "ValueError: wait: Expected 'str'*"),
        ("stp.send('general', count=9999, repeat=9)", "ValueError: *limit of 25,000 packets"),
        ("stp.check('AG !akc')", "ValueError: *did you mean 'ack'?"),
        ("stp.check(ACKED, rule='akc')", "ValueError: rule: unknown rule*"),
        ("stp.check(like='akced')", "ValueError: like: unknown check*"),
        ("stp.check()", "ValueError: *formula*"),
    ],
)
def test_a_mistake_names_its_cause(pytester, line, message):
    write_test(pytester, line)
    result = run(pytester, "--stp-out=out")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([f"E*{message}"])
    assert report_of(pytester)["verdict"] == "inconclusive"


def test_a_replay_gives_the_same_verdicts(pytester, cli):
    pytester.makepyfile(
        test_all="""
        import os, pytest
        def test_passes(stp): os.chdir(".."); stp.send("urgent"); stp.check(like="acked"); stp.check("EF ack")
        def test_fails(stp): stp.send("urgent"); stp.check(like="acked"); stp.check("AG !ack")
        def test_breaks(stp): stp.send("urgent"); stp.check(like="acked"); 1 / 0
        @pytest.mark.skip
        def test_marked(stp): pass
        """
    )
    pytester.chdir()
    run(pytester).assert_outcomes(passed=1, failed=2, skipped=1)
    live = report_of(pytester)
    assert list(verdicts_in(live).values()) == ["pass", "fail", "inconclusive", "skipped"]
    assert cli("replay", *(pytester.path / "logs").iterdir(), "--out", "again").code == 1
    again = json.loads(Path("again/report.json").read_text())
    assert [each["checks"] for each in again["scenarios"]] == [each["checks"] for each in live["scenarios"]]


def test_a_fixture_asked_for_late_is_concluded_too(pytester):
    pytester.makepyfile("def test_late(request): request.getfixturevalue('stp').send('general')")
    assert run(pytester).ret == pytest.ExitCode.TESTS_FAILED
    assert report_of(pytester)["verdict"] == "inconclusive"


def test_a_dead_device_is_a_bench_error(pytester):
    write_test(pytester, "stp.send('general', fault='crc-last')", "stp.check('AG(faulty -> AG !ack)')")
    with served_device(pytester) as device:
        device.deaf = True
        result = run(pytester, "--stp-bench=bench.toml")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*No sign of life*", "BENCH ERROR test_it.py::test_it*"])


@pytest.mark.parametrize("ending", ["1 / 0", "pytest.skip()", "raise KeyboardInterrupt", SIGTERM])
def test_hold_and_set_are_undone_however_the_test_ends(pytester, ending):
    write_test(pytester, "stp.set('resend', to='90ms')", "stp.console('hold')", ending)
    with served_device(pytester) as device:
        if ending == SIGTERM:
            pytester.runpytest_subprocess("--stp-bench=bench.toml")
        else:
            pytester.inline_run("--stp-bench=bench.toml", no_reraise_ctrlc=True)
    before, after = device.typed.decode().split("hold\n")
    assert "set resend 90" in before
    assert set(after.splitlines()) == {"release", "set resend 40"}
    assert report_of(pytester)["verdict"] != "pass"


def test_a_link_lost_among_the_steps_is_a_bench_error_and_is_opened_again(pytester):
    pytester.makepyfile("""
        from spwlink import LinkLostError
        from spwlink.loopback import LoopbackLink

        def unplugged(*_):
            raise LinkLostError("unplugged")

        def test_lost(stp, monkeypatch):
            stp.send("general")
            monkeypatch.setattr(LoopbackLink, "send", unplugged)
            stp.send("general")
            assert False

        def test_next(stp):
            stp.send("general")
            stp.check(like="acked")
    """)
    result = run(pytester)
    result.assert_outcomes(errors=1, passed=1)
    result.stdout.fnmatch_lines(["*the link was lost: unplugged", "BENCH ERROR *::test_lost*"])


def test_a_folder_that_cannot_be_made_is_a_bench_error(pytester):
    (pytester.path / "logs").touch()
    write_test(pytester, SEND, "stp.check(ACKED)")
    result = run(pytester)
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["ERROR logs: *choose another with --stp-out"])
