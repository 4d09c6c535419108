"""Scratch is saved before the first write, and put back into any target that still lives."""

import shlex
import signal
from itertools import count
from pathlib import Path
from random import Random

import pytest

from stptester.rmap.tester.tester import Tester as RmapTester
from tests.rmap.rigs import START, Moody, bench_text, plug_in

SWEEP = "rmap/write/addresses"


@pytest.fixture
def target(monkeypatch):
    return plug_in(monkeypatch, Moody(bench_text()))


@pytest.fixture
def at_the_end(target, monkeypatch):
    """Gives the target a mood from the moment when scratch is to be put back."""

    def change(mood):
        put_back = RmapTester.put_back

        def changed(self, connect):
            assert target.scratch() != target.at_first
            target.mood = mood
            monkeypatch.setattr(RmapTester, "put_back", put_back)
            return put_back(self, connect)

        monkeypatch.setattr(RmapTester, "put_back", changed)

    return change


@pytest.fixture
def abandoned(run, target, at_the_end):
    """A run whose target answered nothing at the end, and is well again."""
    at_the_end(lambda _: "lose")
    finished = run(SWEEP, bench=bench_text())
    target.mood, target.packets = lambda _: 0, []
    return finished


def nth_write(number, mood):
    writes = count(1)
    return lambda command: mood if command.carries_data and next(writes) == number else 0


def writes(mood, longer_than=0):
    return lambda command: mood if command.carries_data and command.length > longer_than else 0


def a_third_lost():
    random = Random(1)
    return lambda _: random.choice((0, 0, 0, 0, "lose", "lose-reply"))


def saved_images():
    return [file.read_bytes() for file in Path().rglob("scratch-*.bin")]


@pytest.mark.parametrize("number", [1, 2, 3, 4])
@pytest.mark.parametrize("mood", ["lose", "lose-reply", 70])
def test_trouble_during_set_up_loses_no_byte(run, target, number, mood):
    target.mood = nth_write(number, mood)
    run("write", bench=bench_text())
    assert (target.scratch(), saved_images()) == (target.at_first, [])


@pytest.mark.parametrize("words", [("run", "write"), ("doctor",)])
def test_each_changed_byte_is_on_the_disk_so_that_a_kill_loses_nothing(cli, target, words):
    Path("bench.toml").write_text(bench_text())
    lose_first_reply, sizes = nth_write(1, "lose-reply" if "run" in words else 0), set()

    def check(command):
        if command.carries_data:
            (image,) = saved_images()
            assert image == target.at_first[: len(image)]
            assert command.address - START + command.size <= len(image)
            sizes.add(len(image))
        return lose_first_reply(command)

    target.mood = check
    cli(*words, "--bench", "bench.toml")
    assert (sizes, target.scratch()) == ({8, 512}, target.at_first)


@pytest.mark.parametrize(
    "mood",
    [
        pytest.param(nth_write(1, "lose"), id="one lost write"),
        pytest.param(nth_write(2, "lose-reply"), id="one lost reply"),
        pytest.param(writes("lose-reply"), id="no reply to any write"),
        pytest.param(a_third_lost(), id="a third lost"),
        pytest.param(writes(300), id="slow writes"),
        pytest.param(lambda _: 3000, id="all very slow"),
        pytest.param(writes("refuse", longer_than=4), id="long writes refused"),
        pytest.param(writes("lose", longer_than=16), id="long writes dropped"),
        pytest.param(lambda command: "refuse" if command.length != 4 else 0, id="single words only"),
        pytest.param(lambda command: "refuse" if command.operation == "write" else 0, id="verified only"),
    ],
)
def test_a_living_target_gets_its_scratch_back(run, target, at_the_end, mood):
    at_the_end(mood)
    finished = run(SWEEP, bench=bench_text())
    assert (finished.code, target.scratch(), saved_images()) == (0, target.at_first, [])


def test_a_target_that_stores_nothing_any_more_is_a_bench_error(run, target, at_the_end):
    at_the_end(writes("refuse"))
    finished = run(SWEEP, bench=bench_text())
    assert (finished.code, saved_images()) == (3, [target.at_first])
    assert "does not store what it is sent" in (finished.folder / "junit.xml").read_text()


def test_the_printed_command_finishes_the_job(cli, target, abandoned):
    assert abandoned.code == 3
    words = shlex.split(abandoned.report["trouble"].partition("run: stptester ")[2])
    target.mood = lambda _: "lose"
    assert (cli(*words).code, saved_images()) == (3, [target.at_first])
    target.mood = lambda _: 0
    assert (cli(*words).code, target.scratch(), saved_images()) == (0, target.at_first, [])
    again = cli(*words)
    assert (again.code, "holds no saved copy" in again.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (bench_text().replace(str(START), str(START + 8)), "its scratch_start is 0x40001000"),
        (bench_text().replace("rig", "other"), "its url is"),
        (bench_text(device="address = 0x50"), "its address is 0xFE"),
        (bench_text(link="path = [3]"), "its path is"),
        (bench_text("address_unit = 4"), "its address_unit is 1"),
        (bench_text(size=256), "more than the bench's scratch"),
        ("", "runs of this protocol do not save the device's memory"),
    ],
)
def test_a_copy_of_other_memory_is_not_written(cli, target, abandoned, text, words):
    Path("other.toml").write_text(text)
    finished = cli("restore", abandoned.folder, "--bench", "other.toml")
    assert (finished.code, words in finished.err, target.packets) == (2, True, [])


@pytest.mark.parametrize("spoil", [lambda text: text[:-9], lambda text: text.replace('"0"', '"-8"')])
def test_a_damaged_copy_is_not_written(cli, target, abandoned, spoil):
    record = abandoned.folder / "scratch.json"
    record.write_text(spoil(record.read_text()))
    Path("same.toml").write_text(bench_text())
    finished = cli("restore", abandoned.folder, "--bench", "same.toml")
    assert (finished.code, "scratch.json: is damaged" in finished.err, target.packets) == (2, True, [])


@pytest.mark.parametrize("words", [("run",), ("doctor",)])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_after_a_signal_it_says_that_scratch_is_being_put_back(cli, target, words, number):
    Path("bench.toml").write_text(bench_text())
    signals = [number]

    def interrupt_once_changed():
        if signals and target.scratch() != target.at_first:
            signal.raise_signal(signals.pop())

    target.on_packet = interrupt_once_changed
    finished = cli(*words, "--bench", "bench.toml")
    assert (finished.code, target.scratch()) == (130, target.at_first)
    assert finished.out.count("Restoring scratch") == 1
