import re
from pathlib import Path

import pytest

from spwlink import Packet
from stptester.session.doctor import loopback as doctor_loopback
from stptester.session.doctor.inferences import Inference
from tests.bench.rigs import RIG, Tapped, plug_in, served, write_bench
from tests.spwlink.far_ends import MS, Recorder
from tests.spwlink.star_stand_in import CLEAN, MODELS, star_stand_in


class Spoiling(Recorder):
    def __init__(self, spoil):
        super().__init__()
        self.spoil = spoil

    def receive(self, item, now_ns):
        if isinstance(item, Packet):
            self.outbox.append(self.spoil(item))


@pytest.mark.needs("gcc")
@pytest.mark.parametrize("model", MODELS)
def test_a_brick_with_a_cable_passes(cli, model):
    with star_stand_in(model=model) as brick:
        finished = cli("doctor", "--loopback", "--link", f"{brick.url}&Link=2")
        assert brick.counts() == CLEAN
    assert finished.code == 0, finished.out
    assert "OK    2 to 1      After a link restart" in finished.out


@pytest.mark.needs("gcc")
def test_the_only_brick_is_found_and_a_missing_cable_is_told(cli, monkeypatch):
    monkeypatch.setattr(doctor_loopback, "PATIENCE_NS", 50 * MS)
    with star_stand_in() as brick:
        monkeypatch.setenv("SPWLINK_STAR_LIBRARY", str(brick.folder))
        brick.board.cut = 1
        finished = cli("doctor", "--loopback")
        assert brick.counts() == CLEAN
        brick.board.bricks = 2
        assert cli("doctor", "--loopback").code == 2
    assert finished.code == 3
    assert "a cable between links 1 and 2" in finished.out


@pytest.mark.needs("gcc")
def test_the_file_for_a_bug_report_has_the_calls_the_findings_and_the_inferences(cli):
    with star_stand_in() as brick:
        finished = cli("doctor", "--loopback", "--link", brick.url, "--out", "brick.txt")
    text = Path("brick.txt").read_text()
    assert set(finished.out.splitlines()[:-1]) <= set(text.splitlines())
    assert re.search(r"\d s  CFG_getTransmitSignallingRate\(0x10001, 2, &\) = 0, & = 10  \[\d+ us]\n", text)
    assert text.count("STAR_createPacket(") == text.count("STAR_getPacketData(") > 100
    assert (text.count("Held: "), text.count("Not checked: ")) == (5, 3)
    assert cli("doctor", "--loopback", "--out", "brick.txt").code == 2
    assert Path("brick.txt").read_text() == text


@pytest.mark.needs("gcc")
def test_packets_that_do_not_cross_put_their_inferences_in_doubt(cli, monkeypatch):
    monkeypatch.setattr(doctor_loopback, "PATIENCE_NS", 50 * MS)
    monkeypatch.setattr("spwlink.star.channel.SEND_TIMEOUT_S", 0.1)
    with star_stand_in() as brick:
        brick.board.stuck = 1
        finished = cli("doctor", "--loopback", "--link", brick.url)
    assert (finished.code, "Held" in finished.out) == (3, False)
    assert f"may be wrong, because its check failed: {Inference.ROUTING}" in finished.out


def test_the_file_tells_of_a_missing_library(cli, tmp_path):
    assert cli("doctor", "--loopback", "--link", f"star://?library={tmp_path}", "--out", "b.txt").code == 3
    assert "cannot load STAR-System's" in Path("b.txt").read_text()


def test_the_manual_lists_each_inference():
    manual = (Path(__file__).parents[3] / "docs/reference/links.md").read_text()
    assert [each for each in Inference if f"| {each} |" not in manual] == []


def test_a_bridge_whose_far_end_echoes_passes(cli):
    with served(Recorder(echo=True)) as server:
        finished = cli("doctor", "--loopback", "--link", server.link_url)
    assert finished.code == 0, finished.out
    assert "2061 bytes crossed unchanged" in finished.out


def test_a_router_may_take_the_path_off(cli, monkeypatch):
    plug_in(monkeypatch, Spoiling(lambda packet: Packet(packet.data[2:], packet.eep)))
    assert cli("doctor", "--loopback", "--link", RIG, "--bench", write_bench("link.path = [1, 6]")).code == 0


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda packet: Packet(packet.data), "ended by EEP arrived ended by EOP"),
        (lambda packet: Packet(packet.data[:1024], packet.eep), "(1024 bytes)"),
        (lambda packet: Packet(b"\x01" + packet.data, packet.eep), "but got 0140fc"),
    ],
)
def test_a_changed_packet_fails(cli, monkeypatch, spoil, told):
    plug_in(monkeypatch, Spoiling(spoil))
    finished = cli("doctor", "--loopback", "--link", RIG)
    assert finished.code == 3
    assert told in finished.out


def test_a_device_in_place_of_the_cable_gets_one_correct_message(cli, monkeypatch):
    device = plug_in(monkeypatch, Tapped())
    assert cli("doctor", "--loopback", "--link", RIG).code == 3
    (sent,) = device.items
    assert cli("decode", sent.data.hex()).code == 0
    assert not sent.eep
