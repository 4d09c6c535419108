import bz2
import gzip
import lzma

import pytest

from stptester.errors import InputError
from stptester.settings import LinkSettings
from stptester.stpiss.settings import Bench
from stptester.trace.captures import traffic, unpacking
from stptester.trace.captures.text.columns import ColumnOptions
from tests.trace.captures.samples import read_traffic
from tests.trace.traffic import ACK, MESSAGE

TRAFFIC = [(0, "out", "a1b2c3", False), (2_500_000, "in", "0dee", True)]


@pytest.fixture
def read(tmp_path):
    def read(text, bench=None, **options):
        (tmp_path / "log.txt").write_bytes(text.encode())
        *_, records = read_traffic(tmp_path / "log.txt", bench, ColumnOptions(**options))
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
        "# times in ms\n0 out a1b2c3\n2.5 in 0dee EEP",
        "time,dir,hex\n0 out a1b2c3\n0.0025 in 0dee EEP",
        "time dir length hex\n0 out 03 a1 b2 c3\n0.0025 in 02 0d ee EEP",
        "End;Data;Bytes;Direction;Timestamp [us]\nEOP;a1b2c3;3;TX;10\nEEP;0d ee;2;RX;2510",
        '#,Time,Dir,Data,Note\n,ms,,,\n#1,0,out,a1b2c3,"a, #b"\n#2,2.5,in,0dee,EEP',
        "2026-01-05 run 2\nTime,Dir,Data,End,Len\n0,out,a1,b2,c3,EOP,3\n.0025,in,0d,ee,EEP,2",
        "Time,Dir,Len,B0,B1,B2,End\n0,out,03,a1,b2,c3,EOP\n0.0025,in,02,0d,ee,,EEP",
        "Time,Dir,Data,,,\n0,out,a1,b2,c3,\nTime,Dir,Data,,,\n0.0025,in,0d,ee,EEP,",
        "23:59:59.999 out a1b2c3\n00:00:00.0015 in 0dee EEP",
        "2026-01-05T10:15:00Z out a1b2c3\n2026-01-05 11:15:00.0025+01:00 in 0dee EEP",
        "Date;Time;Dir;Data\n31.12.2025;23:59:59,999;out;a1b2c3\n01.01.2026;00:00:00,0015;in;0dee EEP",
        "Time,Dir,Data\n1/5/2026 11:59:59.999 PM,out,a1b2c3\n1/6/2026 12:00:00.0015 AM,in,0dee EEP",
        'Time,Dir,Data\n"Jan  5, 2026 10:15:00.1",out,a1b2c3\n"Jan  5, 2026 10:15:00.1025",in,0dee,EEP',
        "[   12.000000] TX a1 b2 c3\n[   12.002500] RX 0d ee [EEP]",
        "[10:15:00.0000] [tx] a1b2c3\n[10:15:00.0025] [rx] 0dee <EEP>",
        "(1 ms) out a1b2c3\n(3.5 ms) in 0dee EEP",
        "12.0: TX: a1b2c3\n12.0025: RX: 0dee EEP",
        "09:41:07:0000 Tx a1b2c3\n09:41:07:0025 Rx 0dee EEP",
        "2025-365T23:59:59.999Z out a1b2c3\n2026-001T00:00:00.0015Z in 0dee EEP",
        "2026:005:10:15:00.0 out a1b2c3\n2026:005:10:15:00.0025 in 0dee EEP",
        "2026/005-10:15:00.0 out a1b2c3\n2026/005-10:15:00.0025 in 0dee EEP",
        "2026.005.10.15.00.0 out a1b2c3\n2026.005.10.15.00.0025 in 0dee EEP",
        "059:23:59:59.999 out a1b2c3\n060:00:00:00.0015 in 0dee EEP",
        "DOY,Time,Dir,Data\n005,23:59:59.999,out,a1b2c3\n006,00:00:00.0015,in,0dee EEP",
        "31-Jan-26 23:59:59.999 out a1b2c3\n01-Feb-26 00:00:00.0015 in 0dee EEP",
        "12/01/2026 23:59:59.999 out a1b2c3\n13/01/2026 00:00:00.0015 in 0dee EEP",
        "26-01-05 23:59:59.999 out a1b2c3\n26-01-06 00:00:00.0015 in 0dee EEP",
        "1767608100000000000 out a1b2c3\n1767608100002500000 in 0dee EEP",
        "Timestamp,Dir,Data\n1767608100000000,out,a1b2c3\n1767608100002500,in,0dee EEP",
        "Time,Dir,Data\n1767608100000,out,a1b2c3\n1767608100002.5,in,0dee EEP",
        f"Time,Dir,{','.join(f'B{n}' for n in range(32))}\n0,out,a1,b2,c3\n0.0025,in,d,ee,EEP",
        f"Time Dir {' '.join(f'D{n}' for n in range(8))}\n0 out a1 b2 c3\n0.0025 in 0d ee EEP",
        "Time;Dir;Byte 1;Byte 2;Byte 3;EEP\n0;out;A1;B2;C3;0\n0,0025;in;D;EE;;1",
        "Time,Dir,Data\n0,out,a1 b2 c3\n0.0025,in,d ee EEP",
        "Time,TX,RX\n0,a1b2c3\n0.0025,,0dee EEP",
        "Time,Bytes,TX Data,RX Data\n0,3,a1b2c3,\n0.0025,2,,0dee EEP",
        "Packet,Time,Dir,Bytes\n10,0,out,a1b2c3\n11,0.0025,in,0dee EEP",
        "Time,Dir,Flags,Data\n0,out,parity=0 disconnect=0,a1b2c3\n0.0025,in,Parity OK,0dee EEP",
        "Time,RxData,TxData,End\n0,,a1b2c3,EOP\n0.0025,0dee,,EEP",
        "Time\tData out\tData in\n0\ta1b2c3\t\n0.0025\t\t0dee EEP",
        "Time,Dir,Data,EEP\n0,out,a1b2c3,0\n0.0025,in,0dee,1",
        "Time,Dir,Data,EOP,EEP\n0,out,a1b2c3,1,0\n0.0025,in,0dee,0,1",
        "Time,Dir,EEP,EOP,Data\n0,out,FALSE,TRUE,a1b2c3\n0.0025,in,TRUE,FALSE,0dee",
        "Time,Dir,Status,Data\n0,out,No parity error,a1b2c3\n0.0025,in,EEP,0dee",
        "Time,Dir,Length,Data\n0,out,24,a1b2c3\n0.0025,in,16,0dee EEP",
        "Time,Dir,Length,Data\n0,out,4,a1b2c3\n0.0025,in,3,0dee EEP",
    ],
)
def test_every_spelling_gives_the_same_traffic(read, text):
    assert read(text) == TRAFFIC


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_what_excel_saves_is_read(tmp_path, encoding, pack):
    text = "Prüfstand\r\nTime (µs)\tDir\tData\r\n0\tout\ta1b2c3\r\n2500\tin\t0dee\r\n"
    (tmp_path / "t").write_bytes(pack(text.encode(encoding)))
    assert [record.t for record in read_traffic(tmp_path / "t")[2] if record.dir] == [0, 2_500_000]


