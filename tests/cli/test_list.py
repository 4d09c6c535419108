import re

import pytest

from stptester.bench.checks import common_checks
from stptester.protocol import PROTOCOLS, suite_named


def test_a_skip_gives_first_the_reason_that_no_setting_can_mend(cli):
    done = cli("list", "recover/restart", "--link", "ssdtp://127.0.0.1:1")
    assert "skipped: needs a link adapter that supports restart" in done.out


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_names_lists_every_atom_check_and_fault(cli, protocol):
    def listed(names):
        return re.findall(r"(?m)^  (\S+) ", cli("list", "--names", names, "--protocol", protocol).out)

    assert listed("atoms") == list(suite_named(protocol).vocabulary.atoms)
    assert listed("checks") == list(common_checks(protocol))
    assert listed("faults") == list(suite_named(protocol).faults)


def test_names_gives_each_ones_meaning(cli):
    assert re.search(r"\n  delivered +console +the console says", cli("list", "--names", "atoms").out)
    assert re.search(r"\n  acked +rule ack: .*\n +AG\(tester & snd", cli("list", "--names", "checks").out)
    assert re.search(r"\n  overrun +a verified", cli("list", "--names", "faults", "--protocol", "rmap").out)


def test_names_takes_no_selector(cli):
    assert cli("list", "ack", "--names", "atoms").code == 2
