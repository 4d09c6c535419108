import subprocess
from importlib.resources import files
from pathlib import Path

import pytest

from tests.spwlink.star_stand_in import CLEAN, star_stand_in


def assert_nothing_failed(lab, tester, least_passes):
    """A loaded machine can leave a scenario inconclusive, but must never fail one."""
    code, output = lab.finish(tester)
    assert code in (0, 4), output
    assert lab.verdicts().count("pass") >= least_passes, output


@pytest.mark.slow
def test_the_whole_suite_over_tcp_with_a_very_different_layout(lab):
    other = (files("stptester.stpiss.simulator") / "other_layout.toml").read_text()
    device = lab.simulate(bench=other)
    lab.write_bench(device, f"{device.url}?interrupts=true", other)
    assert_nothing_failed(lab, lab.run(), 100)
    assert lab.report()["simulated"]


@pytest.mark.needs("gcc")
@pytest.mark.slow
def test_the_whole_suite_through_the_brick_driver(lab, cli):
    device = lab.simulate()
    with star_stand_in(device.url, model="mk3") as brick:
        brick.board.hold_ms = 1000
        lab.write_bench(device, brick.url)
        done = cli("run", "--bench", lab.folder / "bench.toml", "--out", lab.out)
        assert brick.counts() == CLEAN
        assert brick.board.channel_0_opens > 0
    assert done.code in (0, 4), done.out
    assert lab.verdicts().count("pass") >= 100, done.out


@pytest.mark.unix("pseudo-terminals")
def test_link_and_console_on_pseudo_terminals(lab):
    lab.write_bench(lab.simulate("--pty"))
    assert_nothing_failed(lab, lab.run("receive/ack", "receive/sizes/general", "send/sizes/urgent"), 4)


def test_path_bytes_are_added_and_stripped(lab):
    device = lab.simulate(bench="link = { path = [3, 1], strip = 1 }")
    lab.write_bench(device)
    bench = lab.folder / "bench.toml"
    bench.write_text(bench.read_text().replace("[link]\n", "[link]\npath = [3, 1]\nstrip = 1\n"))
    assert_nothing_failed(lab, lab.run("receive/ack", "send/stop/urgent"), 3)


def test_a_served_defect_fails_with_the_link_alone(lab):
    lab.write_bench(lab.simulate("--defect", "ignores-eep", "--no-console"))
    code, output = lab.finish(lab.run("receive/discard/urgent"))
    assert (code, "EEP" in output) == (1, True)


def test_a_misaddressed_device_passes_nothing_although_its_console_answers(lab):
    lab.write_bench(lab.simulate(bench="device.address = 0x41"))
    assert lab.finish(lab.run("receive/no-ack/general"))[0] == 3
    assert set(lab.verdicts()) == {"error"}


@pytest.mark.needs("pyspw_rmap")
def test_simulate_takes_time_codes_from_an_independent_client(lab):
    import pyspw_rmap
    import serial

    device = lab.simulate()
    program = Path(pyspw_rmap.__file__).parent / "bin" / "spwrmap_timecode"
    with serial.serial_for_url(device.console, timeout=30) as console:
        command = [program, "--ip", "127.0.0.1", "--port", device.url.rpartition(":")[2], "--freq", "50"]
        lab.processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        codes = (int(line.split()[1]) for line in iter(console.readline, b"") if line.startswith(b"code"))
        first, second = next(codes), next(codes)
    assert second == (first + 1) % 64
