"""Runs one target under atheris: `python -m tests.fuzz TARGET [--seconds N] [--replay FILE]`.

A target is a module here with `SEEDS: list[bytes]` and `run_one(data: bytes)`, which raises on a fault.
"""

import argparse
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from tests.fuzz.targets import TARGETS

ROOT = Path(__file__).parents[2]
FINDINGS = ROOT / "logs" / "fuzz"
LONGEST_INPUT_BYTES = 4096
SLOWEST_INPUT_S = 20


def fuzz(name: str, seconds: int) -> None:
    """Never returns: libFuzzer ends the process."""
    import atheris

    with atheris.instrument_imports(include=["stptester", "spwlink"]):
        target = import_module(f"tests.fuzz.{name}")
    corpus = FINDINGS / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    options = {
        "max_total_time": seconds,
        "max_len": LONGEST_INPUT_BYTES,
        "timeout": SLOWEST_INPUT_S,
        "artifact_prefix": f"{corpus}-",
        "verbosity": 0,
        "print_funcs": 0,
        "print_final_stats": 1,
    }
    atheris.Setup([name, str(corpus), *(f"-{key}={value}" for key, value in options.items())], target.run_one)
    atheris.Fuzz()


def fuzz_in_turn(names: list[str], seconds: int) -> int:
    faulty = []
    for name in names:
        print(f"== {name}, {seconds} s", flush=True)
        command = [sys.executable, "-m", "tests.fuzz", name, f"--seconds={seconds}"]
        if subprocess.run(command, cwd=ROOT, check=False).returncode:
            faulty.append(name)
    print(f"faults in {', '.join(faulty)}; the inputs are in {FINDINGS}" if faulty else "no faults")
    return 1 if faulty else 0


def main() -> None:
    parser = argparse.ArgumentParser("python -m tests.fuzz", description="Fuzz the readers with atheris.")
    parser.add_argument("names", nargs="*", metavar="TARGET", help=f"default: all of {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=60, help="for each target; default: 60")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one saved input, without fuzzing")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in TARGETS]:
        parser.error(f"unknown target '{unknown[0]}'; known: {', '.join(TARGETS)}")
    if options.seconds < 1:
        parser.error("--seconds is at least 1")
    if options.replay:
        if len(options.names) != 1 or not options.replay.is_file():
            parser.error("--replay takes one target and a file that exists")
        import_module(f"tests.fuzz.{options.names[0]}").run_one(options.replay.read_bytes())
    elif len(options.names) == 1:
        fuzz(options.names[0], options.seconds)
    else:
        sys.exit(fuzz_in_turn(options.names or TARGETS, options.seconds))


if __name__ == "__main__":
    main()
