import pytest

from stptester.judge.explanation import in_words
from stptester.logic.parser import parse
from stptester.stpiss.observer.atoms import VOCABULARY


def told(run, selector, defect):
    """The cause's example, as the terminal has it."""
    out = run(selector, "--link", f"sim://?defect={defect}").out
    return out[out.index("CAUSE") : out.index("stptester show")]


@pytest.mark.parametrize(
    ("selector", "defect", "words"),
    [
        ("receive/discard/urgent", "no-length-check", "The injected fault was length-"),
        ("receive/ack/urgent", "ack-wrong-application", "application "),
        ("send/resend/urgent", "resend-new-id", "beside its first sending, packet_id "),
        ("send/contents", "truncates-largest", "2047 bytes in place of 2048"),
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
    assert all("injected fault" in line and "treated as lost" not in line for line in acks)


def test_a_trigger_is_told_in_words():
    meaning = {name: atom.meaning for name, atom in VOCABULARY.atoms.items()}
    words = in_words(parse("tester & requested & resent & qos_g & !faulty"), VOCABULARY)
    assert words == f"{meaning['requested']}, and {meaning['resent']} (guaranteed, not faulty)"
