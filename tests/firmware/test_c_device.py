import struct
import subprocess
from pathlib import Path

import pytest

import spwlink
from spwlink import Capability, ControlCode, Packet, Text
from spwlink.loopback import LoopbackLink, LoopbackOptions
from tests.firmware.building import EXAMPLE, build

pytestmark = pytest.mark.needs("gcc")
HEAD, NEVER = struct.Struct("=3Q"), 2**64 - 1


class LockStep:
    """The C device as a far end on virtual time."""

    def __init__(self, process):
        self._process, self._output, self._deadline_us = process, [], NEVER

    def receive(self, item, now_ns):
        match item:
            case Packet():
                self._exchange("E" if item.eep else "P", now_ns, item.data)
            case ControlCode():
                self._exchange("C", now_ns, bytes([item.value]))
            case Text():
                self._exchange("T", now_ns, item.data)

    def poll(self, now_ns):
        if now_ns // 1000 >= self._deadline_us:
            self._exchange(".", now_ns, b"")
        output, self._output = self._output, []
        return output

    def next_deadline_ns(self):
        return None if self._deadline_us == NEVER else self._deadline_us * 1000

    def _exchange(self, letter, now_ns, data):
        self._process.stdin.write(HEAD.pack(ord(letter), now_ns // 1000, len(data)) + data)
        self._process.stdin.flush()
        while True:
            code, self._deadline_us, size = HEAD.unpack(self._process.stdout.read(HEAD.size))
            if chr(code) == ".":
                return
            data = self._process.stdout.read(size)
            self._output.append({"P": Packet(data), "T": Text(data), "C": ControlCode(data[0])}[chr(code)])


def test_it_passes_every_rule(run, monkeypatch, tmp_path):
    program = build(tmp_path, EXAMPLE / "device.c", Path(__file__).with_name("lock_step.c"))
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        link = LoopbackLink(LockStep(process), LoopbackOptions(), frozenset({Capability.CONSOLE}))
        monkeypatch.setattr(spwlink, "open_link", lambda *_: link)
        finished = run("--require", "all")
    assert (finished.code, process.returncode) == (0, 0), finished.out


def test_the_bench_file_that_it_prints_reaches_it_over_tcp(run, tmp_path):
    program = build(tmp_path, EXAMPLE / "device.c", EXAMPLE / "board.c")
    with subprocess.Popen([program, "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            bench = "".join(process.stdout.readline() for _ in range(5))
            # These scenarios need no timer of the device, so a busy host cannot fail them.
            timing = '[timing]\nack_within = "200ms"'
            finished = run(
                "receive/ack/general", "receive/discard/command", "codes/pass/interrupt", bench=bench + timing
            )
            assert (finished.code, process.poll()) == (0, None), finished.out
        finally:
            process.kill()
