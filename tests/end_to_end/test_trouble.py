import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest
import serial

HOLDS = """
steps = [{ set = "resend", to = "5s" }, { console = "hold" }, { request = "general" }, { wait = "10min" }]
check = [{ like = "sent" }]
"""


def start_holding(lab):
    device = lab.simulate()
    lab.write_bench(device)
    (lab.folder / "holds.toml").write_text(HOLDS)
    tester = lab.run("holds.toml")
    lab.await_in_trace("send 1 general")
    return device, tester


@pytest.mark.unix("signals to another process")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_undoes_hold_and_set_and_writes_the_reports(lab, number):
    device, tester = start_holding(lab)
    tester.send_signal(number)
    assert lab.finish(tester)[0] == 130
    assert lab.report()["interrupted"]
    host, port = device.url.removeprefix("ssdtp://").split(":")
    with (
        socket.create_connection((host, int(port)), timeout=4) as link,
        serial.serial_for_url(device.console) as console,
    ):
        console.write(b"send 9 urgent g 32 1 c0ffee\n")
        heard = b""
        # Sent, so the hold is gone; and resent, so the timer is back below the packet's lifetime.
        while heard.count(bytes.fromhex("c0ffee")) < 2:
            heard += link.recv(4096)


@pytest.mark.unix("signals to another process")
def test_a_second_signal_exits_at_once(lab):
    device, tester = start_holding(lab)
    device.send_signal(signal.SIGSTOP)
    while tester.poll() is None:
        tester.send_signal(signal.SIGINT)
        time.sleep(0.01)
    assert lab.finish(tester)[0] in (130, -signal.SIGINT)


def test_after_sigkill_the_trace_replays_and_does_not_pass(lab, cli):
    _, tester = start_holding(lab)
    tester.kill()
    tester.wait()
    done = cli("replay", lab.out)
    assert (done.code, "breaks off" in done.out) == (4, True)


@pytest.mark.unix("the sockets of a killed process to close, which under Wine 8 they sometimes do not")
def test_a_lost_adapter_is_an_error_and_the_reports_are_written(lab):
    device, tester = start_holding(lab)
    device.kill()
    code, output = lab.finish(tester)
    assert (code, lab.verdicts(), "was lost" in output) == (3, ["error"], True)


@pytest.mark.unix("signals to another process")
def test_a_soak_reconnects_and_keeps_the_error(lab):
    device = lab.simulate("--no-console")
    lab.write_bench(device)
    tester = lab.run("receive/ack/general", "--duration", "10min")
    lab.await_in_trace('"end"')
    device.kill()
    lab.await_in_trace("cannot open the link")
    before = set(lab.out.glob("*.jsonl"))
    lab.simulate("--no-console", "--port", device.url.rpartition(":")[2])
    while not any('"end"' in path.read_text() for path in set(lab.out.glob("*.jsonl")) - before):
        assert tester.poll() is None
        time.sleep(0.05)
    tester.terminate()
    lab.finish(tester)
    verdicts = lab.verdicts()
    assert lab.report()["verdict"] == "error"
    assert "pass" in verdicts[verdicts.index("error") :]


@pytest.mark.unix("signals to another process")
@pytest.mark.parametrize("frozen", [["tester"], ["device"], ["tester", "device"]], ids="+".join)
def test_freezes_of_300_ms_fail_nothing(lab, frozen):
    device = lab.simulate()
    lab.write_bench(device)
    tester = lab.run("receive/ack/general", "send/resend", "send/stop/general")
    lab.await_in_trace("opening")
    for _ in range(4):
        time.sleep(0.23)
        for number in (signal.SIGSTOP, signal.SIGCONT):
            for name in frozen:
                {"tester": tester, "device": device}[name].send_signal(number)
            time.sleep(0.3 if number == signal.SIGSTOP else 0)
    code, output = lab.finish(tester)
    assert code in (0, 4), output
    assert any(scenario["earlier_tries"] for scenario in lab.report()["scenarios"])


@pytest.mark.unix("a limit on file sizes")
def test_a_full_disk_is_a_clear_error(lab):
    import resource

    (lab.folder / "bench.toml").write_text("")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))  # noqa: E731
    code, output = lab.finish(lab.run("receive/sizes", preexec_fn=limit))
    assert (code, "cannot write" in output) == (3, True)


def test_a_babbling_device_cannot_hang_a_run(lab):
    def babble():
        with suppress(OSError), server.accept()[0] as client:
            while True:
                client.sendall((bytes(11) + b"\x04junk") * 1000)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=babble, daemon=True).start()
        lab.write_bench(SimpleNamespace(url=f"ssdtp://127.0.0.1:{server.getsockname()[1]}", console=None))
        code, output = lab.finish(lab.run("receive/ack/general"))
    # No sign of life or, if the tester could not keep up with the link, inconclusive.
    assert code in (3, 4), output


def test_a_link_that_cannot_be_opened_is_a_bench_error(lab):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        lab.write_bench(SimpleNamespace(url=f"ssdtp://127.0.0.1:{closed.getsockname()[1]}", console=None))
        code, output = lab.finish(lab.run())
    assert (code, "cannot open the link" in output) == (3, True)


@pytest.mark.unix("a pseudo-terminal")
def test_closing_the_terminal_loses_no_report(lab):
    terminal, other_end = os.openpty()
    command = [sys.executable, "-m", "stptester", "run", "receive", "--duration", "1h", "--out", lab.out]
    tester = subprocess.Popen(command, stdin=other_end, stdout=other_end, stderr=other_end)
    lab.processes.append(tester)
    os.close(other_end)
    while b" pass." not in os.read(terminal, 4096):
        pass
    os.close(terminal)
    tester.send_signal(signal.SIGHUP)
    assert tester.wait(60) == 130
    assert lab.report()["interrupted"] and "pass" in lab.verdicts()
