from importlib import import_module

import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_and_their_halves_raise_nothing(name):
    target = import_module(f"tests.fuzz.{name}")
    assert target.SEEDS
    for seed in target.SEEDS:
        target.run_one(seed)
        target.run_one(seed[: len(seed) // 2])
    target.run_one(b"")
