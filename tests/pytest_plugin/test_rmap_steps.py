import signal

import pytest

from tests.pytest_plugin.projects import report_of, run, write_test
from tests.rmap.rigs import Witness, bench_text, plug_in

STEPS = (
    "stp.command('verified-write', length=[4, 12], fault=['none', 'data-crc'])",
    "stp.write(0xA000_0100, b'\\x12\\x34'); stp.read(0xA000_0100, expect='1f34', mask=b'\\xf0\\xff')",
    "stp.overlap(1); stp.sweep(); stp.mix(3); stp.wait('reply_within'); stp.wait('settled')",
    "stp.check(like='register-accepted'); stp.check(like='verify-protects')",
)


@pytest.mark.parametrize(
    ("link", "outcome"), [("sim://", "passed"), ("sim://?defect=verifies-too-late", "failed")]
)
def test_rmap_steps(pytester, link, outcome):
    write_test(pytester, *STEPS)
    run(pytester, "--stp-protocol=rmap", f"--stp-link={link}").assert_outcomes(**{outcome: 1})
    assert report_of(pytester)["protocol"] == "rmap"


def test_a_step_of_the_other_protocol_is_a_mistake(pytester):
    write_test(pytester, "stp.send('general')")
    run(pytester, "--stp-protocol=rmap").stdout.fnmatch_lines(["*ValueError: RMAP has no step 'send'*"])


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no SIGHUP")
def test_scratch_is_put_back_after_the_terminal_closes(pytester, monkeypatch):
    target, signals = plug_in(monkeypatch, Witness(bench_text())), [signal.SIGHUP]

    def hang_up_once_changed():
        if signals and target.scratch()[100:] != target.at_first[100:]:
            signal.raise_signal(signals.pop())

    target.on_packet = hang_up_once_changed
    write_test(pytester, "stp.sweep(); stp.sweep()")
    pytester.runpytest("--stp-bench=truth.toml", no_reraise_ctrlc=True)
    assert (signals, target.scratch()) == ([], target.at_first)
