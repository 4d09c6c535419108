"""The stream, the console, and all that can go wrong with a simulator."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from spwlink import (
    Capability,
    DesignStoppedError,
    LinkLostError,
    OpenError,
    Packet,
    Text,
    UnsupportedError,
    UrlError,
    open_link,
)
from tests.spwlink.far_ends import take, wait_until
from tests.spwlink.hdl.simulations import SIMULATORS, UNIX, simulation

each_simulator = pytest.mark.parametrize("simulator", SIMULATORS)
pytestmark = UNIX


def transit_ns(simulator, options):
    with simulation(simulator, "stream", options=f"rate=400&{options}") as link:
        began_ns = link.now_ns()
        link.send(Packet(bytes(range(200))))
        assert take(link) == [Packet(bytes(range(200)))]
        return link.now_ns() - began_ns


@each_simulator
def test_back_pressure_follows_its_seed(simulator):
    free, once, again, other = (
        transit_ns(simulator, each) for each in ("pressure=0", "seed=5", "seed=5", "seed=6")
    )
    assert 20_000 < free < 20_400 < once == again != other


@each_simulator
def test_console_lines_go_both_ways(simulator):
    echo = {
        "ghdl": "process variable l : line; begin wait on count;"
        ' write(l, "@console got " & text(1 to length)); writeline(output, l); end process;',
        "icarus": 'always @(count) if (count) begin #1 $display("@console got %0s", text); end',
    }[simulator]
    with simulation(simulator, "stream", echo, chars=12) as link:
        assert Capability.CONSOLE in link.capabilities
        link.send(Text(b"set resend 4\nho"))
        link.send(Text(b"ld\n"))
        assert take(link, 2) == [Text(b"got set resend 4\n"), Text(b"got hold\n")]
        with pytest.raises(UnsupportedError, match="13 characters"):
            link.send(Text(b"set resend 40\n"))


@each_simulator
def test_a_packet_with_no_end_can_be_cut(simulator):
    with simulation(simulator, "stream", options="pressure=0") as link:
        link.send(Packet(bytes(range(100))))
        assert link.receive(link.now_ns() + 1050) is None
        assert link.cut_open_packet() in [Packet(bytes(range(size)), eep=True) for size in (9, 10)]
        assert link.cut_open_packet() is None


@each_simulator
def test_a_packet_past_the_size_limit_is_given_in_parts(simulator, monkeypatch):
    monkeypatch.setattr("spwlink.hdl.link.MAX_PACKET_BYTES", 4)
    with simulation(simulator, "stream") as link:
        link.send(Packet(b"abcdef"))
        assert take(link, 2) == [Packet(b"abcd", eep=True), Packet(b"ef")]


@each_simulator
def test_an_assertion_of_the_design_is_told_in_its_words(simulator):
    stop = {
        "ghdl": 'process begin wait for 5 us; report "FIFO overrun" severity failure; end process;',
        "icarus": 'initial #5000 $fatal(1, "FIFO overrun");',
    }[simulator]
    with (
        simulation(simulator, "stream", stop) as link,
        pytest.raises(DesignStoppedError, match="FIFO overrun"),
    ):
        take(link)


@each_simulator
def test_a_design_that_does_not_compile_cannot_be_opened(simulator):
    with pytest.raises(OpenError, match=r"failed. It said: .*tb\.v"), simulation(simulator, "stream", "oops"):
        pass


@each_simulator
def test_a_simulation_that_stands_still_is_lost(simulator):
    spin = {
        "ghdl": "process begin wait for 5 us; loop end loop; end process;",
        "icarus": "integer n = 0; initial #5000 while (1) n = n + 1;",
    }[simulator]
    with simulation(simulator, "stream", spin, "timeout=2s") as link:
        with pytest.raises(LinkLostError, match="made no progress for 2 s") as lost:
            take(link)
        assert not isinstance(lost.value, DesignStoppedError)


def script_url(tmp_path, text, options=""):
    (script := tmp_path / "a simulator.py").write_text(text)
    return f"hdl://{shlex.join([sys.executable, '-u', str(script)])}?{options}"


STARTS = "print('@spw-model 1 stream 0'); input(); input(); print('@spw 0 200 0 10000')\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("print('no licence')", "ended before a bus model answered. It said: no licence"),
        ("input()", "no bus model answered within 1 s"),
        ("while True: print('chatter')", "no bus model answered within 1 s"),
        ("print('@spw-model 3 pins 0')", "another release"),
        (STARTS.replace("0 200", "100 0"), "should have stopped at 0.200 us, but ran until 100.000 us"),
    ],
)
def test_a_simulator_that_does_not_start(tmp_path, text, cause):
    with pytest.raises(OpenError, match=cause):
        open_link(script_url(tmp_path, text, "timeout=1s"))


@pytest.mark.parametrize(
    ("end", "cause"), [("", "no error"), ("import os; os.kill(os.getpid(), 9)", "signal 9")]
)
def test_other_ends_are_not_blamed_on_the_design(tmp_path, end, cause):
    with (
        open_link(script_url(tmp_path, STARTS + end)) as link,
        pytest.raises(LinkLostError, match=cause) as lost,
    ):
        take(link)
    assert not isinstance(lost.value, DesignStoppedError)


def test_the_command_meets_no_shell(tmp_path):
    with pytest.raises(OpenError, match=r"It said: \$HOME ; touch"):
        open_link(f"hdl://echo $HOME ; touch {tmp_path}/made")
    assert not (tmp_path / "made").exists()
    with pytest.raises(OpenError, match="cannot start 'no-such-simulator'"):
        open_link("hdl://no-such-simulator")
    with pytest.raises(UrlError, match="name the simulator's command"):
        open_link("hdl://")


def is_running(pid):
    try:
        os.kill(pid, 0)
        stat = Path(f"/proc/{pid}/stat")
        return not stat.exists() or " Z " not in stat.read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False


@pytest.mark.parametrize("end", ["link.close()", "import os; os.kill(os.getpid(), 9)"])
def test_no_process_outlives_the_tester_however_it_ends(tmp_path, end):
    pid_file = tmp_path / "pid"
    child = "import subprocess as s; child = s.Popen(['sleep', '60'], stdout=s.DEVNULL, stderr=s.DEVNULL)\n"
    url = script_url(tmp_path, f"{child}open({str(pid_file)!r}, 'w').write(str(child.pid))\n{STARTS}")
    tester = subprocess.run(
        [sys.executable, "-c", f"import spwlink; link = spwlink.open_link({url!r}); {end}"]
    )
    assert tester.returncode in (0, -signal.SIGKILL)
    wait_until(lambda: not is_running(int(pid_file.read_text())))
