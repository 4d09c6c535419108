"""The star:// driver, through real ctypes calls into the C stand-in."""

import subprocess
import sys

import pytest

from spwlink import (
    ControlCode,
    Disturbance,
    LinkLostError,
    LinkState,
    OpenError,
    Packet,
    UnsupportedError,
    open_link,
)
from spwlink.server import Server
from spwlink.star import api, channel, port, time_codes
from tests.spwlink.far_ends import MS, Recorder, running, take
from tests.spwlink.star_stand_in import CLEAN, DISTRIBUTION_AT_POWER_ON, MODELS, OTHER_MODELS, star_stand_in

pytestmark = pytest.mark.needs("gcc")

DOWN, UP = LinkState(False), LinkState(True)
DISCONNECTED = Disturbance("link error: disconnect")
every_model = pytest.mark.parametrize("brick", MODELS | OTHER_MODELS, indirect=True)


@pytest.fixture
def brick(request):
    """A Brick with a cable between its links. Whatever the test does, nothing may leak."""
    with star_stand_in(model=getattr(request, "param", "mk3")) as brick:
        yield brick
        assert brick.counts() == CLEAN


@pytest.fixture
def ends(brick):
    with open_link(brick.url) as one, open_link(brick.url + "&link=2") as two:
        yield one, two


def waiting(link):
    return list(iter(lambda: link.receive(0), None))


@every_model
def test_both_links_of_one_brick_at_once(ends):
    one, two = ends
    one.send(Packet(b"\2to two"))
    two.send(Packet(b"\1to one", eep=True))
    assert (waiting(one), waiting(two)) == ([Packet(b"\1to one", eep=True)], [Packet(b"\2to two")])
    one.send(Packet(b"last"))
    one.close()
    assert take(two) == [Packet(b"last")]


@every_model
def test_a_restart_is_a_disturbance_only_to_the_other_end(ends):
    one, two = ends
    one.restart()
    assert (waiting(one), waiting(two)) == ([DOWN, UP], [DISCONNECTED, DOWN, UP])


@every_model
@pytest.mark.parametrize("by_events", [False, True])
def test_a_link_error_is_told_once_with_its_cause(brick, ends, by_events):
    one, two = ends
    if by_events:
        one.expect_time_codes()
    brick.board.parity_error = 1
    assert take(one, 3) == [Disturbance("link error: parity"), DOWN, UP]
    assert take(two, 3) == [DISCONNECTED, DOWN, UP]
    two.expect_time_codes()  # Reads the status register, which latches errors.
    assert (waiting(one), waiting(two)) == ([], [])


@every_model
def test_packets_and_restarts_need_no_channel_0(brick):
    brick.board.hold_ms = 10**9
    with open_link(brick.url) as one, open_link(brick.url + "&link=2") as two:
        one.restart()
        one.send(Packet(b"x"))
        assert take(two, 4) == [DISCONNECTED, DOWN, UP, Packet(b"x")]


def test_channel_0_is_awaited_once_for_any_number_of_codes(brick, ends):
    brick.board.hold_ms = 1000
    for value in 5, 40, 3:
        ends[0].send(ControlCode(value))
    assert (brick.board.counter, brick.board.channel_0_opens) == (3, 1)


def test_a_channel_0_that_stays_busy_costs_only_the_time_codes(brick, ends, monkeypatch):
    monkeypatch.setattr(time_codes, "PATIENCE_S", 0.05)
    brick.board.hold_ms = 10**9
    one, two = ends
    with pytest.raises(UnsupportedError, match="channel 0, which stayed busy"):
        one.expect_time_codes()
    one.send(Packet(b"x"))
    assert take(two) == [Packet(b"x")]


@every_model
def test_what_another_program_left_is_undone(brick):
    brick.board.misrouted = brick.board.master = 1
    with open_link(brick.url) as one, open_link(brick.url + "&link=2") as two:
        two.send(Packet(b"x"))
        assert (waiting(one), brick.board.master) == ([Packet(b"x")], 0)


def test_time_codes_come_in_although_distribution_was_off():
    far_end = Recorder()
    far_end.answers = [ControlCode(18)]
    with (
        running(Server.on_tcp(far_end, port=0, console_port=None)) as server,
        star_stand_in(server.link_url) as brick,
        open_link(brick.url) as link,
    ):
        brick.board.distribution = 0b100
        link.expect_time_codes()
        link.send(Packet(b"go"))
        assert take(link) == [ControlCode(18)]


def test_deadlines_go_by_the_rate_that_the_brick_took(brick):
    with open_link(brick.url + "&rate=150") as link:
        assert (brick.board.rate_mbit_s, link.byte_ns) == (100, 100)


def test_a_link_that_the_model_lacks(brick):
    with pytest.raises(OpenError, match="Brick Mk3 Sn0001 has no link 3"):
        open_link(brick.url + "&link=3")


def test_a_link_that_is_down_says_so_and_keeps_its_packets(brick, monkeypatch):
    monkeypatch.setattr(port, "START_WAIT_S", 0)
    brick.board.cut = 1
    with open_link(brick.url) as one, open_link(brick.url + "&link=2") as two:
        one.send(Packet(b"held"))
        assert waiting(two) == [DOWN]
        brick.board.cut = 0
        assert waiting(two) == [UP, Packet(b"held")]


@pytest.mark.parametrize("packets", [1, channel.MAX_PENDING_TRANSMITS + 1])
def test_a_transmit_that_never_ends_is_a_lost_link(brick, packets, monkeypatch):
    monkeypatch.setattr(channel, "SEND_TIMEOUT_S", 0.05)
    brick.board.stuck = 1
    with open_link(brick.url) as link, pytest.raises(LinkLostError, match="could not be sent"):
        for _ in range(packets):
            link.send(Packet(b"x"))
        take(link)


