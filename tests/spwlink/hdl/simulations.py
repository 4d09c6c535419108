"""Small test benches around the bus models, in either language."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest

from spwlink import LinkState, open_link

UNIX = pytest.mark.unix("process groups")
SIMULATORS = [
    pytest.param("ghdl", marks=[UNIX, pytest.mark.needs("ghdl")], id="ghdl"),
    pytest.param("icarus", marks=[UNIX, pytest.mark.needs("iverilog")], id="icarus"),
]

_VHDL = """
library ieee; use ieee.std_logic_1164.all; use std.textio.all;
entity tb is end;
architecture bench of tb is
  signal d_in, s_in, d_out, s_out, clk, valid, ready : std_logic := '0';
  signal data : std_logic_vector(8 downto 0);
  signal text : string(1 to {chars} + 1);
  signal length, count : natural;
begin
  {model}, text, length, count);
  {rest}
end;
"""
_VERILOG = """
`timescale 1ns / 1ps
module tb;
  wire d_in, s_in, d_out, s_out, valid, ready;
  wire [8:0] data;
  wire [8 * {chars} + 7:0] text;
  wire [31:0] length, count;
  reg clk = 0;
  {model}, text, length, count);
  {rest}
endmodule
"""
_MODELS = {
    ("ghdl", "pins"): "m : entity work.spw_pins generic map ({}) port map (d_in, s_in, d_out, s_out",
    ("ghdl", "stream"): "clk <= not clk after 50 ns; m : entity work.spw_stream generic map ({})"
    " port map (clk, '0', data, valid, ready, data, valid, ready",
    ("icarus", "pins"): "spw_pins #({}) m(d_in, s_in, d_out, s_out",
    (
        "icarus",
        "stream",
    ): "always #50 clk = ~clk; spw_stream #({}) m(clk, 1'b0, data, valid, ready, data, valid, ready",
}
WIRE = {"ghdl": "d_in <= d_out; s_in <= s_out;", "icarus": "assign d_in = d_out, s_in = s_out;"}


@contextmanager
def simulation(simulator, place, rest="", options="", chars=0):
    """A link to a test bench with these further statements. The stream is joined to itself."""
    suffix, template = ("vhd", _VHDL) if simulator == "ghdl" else ("v", _VERILOG)
    sources = [f"{{models}}/spw_{place}.{suffix}", f"tb.{suffix}"]
    build, run = [["iverilog", "-g2012", "-o", "tb.vvp", *sources]], ["vvp", "-N", "tb.vvp"]
    if simulator == "ghdl":
        build, run = [["ghdl", "-a", *sources], ["ghdl", "-e", "tb"]], ["ghdl", "-r", "tb", "--unbuffered"]
    with TemporaryDirectory() as folder:
        model = _MODELS[simulator, place].format(chars)
        Path(folder, sources[1]).write_text(template.format(model=model, rest=rest, chars=chars))
        context = SimpleNamespace(simulator=SimpleNamespace(name="", build=build, run=run, folder=folder))
        with open_link(f"hdl://?{options}", context) as link:
            yield link


@contextmanager
def far_end_behind(simulator, place, far_end):
    """The link is joined to itself, so each item crosses both halves of the model.

    The far end sees what came round. Its echo is that very item, and any other answer goes round in turn.
    """
    with simulation(simulator, place, WIRE[simulator], "rate=4") as link:
        receive, answers_due = link.receive, []

        def receive_from_far_end(deadline_ns):
            while (item := receive(deadline_ns)) is not None and not isinstance(item, LinkState):
                if item in answers_due:
                    break
                far_end.receive(item, link.now_ns())
                if (answers := far_end.poll(link.now_ns())) == [item]:
                    break
                answers_due.extend(answers)
                for answer in answers:
                    link.send(answer)
            return item

        link.receive = receive_from_far_end
        yield link
