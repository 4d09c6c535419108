"""What every link must do."""

from contextlib import contextmanager
from functools import partial

import pytest

from spwlink import (
    MAX_PACKET_BYTES,
    Capability,
    ControlCode,
    LinkLostError,
    LinkState,
    Packet,
    Text,
    UnsupportedError,
    capabilities_of,
    open_link,
)
from spwlink.loopback import LoopbackLink, LoopbackOptions
from spwlink.server import Server
from tests.spwlink.far_ends import MS, PATIENCE_S, Recorder, running, take, wait_until
from tests.spwlink.hdl.simulations import SIMULATORS, far_end_behind
from tests.spwlink.star_stand_in import CLEAN, MODELS, star_stand_in


def loopback(far_end):
    return LoopbackLink(far_end, LoopbackOptions())


@contextmanager
def opened(url):
    with open_link(url) as link:
        assert link.capabilities == capabilities_of(url)
        yield link


@contextmanager
def ssdtp(far_end):
    with (
        running(Server.on_tcp(far_end, port=0, console_port=None)) as server,
        opened(server.link_url + "?interrupts=true") as link,
    ):
        yield link


@contextmanager
def ssdtp_serial(far_end):
    with running(Server.on_pty(far_end, console=False)) as server, opened(server.link_url) as link:
        yield link


@contextmanager
def star(model, far_end):
    with (
        running(Server.on_tcp(far_end, port=0, console_port=None)) as server,
        star_stand_in(server.link_url, model) as brick,
    ):
        with opened(brick.url) as link:
            yield link
        assert brick.counts() == CLEAN


@pytest.fixture
def far_end():
    return Recorder(echo=True)


@pytest.fixture(
    params=[
        loopback,
        ssdtp,
        pytest.param(ssdtp_serial, marks=pytest.mark.unix("pseudo-terminals")),
        *(
            pytest.param(partial(star, model), id=f"star-{model}", marks=pytest.mark.needs("gcc"))
            for model in MODELS
        ),
        *(
            pytest.param(
                partial(far_end_behind, each.values[0], place), id=f"hdl-{each.id}-{place}", marks=each.marks
            )
            for each in SIMULATORS
            for place in ("pins", "stream")
        ),
    ]
)
def link(request, far_end):
    with request.param(far_end) as link:
        yield link


def needs(link, capability):
    if capability not in link.capabilities:
        with pytest.raises(UnsupportedError, match=capability):
            link.send(ControlCode(0))
        pytest.skip(f"the link lacks {capability}")


def run_until(link, condition):
    """Lets time pass on either kind of clock, while nothing must arrive."""

    def step():
        assert link.receive(link.now_ns() + MS) is None
        return condition()

    wait_until(step)


def test_packets_go_both_ways_whole_and_in_order(link, far_end):
    packets = [
        Packet(b"\0"),
        Packet(bytes(range(256)) * 300),
        Packet(b"cut", eep=True),
    ]
    packets += [Packet(number.to_bytes(2)) for number in range(600)]
    link.send_all(packets[:9])
    for packet in packets[9:]:
        link.send(packet)
    assert take(link, len(packets)) == far_end.items == packets


def test_the_largest_packet_passes_and_a_larger_one_is_refused(link):
    with pytest.raises(UnsupportedError, match="limit"):
        link.send(Packet(bytes(MAX_PACKET_BYTES + 1)))
    if link.simulator and Capability.RESTART in link.capabilities:
        pytest.skip("ten million bits take minutes at the pins; the stream shares the code for sizes")
    link.send(Packet(bytes(MAX_PACKET_BYTES)))
    assert take(link) == [Packet(bytes(MAX_PACKET_BYTES))]


def test_silence_gives_none_and_not_before_the_deadline(link):
    for wait_ns in -MS, 0, MS // 5, 3 * MS:
        deadline_ns = link.now_ns() + wait_ns
        assert link.receive(deadline_ns) is None
        assert link.now_ns() >= deadline_ns


def test_a_timeout_loses_nothing(link):
    for number in range(20):
        link.send(Packet(bytes([number])))
        arrived, give_up_ns = None, link.now_ns() + PATIENCE_S * 1000 * MS
        while arrived is None and link.now_ns() < give_up_ns:
            arrived = link.receive(link.now_ns() + 3000)
        assert arrived == Packet(bytes([number]))


def test_what_waits_is_given_after_the_deadline(link, far_end):
    if link.simulator:
        pytest.skip("a second packet cannot come while time stands still; test_pins.py has what can")
    # Only the loopback keeps an empty packet, and only that takes none of its time.
    second = Packet(b"" if link.virtual else b"second")
    far_end.answers = [Packet(b"first"), second]
    link.send(Packet(b"go"))
    assert take(link) == [Packet(b"first")]
    assert link.receive(0) == second


def test_an_adapter_drops_empty_packets(link, far_end):
    far_end.answers = [Packet(b""), Packet(b"", eep=True), Packet(b"x")]
    link.send(Packet(b"go"))
    expected = far_end.answers if isinstance(link, LoopbackLink) else [Packet(b"x")]
    assert take(link, len(expected)) == expected


def test_the_longest_deadline_is_taken(link):
    link.send(Packet(b"x"))
    assert link.receive(2**80) == Packet(b"x")


def test_time_codes_go_out_whatever_their_values(link, far_end):
    needs(link, Capability.TIME_CODES)
    far_end.echo = False
    codes = [ControlCode(value) for value in (19, 62, 63, 0, 0, 2, 1, 40, 41)]
    for code in codes:
        link.send(code)
    run_until(link, lambda: len(far_end.items) >= len(codes))
    assert far_end.items == codes


def test_time_codes_in_sequence_come_in(link, far_end):
    needs(link, Capability.TIME_CODES)
    far_end.answers = [ControlCode(5), ControlCode(6), ControlCode(7)]
    link.send(ControlCode(40))
    [first] = take(link)
    if first == ControlCode(5):  # A link may take the first one only to prime its counter.
        [first] = take(link)
    assert [first, *take(link)] == [ControlCode(6), ControlCode(7)]


@pytest.mark.parametrize(
    ("item", "capability"), [(ControlCode(0x85), Capability.INTERRUPTS), (Text(b"x"), Capability.CONSOLE)]
)
def test_an_item_passes_or_is_refused_as_the_capabilities_say(link, item, capability):
    if capability in link.capabilities or isinstance(link, LoopbackLink):
        link.send(item)
        assert take(link) == [item]
    else:
        with pytest.raises(UnsupportedError, match=capability):
            link.send(item)


def test_restart_is_reported_or_refused_and_the_link_goes_on(link):
    for _ in range(2):
        if Capability.RESTART in link.capabilities:
            link.restart()
            assert take(link, 2) == [LinkState(False), LinkState(True)]
        else:
            with pytest.raises(UnsupportedError):
                link.restart()
        link.send(Packet(b"after"))
        assert take(link) == [Packet(b"after")]


def test_a_closed_link_is_lost_and_closes_again(link):
    link.close()
    link.close()
    with pytest.raises(LinkLostError, match="closed"):
        link.send(Packet(b"x"))
    with pytest.raises(LinkLostError, match="closed"):
        link.receive(0)
