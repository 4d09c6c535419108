"""`python -m mutants`: exits 1 if a mutant passes the suite and is not listed as equivalent."""

import argparse
import sys
from collections import Counter
from functools import partial

from mutants.subject import SUBJECTS, Mutant, subject_of
from mutants.trial import dormant_sample, try_mutant
from stptester.settings import DEFAULT_PROTOCOL
from stptester.workers import workers


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m mutants", description=__doc__)
    parser.add_argument("words", nargs="*", help="try only the mutants whose names hold one of these")
    parser.add_argument("--protocol", choices=SUBJECTS, default=DEFAULT_PROTOCOL)
    parser.add_argument("--dormant", type=int, default=60, help="how many wake only at an upheaval")
    parser.add_argument("--seed", type=int, default=1, help="draws the dormant ones")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    options = parser.parse_args()
    subject = subject_of(options.protocol)
    groups = {
        "mutants": subject.mutants(),
        "dormant mutants": dormant_sample(subject, options.dormant, options.seed),
    }
    missed = 0
    for title, mutants in groups.items():
        chosen = [each for each in mutants if any(word in str(each) for word in options.words or [""])]
        missed += _try_all(title, chosen, options.protocol, options.jobs)
    return 1 if missed else 0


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