def test_options_name_what_the_header_does_not(read):
    table = "Nr;Inhalt;Takt;Weg\n1;a1b2c3;100;hin\n2;0dee EEP;350;her"
    assert (
        read(table, time="takt", direction="4", data="Inhalt", time_unit=10_000, to_device="Hin") == TRAFFIC
    )
    with pytest.raises(InputError, match="no row has the direction or port 'a'"):
        read(table, time="takt", direction="4", data="Inhalt", time_unit=1, to_device="A")


def test_ports_get_their_directions_from_the_addresses(read):
    table = f"Time,Port,Data\n0.002,1,{ACK.hex()}\n0.003,1,aabb\n0.000,2,{MESSAGE.hex()}"
    assert [row[1] for row in read(table)] == ["out", "in", "in"]


def test_whatever_is_passed_over_is_told(tmp_path):
    (tmp_path / "t").write_text("Bench two\nNo,Time,Dir,Data\n1,0,out,\n2,1,out,40,fc\n")
    assert list(read_traffic(tmp_path / "t")[0].flaws()) == [
        "line 1: skipped as a title",
        "line 3: a row with no data is left out",
        "line 4: several columns in a row are read as the packet's bytes",
        "columns that are read only for link errors: No",
    ]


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
        ("15:00.5 out 40", ":1: '15:00.5.*does not begin with seconds"),
        ("2026-13-45T10:15:00 out 40", ":1: '2026-13-45' is not a date"),
        ("Zeit;Richtung;Daten\n0;out;40", ":2: the heading 'Zeit' .* give --time-unit"),
        ("Elapsed,Dir,Data\n0,out,40", "give --time-unit"),
        ("Nr,Zeit,Weg,Daten\n1,0,out,40", ":1: no column heading .* --time"),
        ("Time,Dir,Len,Inhalt\n0,out,01,40", ":1: no column heading .* --data"),
        ("Delta (ms),Dir,Data\n0,out,40", ":1: times are given as 'delta'"),
        ("Time,Dir,Data,Note\n0,out,40,a,b", ":2: the header has 4 columns"),
        ("Time,End,Dir,Data\n0,cut,out,40", ":2: the end marker 'cut'"),
        ("No,Time,Dir,Data\n1,0,out,40\nTotal: 1", ":3: the header has 4 columns"),
        ("I 10:15:00.5\n000000 40 fc 20", "text2pcap -D -t %H:%M:%S.%f -l 149"),
        ("#VALUE!,out,40\n1,in,20", ":1: '#value!.*does not begin with seconds"),
        ("0;out;40\n#####;in;20", ":2: '#####.*does not begin with seconds"),
        ("0,out,,EOP", "no bytes follow"),
        ("0,out,40,EOP,fine", "something follows EOP"),
        ("1,250;out;40", ":1: the comma in '1,250' could mark decimals or thousands"),
        ("2 out 40\n\n1 in 20", ":3: the time is before that of line 1"),
        ("86400000000000 out 40", "too large for seconds; give --time-unit"),
        ("Time,Dir,Data,EOP/EEP\n0,out,40,1", "the end marker '1'"),
        ("Time,Dir,B0,B1,B2\n0,out,40,,20", ":2: a cell between the packet's bytes is empty"),
        ("0000 40 fc 20", "no direction"),
        ("0 out 40f", "odd number"),
        ("0 out 40 EOF", "not hex"),
        ("0 out", "no bytes follow"),
        ("0,out,12,40fc20", "more than one column"),
        ("time (ticks),dir,hex\n0,out,40", ":2: the heading .*ticks.* give --time-unit"),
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
        (unpacking, "MAX_LOG_LINE_CHARACTERS"),
        (traffic, "MAX_CAPTURED_PACKET_BYTES"),
    ],
)
def test_limits_are_named(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(InputError, match="limit of 20 "):
        read(f"0 out {MESSAGE.hex()}")
