"""`python -m mutants`: exits 1 if a mutant passes the suite and is not listed as equivalent.

The same goes for a hard defect that passes both the suite and `explore`.
"""

import argparse
import sys
from collections import Counter
from functools import partial
from statistics import median

from mutants.hard.trial import CATALOGUES, is_held_out, try_defect
from mutants.subject import SUBJECTS, Mutant, subject_of
from mutants.trial import dormant_sample, try_mutant
from stptester.settings import DEFAULT_PROTOCOL
from stptester.workers import workers


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m mutants", description=__doc__)
    parser.add_argument("words", nargs="*", help="try only the mutants whose names hold one of these")
    parser.add_argument("--protocol", choices=SUBJECTS, default=DEFAULT_PROTOCOL)
    parser.add_argument("--dormant", type=int, default=60, help="how many wake only at an upheaval")
    parser.add_argument("--seed", type=int, default=1, help="draws the dormant ones, and what explore plays")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    parser.add_argument("--only", choices=("mutants", "hard"), help="only the mutants, or the hard defects")
    options = parser.parse_args()
    missed = 0 if options.only == "hard" else _try_mutants(options)
    if options.only != "mutants":
        names = [each for each in CATALOGUES[options.protocol] if _is_chosen(each, options.words)]
        missed += _try_hard_defects(names, options.protocol, options.seed, options.jobs)
    return 1 if missed else 0


def _is_chosen(name: str, words: list[str]) -> bool:
    return any(word in name for word in words or [""])


def _try_mutants(options: argparse.Namespace) -> int:
    subject = subject_of(options.protocol)
    groups = {
        "mutants": subject.mutants(),
        "dormant mutants": dormant_sample(subject, options.dormant, options.seed),
    }
    missed = 0
    for title, mutants in groups.items():
        chosen = [each for each in mutants if _is_chosen(str(each), options.words)]
        missed += _try_all(title, chosen, options.protocol, options.jobs)
    return missed


def _try_hard_defects(names: list[str], protocol: str, seed: int, jobs: int | None) -> int:
    """Prints what each one meets, then the scores. Gives how many neither the suite nor `explore` fails."""
    outcomes = {}
    with workers(jobs) as pool:
        for name, outcome in zip(names, pool.map(partial(try_defect, protocol, seed), names), strict=True):
            outcomes[name] = outcome
            explored = f"{outcome.packets:,} packets, {outcome.steps} steps" if outcome.packets else "MISSED"
            print(f"{name:30} suite: {outcome.scenario or 'MISSED':40} explore: {explored}", flush=True)
    for title, held_out in (("hard defects", False), ("held-out hard defects", True)):
        own = [each for name, each in outcomes.items() if is_held_out(protocol, name) == held_out]
        steps = [each.steps for each in own if each.steps]
        print(
            f"{len(own)} {title}: the suite fails {sum(bool(each.scenario) for each in own)},"
            f" explore fails {sum(bool(each.packets) for each in own)},"
            f" and {len(steps)} shrunk files repeat, with a median of {median(steps or [0]):g} steps"
        )
    return sum(not (each.scenario or each.packets) for each in outcomes.values())


def _try_all(title: str, mutants: list[Mutant], protocol: str, jobs: int | None) -> int:
    """Prints each mutant that passes, then the score. Gives how many passed."""
    tried = [each for each in mutants if str(each) not in subject_of(protocol).equivalent]
    counts: Counter[str] = Counter()
    with workers(jobs) as pool:
        for mutant, outcome in zip(tried, pool.map(partial(try_mutant, protocol), tried), strict=True):
            counts[outcome.verdict] += 1
            if outcome.verdict == "pass":
                print(f"MISSED  {mutant}", flush=True)
    print(
        f"{len(mutants)} {title}: {counts['fail']} fail, {counts['error']} end in error,"
        f" {counts['crash']} crash, {len(mutants) - len(tried)} are listed as equivalent,"
        f" {counts['pass']} pass",
        flush=True,
    )
    return counts["pass"]


if __name__ == "__main__":
    sys.exit(main())
