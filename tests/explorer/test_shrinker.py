"""Delta debugging against a made-up device, which is a function of the steps."""

from itertools import pairwise

from stptester.explorer.shrinker import Candidate, Shrinker, after_bursts

NOISE = [{"send": "general", "size": size} for size in range(40)]


def shrunk(steps, fails, rounds=1):
    """`fails` takes every step that was played, once for each of its count."""

    def failing_round(candidate):
        once = [step for step in candidate.steps for _ in range(step.get("count", 1))]
        return next((number for number in range(1, candidate.rounds + 1) if fails(once * number)), 0)

    shrinker = Shrinker(Candidate(steps, rounds), failing_round, lambda step: "send" in step)
    shrinker.run()
    return shrinker.best


def faults_in(played):
    return sum(step.get("fault") == "eep" for step in played)


def test_only_the_steps_keys_and_values_that_matter_are_left():
    def fails(played):
        return any("eep" in one.get("fault", ()) and "console" in other for one, other in pairwise(played))

    guilty = [{"send": "urgent", "size": 9, "fault": ["crc-last", "eep"], "count": 7}, {"console": "flush"}]
    assert shrunk([*NOISE, *guilty, *NOISE], fails) == ([{"send": "urgent", "fault": "eep"}, guilty[1]], 1)


def test_scattered_repeats_fold_into_the_least_count():
    steps = [
        each
        for at, step in enumerate(NOISE)
        for each in (step, {"send": "urgent", "size": at, "fault": "eep"})
    ]
    assert shrunk(steps, lambda played: faults_in(played) >= 37) == (
        [{"send": "urgent", "fault": "eep", "count": 37}],
        1,
    )


def test_rounds_fold_into_a_count():
    best = shrunk([*NOISE, {"send": "urgent", "fault": "eep"}], lambda played: faults_in(played) >= 50, 50)
    assert best == ([{"send": "urgent", "fault": "eep", "count": 50}], 1)


def test_bursts_stand_in_for_a_long_history():
    steps = [*NOISE, {"send": "urgent", "fault": "eep"}, {"console": "flush"}]
    bursts = [NOISE[-1] | {"count": 1100}, steps[-2] | {"count": 1100}]
    assert after_bursts(steps, lambda step: "send" in step, 5000) == ([*bursts, *steps], 1)


def test_a_step_with_no_count_is_repeated_in_rounds():
    flush = {"console": "flush"}
    assert shrunk([*NOISE[:3], flush] * 6, lambda played: played.count(flush) >= 6) == ([flush], 6)
