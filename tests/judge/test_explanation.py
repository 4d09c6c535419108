from pathlib import Path

import pytest


def told(run, selector, defect):
    """The cause's example, as the terminal has it."""
    out = run(selector, "--link", f"sim://?defect={defect}").out
    return out[out.index("CAUSE") : out.index("stptester show")]


@pytest.mark.parametrize(
    ("selector", "defect", "words"),
    [
        ("receive/discard/urgent", "no-length-check", "had injected the fault 'length-"),
        ("receive/ack/urgent", "ack-wrong-application", "application "),
        ("send/resend/urgent", "resend-new-id", "differs from the first transmission: packet_id is "),
        ("send/contents", "truncates-largest", "2047 bytes, expected 2048"),
    ],
)
def test_a_failure_names_the_fault_or_what_differs(run, selector, defect, words):
    assert words in told(run, selector, defect)


def test_a_missing_ack_is_told_once(run):
    text = told(run, "receive/ack-held", "no-ack")
    assert (text.count("no ack had come by"), text.count("gets its ack in time")) == (1, 1)


def test_a_wrong_ack_that_was_sent_is_not_called_lost(run):
    lines = told(run, "ack-match", "accepts-any-ack-id").splitlines()
    acks = [line for line in lines if "tester -> device  ack" in line]
    assert acks
    assert all("injected fault" in line and "the tester ignores it" not in line for line in acks)


def test_a_check_that_was_never_triggered_is_told_by_its_wording_or_else_its_formula(run, cli):
    done = run("receive/no-ack/urgent")
    out = cli("replay", done.folder, "--formula", "AG(faulty & qos_g -> AF ack)").out
    assert "Nothing to check: the formula's condition, `faulty & qos_g`, was never true." in out
    Path("own.toml").write_text(
        'title = "Mine"\nsteps = [{ send = "urgent" }]\n[[check]]\nlike = "faulty-not-acked"\n'
    )
    assert 'did not occur. The check is: "A faulty guaranteed packet is not' in run("own.toml").out


def test_a_step_inside_the_device_is_told_in_words_without_atoms(run):
    text = told(run, "send/resend/urgent", "slow-resend")
    assert "(the resend timer ran out)" in text
    assert "qos_g" not in text


def test_a_cause_counts_each_round_that_failed(run):
    out = run("receive/ack/urgent", "--link", "sim://?defect=no-ack", "--repeat", 6).out
    assert "rule ack, in 6 runs of 1 scenario\n" in out
