"""The suite on a layout whose fields are tables."""

import pytest

from stptester.stpiss.wire.packet import Decoded, Fault, Status
from tests.stpiss.units import outcome_of
from tests.stpiss.wire.layouts import REAL_TEXT


def overlooking(fault):
    class Overlooks:
        def classify(self, data, eep):
            decoded = super().classify(data, eep)
            return Decoded(Status.CORRECT, (), decoded.packet) if decoded.faults == (fault,) else decoded

    return Overlooks


def deaf_to(name, value):
    class Deaf:
        def classify(self, data, eep):
            return super().classify(b"" if (name, value) in self.codec.fields(data) else data, eep)

    return Deaf


class DropsUntrusted:
    def should_deliver(self, decoded, packet):
        return Fault.HEADER_CRC not in decoded.faults and super().should_deliver(decoded, packet)


def test_a_unit_that_varies_its_forms_passes_the_whole_suite():
    assert outcome_of(REAL_TEXT, device="untidy").passes


def test_a_unit_may_drop_a_message_whose_header_crc_is_wrong():
    assert outcome_of(REAL_TEXT, "deliver-faulty", habit=DropsUntrusted).passes


@pytest.mark.parametrize("fault", [Fault.HEADER_CRC, Fault.RESERVED, Fault.LENGTH])
def test_a_unit_that_leaves_out_one_check_fails(fault):
    assert "discard" in outcome_of(REAL_TEXT, "receive/discard/urgent", habit=overlooking(fault)).failed


@pytest.mark.parametrize(("name", "value"), [("has_time", 1), ("kind", 6)])
def test_a_unit_that_knows_only_one_form_fails(name, value):
    assert "ack" in outcome_of(REAL_TEXT, "receive/ack/general", habit=deaf_to(name, value)).failed


def test_a_unit_that_knows_only_one_code_of_an_ack_fails():
    bench = "layout.kinds.ack = [3, 7]"
    assert outcome_of(bench, "send/stop/general").passes
    assert "stop" in outcome_of(bench, "send/stop/general", habit=deaf_to("kind", 7)).failed
