import os
import re
import socket
import threading
from contextlib import contextmanager
from pathlib import Path
from random import Random

import pytest

from spwlink import LinkState, Packet, Text
from spwlink.discovery import UDEV_RULE, BrickSearch, BrickStatus, FoundBrick, SerialPort
from stptester.records import Record
from stptester.session.doctor import checkup as doctor
from stptester.session.doctor import survey as doctor_survey
from stptester.session.doctor.checkup import check_stalls
from stptester.station.station import open_link
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.oddities import ODDITIES
from stptester.stpiss.tester.doctor import checkup as exchange
from stptester.stpiss.tester.doctor.checkup import check_round_trips
from stptester.stpiss.tester.doctor.notes import MAX_MISFITS, Notes
from stptester.stpiss.wire import packet
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind
from tests.bench.rigs import RIG, Tapped, plug_in, served, write_bench
from tests.spwlink.far_ends import MS, Recorder
from tests.spwlink.star_stand_in import CLEAN, star_stand_in

TELEMETRY = "[device]\nbackground_applications = [7]\n"
KERMIT = "crc = { width = 16, poly = 0x1021, init = 0x0000, reflect = true, xor_out = 0x0000 }"


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    select = doctor.select
    monkeypatch.setattr(exchange, "ROUND_TRIPS", 5)
    monkeypatch.setattr(doctor, "select", lambda *_: select(["receive/ack", "receive/foreign"]))


@pytest.fixture
def examined(cli, monkeypatch):
    def run(far_end, believed="", **options):
        plug_in(monkeypatch, far_end, **options)
        return cli("doctor", "--bench", write_bench(believed), "--link", RIG)

    return run


@pytest.mark.parametrize("device", ODDITIES)
def test_every_conforming_device_is_ready(cli, device):
    finished = cli("doctor", "--bench", write_bench(TELEMETRY), "--link", f"sim://?device={device}")
    assert finished.code == 0, finished.out
    assert "SIMULATED" in finished.out
    assert "NOTE" not in finished.out


def test_it_sends_only_correct_messages_acks_and_release(examined):
    bench = TELEMETRY + 'message_prefix = "c0de"'
    device = Tapped(bench, "telemetry")
    assert examined(device, bench).code == 0
    assert [item for item in device.items if not isinstance(item, Packet)] == [Text(b"release\n")]
    sent = [
        codec_for(Bench().layout).decode(i.data, i.eep, 0x40) for i in device.items if isinstance(i, Packet)
    ]
    assert not any(each.faults for each in sent)
    assert {(each.packet.kind, each.packet.payload[:2]) for each in sent} == {
        (Kind.GENERAL, b"\xc0\xde"),
        (Kind.ACK, b""),
    }


@pytest.mark.parametrize(
    ("truth", "believed", "advice"),
    [
        ("[device]\naddress = 0x41", "", "address and application under [device]"),
        ("[link]\npath = [3]", "", "path under [link], now []"),
        ("[link]\nstrip = 2", "", "strip = 2"),
        ("[link]\nstrip = 2", "[link]\nstrip = 1", "strip = 2"),
        ("", "[link]\nstrip = 1", "strip = 0"),
        (f"[layout.ack]\n{KERMIT}", "", f"[layout.ack]: {KERMIT}"),
        ('[device]\ndriven_by = "echo"', "", 'driven_by = "echo"'),
        ("", '[device]\ndriven_by = "echo"', "no message came back"),
    ],
)
def test_it_says_what_to_change(examined, truth, believed, advice):
    finished = examined(Tapped(truth), believed)
    assert finished.code == 3
    assert advice in finished.out


@pytest.mark.parametrize(
    ("truth", "believed", "advice"),
    [
        (TELEMETRY, "[device]\nbackground_applications = [9]", "background_applications = [7, 9]"),
        (TELEMETRY, "[device]\napplication = 7", "the one under test, sends packets by itself"),
        (TELEMETRY + "address = 0x41", TELEMETRY, "[device]: address = 0x41"),
        (TELEMETRY + "[tester]\naddress = 0x21", TELEMETRY, "[tester]: address = 0x21"),
        (TELEMETRY + '[layout]\nbyte_order = "little"', TELEMETRY, 'byte_order = "little"'),
    ],
)
def test_it_learns_from_telemetry(examined, truth, believed, advice):
    finished = examined(Tapped(truth, "telemetry"), believed)
    assert finished.code == 3
    assert finished.out.count(advice) == 1


def test_a_black_box_is_ready_and_is_told_what_it_misses(examined):
    finished = examined(Tapped(view="link"))
    assert finished.code == 0
    assert '"foreign" would add' in finished.out
    assert "only its receiving is judged" in finished.out


def test_a_loopback_cable_is_no_device(examined):
    finished = examined(Recorder(echo=True))
    assert finished.code == 3
    assert "loopback cable" in finished.out


def test_a_link_that_does_not_run_is_sent_nothing(examined):
    far_end = Recorder(plan=[(0, LinkState(False))])
    finished = examined(far_end)
    assert (finished.code, far_end.items) == (3, [])
    assert "does not run" in finished.out


def test_a_device_that_babbles_cannot_hold_it_up(examined):
    class Babbler(Recorder):
        def poll(self, now_ns):
            self.plan = [(now_ns + MS, None)]
            return [Packet(random.randbytes(random.randrange(30)))]

    random = Random(1)
    finished = examined(Babbler(plan=[(0, None)]))
    assert finished.code == 3
    assert finished.out.count("FIX   layout") == MAX_MISFITS