@pytest.mark.parametrize("act", [take, lambda link: link.send(Packet(b"x")), lambda link: link.restart()])
def test_an_unplugged_brick_is_a_lost_link_and_opens_again(brick, act):
    with open_link(brick.url) as link:
        link.send(ControlCode(1))
        brick.board.unplugged = 1
        with pytest.raises(LinkLostError, match="Brick Mk3 Sn0001, link 1: "):
            act(link)
    brick.board.unplugged = 0
    with open_link(brick.url) as link:
        assert link.receive(link.now_ns() + MS) is None


@pytest.mark.parametrize("brick", ["mk2"], indirect=True)
def test_an_unread_link_collects_only_so_much(ends, monkeypatch):
    monkeypatch.setattr(port, "MAX_UNREAD_ITEMS", 3)
    one, two = ends
    for _ in range(9):
        one.send(Packet(b"x"))
    assert waiting(one) == []
    assert [type(item) for item in waiting(two)] == [Packet, Packet, Packet, Disturbance]


def test_time_codes_leave_by_their_own_link_until_it_closes(brick, ends):
    one, two = ends
    one.send(ControlCode(1))
    assert brick.board.distribution == 0b1010
    two.send(ControlCode(2))
    assert brick.board.distribution == 0b1100
    one.close()
    two.close()
    assert (brick.board.distribution, brick.board.external_codes) == (DISTRIBUTION_AT_POWER_ON, 0)


def test_firmware_with_no_state_events_costs_only_the_time_codes(brick):
    brick.board.old_fpga = 1
    with open_link(brick.url) as one, open_link(brick.url + "&link=2") as two:
        with pytest.raises(UnsupportedError, match="-258: the adapter's FPGA is too old"):
            one.expect_time_codes()
        one.send(Packet(b"x"))
        assert take(two) == [Packet(b"x")]


@pytest.mark.parametrize(("incoming", "byte_ns"), [(200, 100), (20, 500), (0, 100)])
def test_the_slower_direction_sets_the_byte_time(brick, incoming, byte_ns):
    brick.board.incoming_mbit_s = incoming
    with open_link(brick.url + "&rate=100") as link:
        assert (brick.board.rate_mbit_s, link.byte_ns) == (100, byte_ns)


@pytest.mark.parametrize("brick", ["mk2"], indirect=True)
def test_a_refused_opening_leaves_the_other_link_working(brick):
    with open_link(brick.url) as one:
        with pytest.raises(OpenError, match="CFG_setTransmitSignallingRate failed with status -313"):
            open_link(brick.url + "&link=2&rate=400")
        with pytest.raises(OpenError, match="open already"):
            open_link(brick.url)
        with open_link(brick.url + "&link=2") as two:
            two.send(Packet(b"x"))
            assert take(one) == [Packet(b"x")]


@pytest.mark.parametrize(
    ("bricks", "serial", "says"),
    [
        (0, "", "finds no Brick"),
        (2, "", "name one Brick, as star://SERIAL; found Brick Mk3 Sn0001, Brick Mk3 Sn0002$"),
        (1, "77", "no Brick has the serial number 77"),
        (2, "Sn0002", "another program"),
    ],
)
def test_no_brick_to_open(brick, bricks, serial, says):
    brick.board.bricks = bricks
    with pytest.raises(OpenError, match=says):
        open_link(brick.url.replace("://", f"://{serial}", 1))


def test_choice_by_serial_with_the_folder_from_the_environment(brick, monkeypatch):
    brick.board.bricks = 2
    monkeypatch.setenv(api.LIBRARY_VARIABLE, str(brick.folder))
    with open_link("star://SN0001"):
        assert brick.board.rate_mbit_s == 10


def test_the_vendors_usual_folder_is_searched(brick, monkeypatch):
    monkeypatch.delenv(api.LIBRARY_VARIABLE, raising=False)
    monkeypatch.setattr(api, "_USUAL_FOLDERS", (str(brick.folder),))
    for attribute, name in ("_DATA_FILE", "stand-in.so"), ("_CONFIGURATION_FILE", "stand-in-conf.so"):
        (brick.folder / name).symlink_to("libstar-api.so")  # Names that a real installation does not have.
        monkeypatch.setattr(api, attribute, name)
    with open_link("star://"):
        assert brick.board.rate_mbit_s == 10


def test_a_missing_library_or_function_is_named(tmp_path):
    with pytest.raises(OpenError, match=r"libstar-api\.so.*SPWLINK_STAR_LIBRARY"):
        open_link(f"star://?library={tmp_path}")
    with star_stand_in(compiler_options=["-DCFG_startLink=CFG_renamed"]) as brick:
        with pytest.raises(OpenError, match="has no CFG_startLink"):
            open_link(brick.url)
        assert brick.counts() == CLEAN


def test_the_stand_in_serves_and_counts_another_process():
    program = (
        "import sys, spwlink; link = spwlink.open_link(sys.argv[1]); link.send(spwlink.Packet(b'hi'))\n"
        "print(link.receive(link.now_ns() + 10**10).data)"
    )
    with (
        running(Server.on_tcp(Recorder(echo=True), port=0, console_port=None)) as server,
        star_stand_in(server.link_url) as brick,
    ):
        assert subprocess.check_output([sys.executable, "-c", program, brick.url], text=True) == "b'hi'\n"
        assert brick.counts()["leaks"] == 2  # It never closed its channel, with its receive.


def test_the_stand_in_counts_a_double_free():
    with star_stand_in() as brick:
        library = api.StarApi(str(brick.folder))
        item = library.call("STAR_createTimeCode", 1)
        for _ in range(2):
            library.call("STAR_destroyStreamItem", item)
        assert brick.counts() == CLEAN | {"double_frees": 1}
