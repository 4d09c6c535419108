from pathlib import Path

import pytest

from stptester.bench.bench_file import load_bench
from stptester.bench.scenario import load_scenarios
from stptester.bench.toml_file import TomlFile

CHECK = '\n[[check]]\nlike = "acked"\n'
STEP = 'steps = [{ send = "general" }]\n'


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("[timing]\n\nack_witin = '5ms'", 3, "did you mean 'ack_within'"),
        ("[timing]\nresend = 40", 2, "a number and a unit"),
        ("[timing]\nresend = '0ms'", 2, "longer than zero"),
        ("[tester]\naddress = 1\n[device]\naddress = 300", 4, "does not fit the 8 bits"),
        ("[device]\nallow = ['command']", 2, "did you mean 'commands'"),
        ("[device]\nname = 'x'\nwaive = ['flsh']", 3, "did you mean 'flush'"),
        ("[device]\nsafe_commands = ['beefee']", 2, "2 to 2 bytes"),
        ("[device]\nmessage_prefix = 'xyz'", 2, "not hex"),
        ("[layout]\nexamples = ['40fc2000010002beef8096']", 2, "CRC"),
        ("[layout.ack]\nfields = ['kind:3']", 2, "whole"),
        ("[link]\nurl = ", 2, "not valid TOML"),
        ("[devise]", 1, "did you mean 'device'"),
    ],
)
def test_a_bad_bench_file_is_refused_with_its_line(cli, text, line, cause):
    Path("bench.toml").write_text(text)
    done = cli("run", "--bench", "bench.toml")
    assert done.code == 2
    assert done.err.startswith(f"error: bench.toml:{line}: ")
    assert cause in done.err


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('steps = [\n{ send = "general" },\n{ sned = "general" },\n]' + CHECK, 3, "did you mean 'send'"),
        ('steps = [{ send = "general", fault = "crc" }]' + CHECK, 1, "'crc' is unknown"),
        ('steps = [{ send = "{kind}" }]' + CHECK, 1, "not in for_each"),
        ('steps = [{ wait = "soon" }]' + CHECK, 1, "not a duration"),
        (STEP + CHECK + '[[check]]\nrule = "ack"\nformula = "AG !typo"', 7, "unknown atom 'typo'"),
        (STEP + '[[check]]\nrule = "ack"\nformula = "AG (snd ->"', 4, "^"),
        (STEP + '[[check]]\nrule = "akc"\nformula = "true"', 3, "did you mean 'ack'"),
        (STEP + '[[check]]\nlike = "ackd"', 3, "did you mean 'acked'"),
        (STEP, 1, "check"),
        (
            f"for_each = {{ a = {list(range(99))}, b = {list(range(99))} }}\n" + STEP + CHECK,
            1,
            "between 1 and 1000",
        ),
    ],
)
def test_a_bad_scenario_is_refused_with_its_line(cli, text, line, cause):
    Path("mine.toml").write_text(text)
    done = cli("run", "mine.toml")
    assert done.code == 2
    assert done.err.startswith(f"error: mine.toml:{line}: ")
    assert cause in done.err


def test_a_scenario_that_expands_too_far_is_refused(cli):
    Path("mine.toml").write_text('steps = [{ send = "general", count = 10000, repeat = 10000 }]' + CHECK)
    done = cli("run", "mine.toml")
    assert done.code == 2
    assert "limit of 25,000 packets" in done.err


def test_a_bench_file_saved_on_windows_and_typed_loosely_is_the_same_bench(tmp_path):
    clean, loose = tmp_path / "clean.toml", tmp_path / "loose.toml"
    clean.write_text(
        '[timing]\nresend = "25ms"\n[device]\nallow = ["codes"]\nwaive = ["ids"]\nmessage_prefix = "c0de"'
    )
    loose.write_bytes(
        b'\xef\xbb\xbf\r\n[Timing]\r\nResend = " 25 MS"\r\n\r\n[DEVICE]\r\nallow = "Codes"\r\n'
        b'waive = ["IDS"]\r\nmessage_prefix = "0xC0 0xDE"\r\n'
    )
    assert load_bench(loose) == load_bench(clean)


def test_a_scenario_saved_on_windows_and_typed_loosely_is_the_same_scenario(tmp_path):
    clean, loose = tmp_path / "clean.toml", tmp_path / "loose.toml"
    clean.write_text('for_each.kind = ["urgent"]\nsteps = [{ send = "{kind}", fault = ["eep"] }]' + CHECK)
    loose.write_bytes(
        b'\xef\xbb\xbfFor_Each.Kind = ["Urgent"]\r\nSteps = [{ Send = "{kind}", Fault = "EEP" }]\r\n'
        b'[[Check]]\r\nLike = "Acked"\r\n'
    )
    (one,), (other,) = (
        load_scenarios(TomlFile.read(clean), "mine"),
        load_scenarios(TomlFile.read(loose), "mine"),
    )
    assert (one.id, one.steps, one.header.checks) == (other.id, other.steps, other.header.checks)
