import pytest

from tests.pytest_plugin.projects import report_of, run, write_test

STEPS = (
    "stp.command('verified-write', length=[4, 12], fault=['none', 'data-crc'])",
    "stp.write(0xA000_0100, b'\\x12\\x34'); stp.read(0xA000_0100, expect='1f34', mask=b'\\xf0\\xff')",
    "stp.overlap(1); stp.sweep(); stp.mix(3); stp.wait('reply_within')",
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
