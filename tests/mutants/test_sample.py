"""`python -m mutants` tries them all."""

from random import Random

import pytest

from mutants.subject import SUBJECTS, Mutant, subject_of
from mutants.trial import dormant_sample, run_against, try_mutant
from stptester.bench.selection import select


def sample(protocol):
    subject = subject_of(protocol)
    killable = [each for each in subject.mutants() if each.change not in subject.equivalent]
    return [*Random(1).sample(killable, 16), *dormant_sample(subject, 6, 1)]


@pytest.mark.parametrize(
    ("protocol", "mutant"), [(name, each) for name in SUBJECTS for each in sample(name)], ids=str
)
def test_a_mutant_does_not_pass(protocol, mutant):
    assert try_mutant(protocol, mutant).verdict != "pass"


@pytest.mark.parametrize("protocol", SUBJECTS)
def test_the_unchanged_copy_passes_and_every_equivalent_mutant_exists(protocol):
    subject = subject_of(protocol)
    for bench in subject.benches():
        assert run_against(subject, None, bench, select(subject.likeliest(""), protocol)).verdict == "pass"
    assert {name.partition("  [after")[0] for name in subject.equivalent} <= set(map(str, subject.mutants()))


def test_a_dormant_mutant_passes_until_its_upheaval_and_leaves_the_tester_alone():
    subject = subject_of("stp-iss")
    mutant = Mutant("stptester.stpiss.node.node", "_receive_data: self.acknowledge(packet) => pass", "reset")
    outcome = run_against(
        subject, mutant, subject.benches()[0], select(["receive/ack", "after/control/reset"])
    )
    assert outcome == ("fail", "after/control/reset")
