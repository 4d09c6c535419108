"""A small scratch and a target with few commands still run the suite, or else cannot pass."""

from pathlib import Path

import pytest

from tests.rmap.rigs import Moody, Witness, bench_text, plug_in

WORDS_ONLY = "word = 4\nmax_read = 4"


@pytest.fixture
def tried(run, monkeypatch):
    def start(rmap, *args, size=256, **kind):
        text = bench_text(rmap, size=size)
        target = plug_in(monkeypatch, Witness(text, **kind))
        finished = run(*args, "--seed", 1, bench=text)
        assert target.scratch() == target.at_first
        return finished

    return start


def test_reads_of_one_word_run_the_suite(tried):
    finished = tried(WORDS_ONLY)
    assert finished.code == 0
    assert not any("room" in each["reason"] for each in finished.report["scenarios"])
    assert {finished.rules[rule] for rule in ("read", "write", "rmw", "header-crc", "recover")} == {"pass"}


def test_reads_of_one_word_find_a_defect(tried):
    finished = tried(WORDS_ONLY, "verify-protects", defect="verifies-too-late")
    assert (finished.code, finished.rules["verify-protects"]) == (1, "fail")


@pytest.mark.parametrize(
    ("rmap", "words"),
    [
        ('commands = ["read"]', "name a scratch of 2,048 bytes"),
        ('commands = ["read", "verified-write"]\nverified_lengths = [12]', "accepts none of these lengths"),
    ],
)
def test_what_the_tester_cannot_play_is_inconclusive(tried, cli, rmap, words):
    finished = tried(rmap, "read", "write-verified", size=256 if "scratch" in words else 2048)
    assert (finished.code, words in finished.out) == (4, True)
    Path("bench.toml").write_text(bench_text(rmap, size=256 if "scratch" in words else 2048))
    examined = cli("doctor", "--bench", "bench.toml")
    assert (examined.code, words in examined.out) == (3, True)


def test_a_read_only_target_passes_with_the_scratch_that_is_asked_for(tried):
    assert tried('commands = ["read"]', size=2048).code == 0


@pytest.mark.parametrize("limit", ["", WORDS_ONLY])
@pytest.mark.parametrize(
    ("formula", "kind", "verdict"),
    [
        ("", {}, "pass"),
        ("", {"device": "test-and-set"}, "pass"),
        ("", {"defect": "rmw-stores-nothing"}, "inconclusive"),
        ('rmw_formula = "mask"', {"defect": "rmw-stores-nothing"}, "fail"),
    ],
)
def test_an_rmw_passes_only_if_it_is_seen_to_store(tried, limit, formula, kind, verdict):
    assert tried(f"{limit}\n{formula}", "rmw", **kind).rules["rmw"] == verdict


@pytest.mark.parametrize(("mood", "rule"), [("lose-reply", "key"), (30, "reply-once")])
def test_a_missing_refusal_fails_its_own_rule_and_a_late_one_the_deadline(run, monkeypatch, mood, rule):
    text = bench_text("wrong_key = 1")
    plug_in(monkeypatch, Moody(text, lambda command: mood if command.key else 0))
    finished = run("rmap/key/read", bench=text)
    assert [each for each, verdict in finished.rules.items() if verdict == "fail"] == [rule]
