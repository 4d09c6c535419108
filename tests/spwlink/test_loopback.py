import pytest

from spwlink import Capability, ControlCode, Disturbance, Insight, LinkState, LinkUrl, Packet, Text
from spwlink.loopback import LoopbackLink, LoopbackOptions
from tests.spwlink.far_ends import MS, Recorder, take

DOWN, UP = LinkState(False), LinkState(True)


def link_to(far_end, query=""):
    return LoopbackLink(far_end, LoopbackOptions.from_url(LinkUrl.parse(f"x://?{query}")))


def timeline(link, until_ns=1000 * MS):
    return [(link.now_ns(), item) for item in iter(lambda: link.receive(until_ns), None)]


def test_defaults_and_extra_capabilities():
    link = LoopbackLink(Recorder(), LoopbackOptions(), frozenset({Capability.CONSOLE}))
    assert (link.virtual, link.now_ns(), link.byte_ns, link.latency_ns) == (True, 0, 50, 10_000)
    assert link.capabilities == set(Capability) - {Capability.INSIGHT}


def test_packets_queue_in_each_direction_and_codes_overtake_them():
    far = Recorder(plan=[(0, Packet(bytes(10))), (0, Packet(bytes(20)))])
    link = link_to(far, "rate=10&latency=5us")
    for item in Packet(bytes(100)), Packet(bytes(50)), ControlCode(3):
        link.send(item)
    assert [at for at, _ in timeline(link)] == [15_000, 35_000]
    assert far.times == [6_000, 105_000, 155_000]
    assert far.items[0] == ControlCode(3)


def test_time_stops_at_the_deadline_and_never_goes_back():
    link = link_to(Recorder(plan=[(700, Text(b"a")), (700, Text(b"b"))]))
    assert (link.receive(699), link.now_ns()) == (None, 699)
    assert (link.receive(5), link.now_ns()) == (None, 699)
    assert link.receive(700) == Text(b"a")
    assert (link.receive(0), link.now_ns()) == (Text(b"b"), 700)


def test_an_arrival_comes_before_a_timer_of_the_same_moment():
    link = link_to(Recorder(echo=True, plan=[(10_050, Packet(b"timer"))]))
    link.send(Packet(b"x"))
    assert take(link, 2) == [Packet(b"x"), Packet(b"timer")]


def test_restart_drops_what_is_in_flight_and_holds_what_is_offered():
    insight = Insight(frozenset({"disc"}), b"")
    far = Recorder(echo=True, plan=[(500, insight)])
    link = link_to(far)
    link.send(Packet(b"lost"))
    link.restart()
    link.send(Packet(b"held"))
    link.send(Text(b"hi"))
    assert timeline(link) == [
        (0, DOWN),
        (0, Text(b"hi")),
        (500, insight),
        (MS, UP),
        (MS + 20_400, Packet(b"held")),
    ]
    assert far.items == [DOWN, Text(b"hi"), UP, Packet(b"held")]


def test_a_restart_of_a_stopped_link_keeps_it_down_longer():
    link = link_to(Recorder())
    link.restart()
    assert timeline(link, 400) == [(0, DOWN)]
    link.restart()
    assert timeline(link) == [(MS + 400, UP)]


@pytest.mark.parametrize(
    ("option", "cause", "rest"), [("loss", "lost", []), ("disconnect", "disconnected", [DOWN, UP])]
)
def test_a_lost_packet_is_owned_up_to(option, cause, rest):
    far = Recorder()
    link = link_to(far, f"{option}=1")
    link.send(Packet(b"x"))
    first, *others = (item for _, item in timeline(link))
    assert cause in first.cause
    assert others == far.items == rest


def test_corruption_flips_one_bit_and_is_told_first():
    link = link_to(Recorder(plan=[(0, Packet(bytes(64), eep=True))]), "corrupt=1")
    disturbance, packet = take(link, 2)
    assert disturbance == Disturbance("the link corrupted a packet from the far end")
    assert (int.from_bytes(packet.data).bit_count(), len(packet.data), packet.eep) == (1, 64, True)


def test_one_seed_gives_one_history():
    def history(seed):
        link = link_to(Recorder(echo=True), f"loss=0.1&corrupt=0.1&disconnect=0.05&seed={seed}")
        events = []
        for number in range(100):
            link.send(Packet(bytes([number] * 8)))
            events += timeline(link, link.now_ns() + MS // 2)
        return events

    assert history(1) == history(1) != history(2)
