import pytest

from mutants.causes import MOST_CAUSES, defects, mutants
from mutants.subject import SUBJECTS, subject_of
from stptester.protocol import suite_named

SAMPLE = [*defects("stp-iss", 3), *defects("rmap", 2), mutants("stp-iss")[0], mutants("rmap")[0]]


@pytest.mark.parametrize("device", SAMPLE, ids=lambda device: device.name)
def test_the_first_of_few_causes_names_the_broken_rule(device):
    rules = device.causes()
    assert rules[0] in device.breaks
    assert len(rules) <= MOST_CAUSES


@pytest.mark.parametrize("protocol", SUBJECTS)
def test_the_labels_name_todays_mutants_and_rules(protocol):
    changes = {each.change for each in subject_of(protocol).mutants()}
    for device in mutants(protocol):
        assert device.name in changes
        assert set(device.breaks) <= set(suite_named(protocol).rules)
