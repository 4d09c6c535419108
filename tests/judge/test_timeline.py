import pytest

from stptester.judge.timeline import entry_of
from stptester.records import Record
from stptester.stpiss.describer import Describer
from stptester.stpiss.settings import Bench
from tests.trace.traffic import MESSAGE, RECORDS

DESCRIBER = Describer(Bench())
ROLES = ["opening", "closing", "lost", "stale", "request", "fixed-id", "reused-id", "priming", "burst"]


def test_a_packet_is_decoded():
    moment = entry_of(RECORDS[0], DESCRIBER, marked=True)
    assert moment.text == "urgent, guaranteed, id 3, 40 bytes"
    assert (moment.direction, moment.packet, moment.marked) == ("out", 1, True)
    assert (moment.head, moment.size) == (MESSAGE[:32].hex(), len(MESSAGE))
    assert dict(moment.fields)["packet_id"] == 3


def test_without_a_codec_a_state_is_its_atoms():
    assert entry_of(RECORDS[0], None).text == "tester snd um"


@pytest.mark.parametrize(
    ("record", "text"),
    [
        (Record("state", 0, atoms=("p", "q"), bytes="40"), "p q"),
        (Record("state", 0, atoms=("p",), dir="in", bytes="not hex"), "p"),
        (Record("state", 0), "no atoms"),
        (Record("log", 0, dir="out", code=0x81), "control code 0x81"),
        (Record("log", 0, dir="in", line="x" * 500), "x" * 100 + "... (500 characters)"),
        (Record("state", 0, dir="out", link="restart"), "link restarted"),
        (Record("stall", 0, ns=3_000_000), "the tester's computer stalled for 3.00 ms"),
        (Record("delay", 0, ns=1_000_000), "allowing 1.00 ms for transmission on the link"),
        (Record("error", 0, note="unplugged"), "bench error: unplugged"),
        (Record("end", 0), "end of observation"),
        (Record("tick", 0), "tick"),
    ],
)
def test_other_records_in_words(record, text):
    assert entry_of(record, DESCRIBER).text == text


def test_every_role_has_words_of_its_own():
    texts = {entry_of(Record("state", 0, role=role), DESCRIBER).text for role in ROLES}
    assert len(texts) == len(ROLES)
    assert "no atoms (probe before the scenario)" in texts


def test_a_packet_is_called_left_over_only_if_it_was_judged_so():
    def text(*atoms):
        record = Record("state", 0, atoms=atoms, dir="in", bytes=MESSAGE.hex(), role="stale")
        return entry_of(record, DESCRIBER).text

    assert text("rcv", "stale").endswith("(left over from an earlier scenario)")
    assert "left over" not in text("rcv", "ack")
