import re
import tomllib

from stptester.stpiss.wire.faults import FAULTS, FOREIGN_FAULTS
from stptester.stpiss.wire.layout import Layout
from tests.stpiss.wire.layouts import PAGE, load


def test_the_table_shown_is_the_default():
    assert load(tomllib.loads(re.search(r"(?s)```toml\n(.*?)```", PAGE)[1])["layout"]) == Layout()


def test_every_fault_is_listed(cli):
    assert "`stptester list --names faults`" in PAGE
    listed = re.findall(r"  (\S+) +(faulty|foreign): (.*)", cli("list", "--names", "faults").out)
    assert listed == [(n, "foreign" if n in FOREIGN_FAULTS else "faulty", text) for n, text in FAULTS.items()]


def test_the_sample_output_is_real(cli):
    packet, output = re.search(r"(?s)\$ stptester decode (\w+)\n\.\.\.\n(.*?)```", PAGE).groups()
    assert cli("decode", packet).out.endswith(output)