def test_a_slow_ack_gets_a_deadline_that_fits(examined):
    slow = '[timing]\nack_within = "40ms"\nresend = "100ms"'
    finished = examined(Tapped(slow, "slow"))
    assert finished.code == 3
    assert 'ack_within = "55ms"' in finished.out
    assert examined(Tapped(slow, "slow"), '[timing]\nack_within = "55ms"').code == 0


def test_a_slow_link_is_allowed_for_as_in_a_run(examined):
    assert examined(Tapped(), rate=0.01).code == 0


def test_a_late_console_is_told(examined):
    finished = examined(Tapped(device="late-console"), '[timing]\nconsole_within = "100ms"')
    assert finished.code == 3
    assert "Raise console_within" in finished.out


def test_stalls_are_a_note_and_excuse_a_late_ack():
    encode = codec_for(Bench().layout).encode
    message = encode(packet.Packet(Kind.GENERAL, 0x40, 0x20, 1, 7, True, b"abcd"))
    ack = encode(packet.Packet(Kind.ACK, 0x20, 0x40, 1, 7))
    records = [
        Record("state", 0, dir="out", bytes=message.hex(), role="opening"),
        Record("stall", 31 * MS, ns=30 * MS),
        Record("state", 31 * MS, dir="in", bytes=ack.hex()),
    ]
    with open_link(Bench()) as link:
        assert check_round_trips(Notes(Bench(), records, [Packet(ack)]), link).grade == "ok"
        assert check_round_trips(Notes(Bench(), records[::2], [Packet(ack)]), link).grade == "fix"
    assert check_stalls(Bench(), records).grade == "note"
    assert "30.00 ms" in check_stalls(Bench(), records).text


def test_a_bad_file_or_url_is_bad_usage(cli):
    assert cli("doctor", "--bench", write_bench("[device]\nadress = 1")).code == 2
    assert cli("doctor", "--link", "star://?link=9").code == 2


def patient_bench(url, console):
    return write_bench(f'link.url = "{url}"\ndevice.console = "{console}"\ntiming.ack_within = "400ms"')


@pytest.mark.needs("gcc")
def test_a_brick_and_a_console_on_real_time(cli):
    with served(Tapped()) as server, star_stand_in(server.link_url) as brick:
        finished = cli("doctor", "--bench", patient_bench(brick.url, server.console_url))
        assert brick.counts() == CLEAN
    assert finished.code == 0, finished.out
    assert "answered 'release' with 'ok'" in finished.out
    assert " host " in finished.out


@contextmanager
def console_that_answers(data):
    ours, theirs = os.openpty()
    thread = threading.Thread(target=lambda: os.read(ours, 1) and os.write(ours, data), daemon=True)
    thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize(
    ("answer", "advice"),
    [(b"\xf8\x80\x00\xfe\x78", "Suspect the baud rate"), (b"\x1b[2Jlogin: ", r"'\x1b[2Jlogin: '")],
)
@pytest.mark.unix("pseudo-terminals")
def test_a_console_that_does_not_answer_is_told_apart(cli, answer, advice):
    with served(Tapped()) as server, console_that_answers(answer) as console:
        finished = cli("doctor", "--bench", patient_bench(server.link_url, console))
    assert finished.code == 3
    assert advice in finished.out
    assert "OK    exchange" in finished.out


def test_the_link_is_checked_though_the_console_is_missing(examined):
    finished = examined(Tapped(view="link"), 'device.console = "no-such-port"')
    assert finished.code == 3
    assert "cannot open the console" in finished.out
    assert "OK    exchange" in finished.out


def test_a_link_that_cannot_be_opened(cli):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        finished = cli("doctor", "--link", f"ssdtp://127.0.0.1:{deaf.getsockname()[1]}")
    assert finished.code == 3
    assert "cannot open the link" in finished.out


@pytest.mark.parametrize(
    ("search", "line"),
    [
        (BrickSearch(BrickStatus.NO_DEVICE, "None."), "NOTE  brick       None."),
        (BrickSearch(BrickStatus.NO_PERMISSION, f"Put this:\n{UDEV_RULE}"), f"  {UDEV_RULE}\n"),
        (BrickSearch(BrickStatus.NO_LIBRARY, "No library."), "FIX   brick       No library."),
        (BrickSearch(BrickStatus.READY, bricks=(FoundBrick("7", "Mk3", "star://7"),)), 'url = "star://7"'),
    ],
)
def test_the_survey_tells_what_it_found(cli, monkeypatch, search, line):
    monkeypatch.setattr(doctor_survey, "find_bricks", lambda: search)
    monkeypatch.setattr(doctor_survey, "find_serial_ports", lambda: [SerialPort("COM3", "\x1b[2J", "u")])
    finished = cli("doctor")
    assert finished.code == 0
    assert line in finished.out
    assert r"COM3 (\x1b[2J)" in finished.out


def test_the_packets_that_came_can_be_pasted_as_examples(cli):
    Path("bench.toml").write_text("[layout]\nprotocol_id = 0xF5\n")
    first = cli("doctor", "--bench", "bench.toml").out
    assert "PROVISIONAL LAYOUT" in first and "our own guess" not in first
    lines = re.search(r"(?ms)^ +examples = \[$.*?^ +\]$", first)[0]
    assert "# ack" in lines
    Path("bench.toml").write_text(f"[layout]\nprotocol_id = 0xF5\n{lines}\n")
    assert "PROVISIONAL" not in cli("doctor", "--bench", "bench.toml").out
