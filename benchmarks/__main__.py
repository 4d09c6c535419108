"""`python -m benchmarks [NAME...]` prints a Markdown table, and exits 1 if a row misses its target."""

import argparse
import compileall
import os
import platform
import re
import sys
from pathlib import Path

import spwlink
import stptester
from benchmarks.row import in_a_new_process, rows_of

NAMES = (
    "labelling",
    "replay",
    "importing",
    "codec",
    "throughput",
    "tcp",
    "turnaround",
    "rmap_reads",
    "buffers",
    "startup",
    "suite",
    "hdl",
)


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.*)", info.read_text(), re.MULTILINE) if info.exists() else None
    return model[1] if model else platform.processor() or platform.machine()


def _hardware() -> str:
    gibibytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return f"{_processor()}, {cores} cores, {gibibytes:.0f} GiB, {system}"


def _print_cells(*cells: str) -> None:
    print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measure each row beside its peer.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"unknown benchmark '{unknown[0]}'; known: {', '.join(NAMES)}")
    print(f"{_hardware()}. Load average at the start: {os.getloadavg()[0]:.1f}.\n")
    _print_cells("work", "stptester", "beside", "result", "target", "met")
    _print_cells(*["---"] * 6)
    # pip compiles what it installs, but an editable copy may have no bytecode.
    for package in (stptester, spwlink):
        compileall.compile_dir(package.__path__[0], quiet=1)
    all_met = True
    for name in names:
        # A child's peak memory starts at its parent's, so one module's would count against the next.
        for row in in_a_new_process(rows_of, name):
            _print_cells(row.work, row.ours, row.peer, row.result, row.target, "yes" if row.met else "**no**")
            all_met &= row.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
