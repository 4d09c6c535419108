import pytest

from spwlink import Packet
from stptester.bench.doctor import loopback as doctor_loopback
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
