import subprocess
from pathlib import Path
from random import Random

import pytest

from stptester.stpiss.node.console import format_line, parse_tester_line
from tests.firmware.building import CONSOLE, STRICT, build

pytestmark = pytest.mark.needs("gcc")
ERROR = "error bad request"


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    program = build(tmp_path_factory.mktemp("console"), Path(__file__).with_name("fuzz_console.c"))
    return lambda data: (
        subprocess.run([program], input=data, capture_output=True, check=True).stdout.decode().splitlines()
    )


def test_it_needs_no_library(tmp_path):
    subprocess.run(
        [
            *STRICT,
            "-Wconversion",
            "-ffreestanding",
            "-fno-stack-protector",
            "-c",
            CONSOLE,
            "-o",
            tmp_path / "o",
        ],
        check=True,
    )
    assert (
        subprocess.run(["nm", "--undefined-only", tmp_path / "o"], capture_output=True, check=True).stdout
        == b""
    )


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("send 7 urgent g 32 1 00fFaB\r", "send 7 urgent g 32 1 00ffab: ok"),
        ("  send  4294967295 command ng 0 0 -", "send 4294967295 command ng 0 0 -: ok"),
        ("send 1 general g 1 1 " + "ab" * 8, "send 1 general g 1 1 " + "ab" * 8 + ": ok"),
        ("set lifetime_urgent 4294967295", "timer 2 4294967295000: ok"),
        ("set_us resend 50", "timer 0 50: ok"),
        ("flush", "control 2: ok"),
        ("code 5", "unsupported"),
        ("reboot now", "unsupported"),
        ("send 1 general g 1 1 " + "ab" * 9, ERROR),
        ("send 4294967296 general g 1 1 ab", ERROR),
        ("send 1 general g 1 1 abc", ERROR),
        ("send 1 general g 1 1 -ab", ERROR),
        ("send 1 general g 1 1 ab cd", ERROR),
        ("send 1 ack g 1 1 ab", ERROR),
        ("send 1 general g 1 1", ERROR),
        ("set resend 0", ERROR),
        ("code 256", ERROR),
        ("hold\0", ERROR),
        ("x" * 500, ERROR),
    ],
)
def test_each_line_gets_one_answer_and_spoils_no_other(answers, line, answer):
    assert answers(f"\r\n{line}\nhold\n".encode()) == [answer, "control 0: ok"]


def test_a_damaged_request_is_carried_out_only_as_the_testers_own_parser_reads_it(answers):
    random, lines = Random(1), []
    for _ in range(5000):
        line = bytearray(b"send 12 general ng 32 1 0a1B2c")
        for _ in range(random.randrange(3)):
            at = random.randrange(len(line))
            line[at : at + random.randrange(2)] = random.choice(
                [b"", b" ", b"-", b"9", b"f", b"G", b"\xff", b"\0"]
            )
        lines.append(bytes(line))
    requests = [parse_tester_line(line.decode("ascii", "replace")) for line in lines]
    carried_out = [
        each.removesuffix(": ok") if each.endswith(": ok") else None
        for each in answers(b"\n".join([*lines, b""]))
    ]
    assert carried_out == [each and format_line(each) for each in requests]
    assert 1000 < carried_out.count(None) < 4000
