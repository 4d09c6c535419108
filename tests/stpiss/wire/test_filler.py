import pytest

from stptester.stpiss.wire.filler import filler_names, filler_warnings
from stptester.stpiss.wire.layout import Layout
from tests.bench.rigs import write_bench
from tests.stpiss.wire.layouts import REAL, load

ACK_FIELDS = list(Layout().ack.fields)


def test_what_steers_or_is_judged_is_no_filler():
    assert filler_names(REAL) == ["time", "return_path", "reserved"]


@pytest.mark.parametrize(
    ("name", "what"),
    [
        *(("header_crc", "a CRC"), ("Checksum", "a CRC"), ("data_len", "a length"), ("seq_no", "an id")),
        *(("msg_id", "an id"), ("destinaton", "a misspelt destination"), ("valid", None), ("silent", None)),
    ],
)
def test_a_name_that_suggests_a_meaning_is_warned_of(name, what):
    warnings = filler_warnings(load({"ack": {"fields": [*ACK_FIELDS, f"{name}:8"]}}))
    assert [each.split("looks like ")[1].partition(".")[0] for each in warnings] == [what] * bool(what)


def test_a_header_crc_typed_as_filler_is_told_everywhere_and_stays_provisional(run, cli):
    bench = f"layout.ack.fields = {[*ACK_FIELDS, 'header_crc:8']}"
    done, doctor = run("receive/ack/urgent", bench=bench), cli("doctor", "--bench", write_bench(bench))
    assert done.report["provisional_layout"]
    for text in (done.out, doctor.out, (done.folder / "report.html").read_text(encoding="utf-8")):
        assert "never judged: reserved, secondary_header, header_crc." in text
        assert "header_crc is treated as spare, but looks like a CRC" in text
    assert "The layout of your ack packets has not been checked" in doctor.out
