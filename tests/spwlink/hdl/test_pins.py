"""The pin model against SpaceWire's limits, and against bits that are worked out here."""

import re
from itertools import pairwise

import pytest

from spwlink import ControlCode, Disturbance, LinkLostError, LinkState, OpenError, Packet
from spwlink.hdl.pins import PinLink
from tests.spwlink.far_ends import take
from tests.spwlink.hdl.simulations import SIMULATORS, WIRE, simulation

pytestmark = pytest.mark.parametrize("simulator", SIMULATORS)

US = 1000
FCT, EOP, EEP, ESC = "100", "101", "110", "111"
NULL = [ESC, FCT]
START = [*NULL * 2, FCT, *NULL * 6]
#: While the model is in Started.
FIRST_BIT_NS = 20 * US
PROBE = {
    "ghdl": "process (d_out, s_out) variable l : line; begin if now > 0 ns then"
    """ write(l, "@console " & integer'image(now / 1 ns)"""
    " & std_logic'image(d_out) & std_logic'image(s_out)); writeline(output, l); end if; end process;",
    "icarus": "always @(d_out or s_out) if ($time > 0)"
    """ $display("@console %0d'%b''%b'", $time, d_out, s_out);""",
}


def data(*values):
    return ["0" + f"{value:08b}"[::-1] for value in values]


def bits_of(characters):
    """Odd parity covers the last character's data, and this one's flag."""
    bits, ones = "", 0
    for character in characters:
        bad, character = character.startswith("!"), character.lstrip("!")
        bits += str((1 + ones + int(character[0]) + bad) % 2) + character
        ones = character[1:].count("1")
    return bits


def player(simulator, characters, then="0"):
    """Statements that send these at 10 Mbit/s, and then leave both pins frozen, or unknown."""
    d, s, levels = 0, 0, []
    for bit in map(int, bits_of(characters)):
        d, s = bit, s ^ (bit == d)
        levels.append((d, s))
    levels += [("X", "X")] * (then == "X")
    if simulator == "ghdl":
        steps = "".join(f"d_in <= '{d}'; s_in <= '{s}'; wait for 100 ns;\n" for d, s in levels)
        return f"process begin wait for {FIRST_BIT_NS} ns; {steps} wait; end process;"
    steps = "".join(f"ds = 2'b{d}{s}; #100;\n" for d, s in levels)
    return f"reg [1:0] ds = 0; assign {{d_in, s_in}} = ds; initial begin #{FIRST_BIT_NS}; {steps} end "


def edges(link, until_ns):
    """(time, data, strobe) for each change of the model's pins."""
    items = iter(lambda: link.receive(until_ns), None)
    found = (re.match(rb"(\d+)'(.)''(.)'", getattr(item, "data", b"")) for item in items)
    return [tuple(map(int, each.groups())) for each in found if each]


@pytest.fixture
def unstarted(monkeypatch):
    monkeypatch.setattr(PinLink, "start", lambda _: None)


def first_burst(seen):
    return next(seen[: at + 1] for at, (one, two) in enumerate(pairwise(seen)) if two[0] - one[0] > US)


def test_alone_it_sends_nulls_after_the_reset_and_gives_up_in_time(simulator, unstarted):
    with simulation(simulator, "pins", player(simulator, []) + PROBE[simulator], "rate=50", 1) as link:
        seen = edges(link, 60 * US)
    burst = first_burst(seen)
    assert 17_460 <= burst[0][0] <= 21_550
    assert burst[0][1:] == (0, 1)
    assert {two[0] - one[0] for one, two in pairwise(burst[:100])} == {100}
    assert "".join(str(d) for _, d, _ in burst[:96]) == bits_of(NULL * 12)
    assert 11_640 <= burst[-1][0] - burst[0][0] <= 14_330
    assert burst[-1][1:] == (0, 0)
    assert 17_460 <= seen[len(burst)][0] - burst[-1][0] <= 21_550


def test_connecting_has_a_time_out_of_its_own_and_grants_56(simulator, unstarted):
    with simulation(simulator, "pins", player(simulator, NULL * 30) + PROBE[simulator], "", 1) as link:
        burst = first_burst(edges(link, 70 * US))
    assert 11_640 <= burst[-1][0] - (FIRST_BIT_NS + 700) <= 14_330
    assert "".join(str(d) for _, d, _ in burst).startswith(bits_of([*NULL * 2, *[FCT] * 7, *NULL * 5]))


