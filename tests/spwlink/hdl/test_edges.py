"""spw_link with each output joined to its input, so that what it is told to do comes back."""

from types import SimpleNamespace

import pytest

from spwlink import open_link
from tests.spwlink.hdl.simulations import SIMULATORS

PORTS = "d, s, d, s, clk, data, valid, ready, data, valid, ready, tick, code, tick, code"
BENCHES = {
    "ghdl": f"""library ieee; use ieee.std_logic_1164.all; entity tb is end; architecture bench of tb is
        signal d, s, clk, valid, ready, tick : std_logic := '0';
        signal data : std_logic_vector(8 downto 0); signal code : std_logic_vector(7 downto 0);
        begin clk <= not clk after 10 ns; m : entity work.spw_link port map ({PORTS}); end;""",
    "icarus": f"""`timescale 1ns / 1ps
        module tb; wire d, s, valid, ready, tick; wire [8:0] data; wire [7:0] code; reg clk = 0;
        always #10 clk = ~clk; spw_link m ({PORTS}, , , ); endmodule""",
}


@pytest.fixture(params=SIMULATORS)
def link(request, tmp_path):
    """GHDL runs without --unbuffered, like a simulator that has no such option."""
    suffix = "vhd" if request.param == "ghdl" else "v"
    (tmp_path / f"tb.{suffix}").write_text(BENCHES[request.param])
    sources = [f"{{models}}/spw_pins.{suffix}", f"{{models}}/spw_link.{suffix}", f"tb.{suffix}"]
    build, run = [["iverilog", "-o", "tb.vvp", *sources]], ["vvp", "-N", "tb.vvp"]
    if request.param == "ghdl":
        build, run = [["ghdl", "-a", *sources], ["ghdl", "-e", "tb"]], ["ghdl", "-r", "tb"]
    commands = SimpleNamespace(name="", build=build, run=run, folder=str(tmp_path))
    with open_link("hdl://", SimpleNamespace(simulator=commands, plays_edges=True)) as link:
        yield link


def named(name, signals):
    return [(t, value) for t, each, value in signals if each == name]


def test_edges_come_at_their_times_also_at_the_border_of_two_steps(link):
    signals = link.play([(100_000, 1), (190_909, 3)], 500) + link.play([(0, 0), (7000, 2)], 100)
    assert named("design", signals) == [(0, 0), (100, 1), (190, 3), (500, 0), (507, 2)]
    assert link.now_ns() == 600


def test_the_host_passes_words_and_ticks_and_can_stall(link):
    link.play([], 100, bytes([3, 0]))
    stalled = link.play([], 1000, bytes([0, 0, 0, 0xFF, 1, 1, 2, 42]))
    assert named("received", stalled) == []
    assert [value for _, value in named("ticked", stalled)] == [42]
    assert [value for _, value in named("received", link.play([], 1000, bytes([3, 1])))] == [0, 0xFF, 0x101]
