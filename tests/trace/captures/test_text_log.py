import pytest

from stptester.errors import InputError
from stptester.settings import LinkSettings
from stptester.stpiss.settings import Bench
from stptester.trace.captures import capture, text_log
from stptester.trace.captures.capture import traffic_of
from stptester.trace.captures.text_log import read_text_log
from tests.trace.traffic import ACK, MESSAGE

TRAFFIC = [(0, "out", "a1b2c3", False), (2_500_000, "in", "0dee", True)]


@pytest.fixture
def read(tmp_path):
    def read(text, bench=None):
        (tmp_path / "log.txt").write_bytes(text.encode())
        records = traffic_of(read_text_log(tmp_path / "log.txt"), bench or Bench())
        return [(record.t, record.dir, record.bytes, record.eep) for record in records if record.dir]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "0 out a1b2c3\n0.0025 in 0dee EEP",
        "\ufeff# bench 2\r\n\r\n1 TX A1 B2 C3 EOP  # first\r\n// note\r\n1.0025 Rx 0D:EE eep\r\n",
        "## log\r####\r#TIME,DIR,HEX\r0 out a1b2c3\r0.0025 in 0deeEEP\r",
        "Link recording\n\ntime,direction,hex,end\n0,out,a1b2c3,\n,,,\n2.5e-3,in,0dee,EEP\n",
        'sep=;\n"time";"tx/rx";"hex"\n"0,001";"out";"a1 b2 c3"\n0,0035;in;0dee;EEP',
        '"0,001",out,a1b2c3\n"0,0035",in,0dee,EEP',
        "10ms\t>\t0xa1, 0xb2, 0xc3\n12500 µs\t<\t0xd,0xee\tEEP",
        "-1 ms -> a1-b2-c3\n+1.5 MS <- 0dee EEP",
        "1767608100.000000001 | out | a1b2c3\n1767608100.002500001 | in | 0dee | EEP",
        "Time (ms),Dir,Data\n1,out,a1b2c3\n3.5,in,0dee,EEP",
        "# time_us dir hex\n0 out: a1b2c3\n2500 in: 0dee EEP",
        "timeNs dir hex\n0 out a1b2c3\n2500000000ps in 0dee EEP",
        "# time limit 20 ms\n0 out a1b2c3\n.0025 in 0dee EEP",
    ],
)
def test_every_spelling_gives_the_same_traffic(read, text):
    assert read(text) == TRAFFIC


def test_an_empty_packet_needs_its_eep(read):
    assert read("0 in EEP") == [(0, "in", "", True)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "log.txt: holds no packets"),
        ("0 out 40\n1 up 40", ":2: no direction"),
        ("1 0.5 out 40", ":1: no direction"),
        ("1,5,out,40", ":1: no direction"),
        ("1,25,out,40", ":1: no direction"),
        ("out 0.5 40fc", ":1: 'out 0.5.*does not begin with seconds"),
        ("O.5 out 40fc\n1 in 20", ":1: 'o.5.*does not begin with seconds"),
        ("0 out 40\nend of log", ":2: 'end.*does not begin with seconds"),
        ("10:15:00.5 out 40", ":1: '10:15:00.5.*does not begin with seconds"),
        ("2026-01-05T10:15:00 out 40", "does not begin with seconds"),
        ("#VALUE!,out,40\n1,in,20", ":1: '#value!.*does not begin with seconds"),
        ("0;out;40\n#####;in;20", ":2: '#####.*does not begin with seconds"),
        ("0,out,,EOP", "no bytes follow"),
        ("0,out,40,EOP,fine", "something follows EOP"),
        ("1,250;out;40", ":1: the comma in '1,250' could mark decimals or thousands"),
        ("2 out 40\n\n1 in 20", ":3: the time is before that of line 1"),
        ("0 out 40f", "odd number"),
        ("0 out 40 EOF", "not hex"),
        ("0 out", "no bytes follow"),
        ("0,out,12,40fc20", "more than one column"),
        ("time dir length hex\n0 out 02 40 fc", ":1: remove the column 'length'"),
        ("time (ticks),dir,hex\n0,out,40", ":1: times are given as 'ticks'"),
        ("0 out 40\n1e99 out 40", ":2: its time is past the limit"),
        (f"0 in {MESSAGE.hex()}\n1 out {ACK.hex()}", "contradict the addresses in 2 of 2"),
    ],
)
def test_what_is_ambiguous_is_refused_by_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_path_bytes_are_removed(read):
    bench = Bench(LinkSettings(path=(3, 1), strip=1))
    traffic = read(f"0 out 0301{MESSAGE.hex()}\n0 out {MESSAGE.hex()}\n0 in 05{ACK.hex()}", bench)
    assert [data for _, _, data, _ in traffic] == [MESSAGE.hex(), MESSAGE.hex(), ACK.hex()]


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (text_log, "MAX_CAPTURE_BYTES"),
        (text_log, "MAX_LOG_LINE_CHARACTERS"),
        (capture, "MAX_CAPTURED_PACKET_BYTES"),
    ],
)
def test_limits_are_named(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(InputError, match="limit of 20 "):
        read(f"0 out {MESSAGE.hex()}")