def test_it_sends_no_more_than_its_credit(simulator, unstarted):
    with simulation(
        simulator, "pins", player(simulator, START + NULL * 30) + PROBE[simulator], "", 1
    ) as link:
        link.send(Packet(bytes(range(1, 10))))
        bits = "".join(str(d) for _, d, _ in edges(link, 45 * US))
    assert bits_of([*data(*range(1, 9)), *NULL * 4])[1:] in bits


def test_it_reads_packets_and_codes(simulator):
    sent = [*data(1, 0x80), ESC, *data(0x21), *data(0xFF), EOP, *data(7), EEP, *NULL]
    with simulation(simulator, "pins", player(simulator, START + sent)) as link:
        assert take(link, 3) == [ControlCode(0x21), Packet(b"\x01\x80\xff"), Packet(b"\x07", eep=True)]


@pytest.mark.parametrize(
    ("sent", "cause", "certain"),
    [
        ([*NULL, "!" + FCT, *NULL], "a parity error", "parity"),
        ([ESC, EOP, *NULL], "an escape error", "escape"),
        ([*[FCT] * 7, *NULL], "a credit error", "fct"),
        (NULL, "a disconnect", ""),
    ],
)
def test_an_error_drops_the_link_and_ends_the_open_packet(simulator, sent, cause, certain):
    with simulation(simulator, "pins", player(simulator, START + data(5) + sent)) as link:
        assert take(link) == [Disturbance(f"{cause} on the design's pins", certain)]
        assert [link.receive(0), link.receive(0)] == [Packet(b"\x05", eep=True), LinkState(False)]


def test_silence_is_a_disconnect_within_the_limits(simulator):
    with simulation(simulator, "pins", player(simulator, START)) as link:
        take(link)
        last_edge_ns = FIRST_BIT_NS + 100 * (len(bits_of(START)) - 1)
        assert 727 <= link.now_ns() - last_edge_ns <= 1000
        with pytest.raises(LinkLostError, match=r"had not started by 10\d\d\.\d+ us: no NULL came"):
            take(link, 3)


def test_an_unknown_level_is_reported_with_its_time(simulator):
    with (
        simulation(simulator, "pins", player(simulator, START, then="X")) as link,
        pytest.raises(LinkLostError, match=r"unknown level \(X, U or Z\) at 26\.800 us"),
    ):
        take(link)


def test_pins_that_nothing_drives_are_named_when_the_link_does_not_start(simulator):
    floating = {"ghdl": "d_in <= 'Z';", "icarus": ""}[simulator]
    with pytest.raises(OpenError, match="unknown level"), simulation(simulator, "pins", floating):
        pass


def test_the_rate_is_set_once_the_link_runs(simulator):
    with simulation(simulator, "pins", WIRE[simulator], "rate=100") as link:
        began_ns = link.now_ns()
        link.send(Packet(bytes(1000)))
        take(link)
        assert 100 * US < link.now_ns() - began_ns <= 1000 * link.byte_ns + link.latency_ns <= 111 * US


def test_a_time_code_waits_until_an_fct_has_gone_out(simulator, unstarted):
    hasty = [*NULL, FCT, *NULL * 30]
    for late_ns in range(0, 800, 200):
        statements = player(simulator, hasty).replace(str(FIRST_BIT_NS), str(FIRST_BIT_NS + late_ns))
        with simulation(simulator, "pins", statements + PROBE[simulator], "", 1) as link:
            link.send(ControlCode(0x3F))
            bits = "".join(str(d) for _, d, _ in edges(link, 35 * US))
        before_the_code, found, _ = bits.partition(bits_of([ESC, *data(0x3F)])[1:])
        assert found
        assert bits_of([*NULL, FCT]) in before_the_code


def test_pins_that_fall_are_no_parity_error(simulator):
    """The two last edges would be a wrong parity bit and its flag."""
    with simulation(simulator, "pins", player(simulator, [*START, "!1"])) as link:
        assert take(link) == [Disturbance("a disconnect on the design's pins")]
