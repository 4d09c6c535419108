"""Compiles SPIN's verifier and runs a search with it, raising its bounds until the search is complete."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from stptester.errors import BenchError, InputError
from stptester.spin.model_source import Source
from stptester.spin.pan import output
from stptester.spin.pan.output import Search
from stptester.spin.pan.source import MODEL
from stptester.spin.tools import run, run_build_step

TRAIL = f"{MODEL}.trail"

FIRST_DEPTH = 100_000
FIRST_VECTOR_BYTES = 1024
# Optimising takes gcc a few seconds, so it pays only for a search that outlasts this.
UNOPTIMISED_S = 2.0
SHORTENING_S = 5.0
SHORTENING_DEPTHS = (40, 80, 160, 320, 640, 1280, 2560, 5120)
# 2**20 slots. pan grows the table by itself.
_HASH_TABLE = "-w20"


@dataclass(frozen=True)
class Limits:
    """The most that one search may use."""

    depth: int = 10_000_000
    vector_bytes: int = 65_536
    memory_mb: int = 4096
    seconds: float = 600


@dataclass(frozen=True)
class Mode:
    compile_flags: tuple[str, ...]
    run_flags: tuple[str, ...] = ()


class Pan:
    """The verifier of one model. Each search starts with the depth and vector size that the last needed."""

    def __init__(self, source: Source, folder: Path, limits: Limits) -> None:
        self._source = source
        self._folder = folder
        self._limits = limits
        self._depth = min(FIRST_DEPTH, limits.depth)
        self._vector_bytes = min(FIRST_VECTOR_BYTES, limits.vector_bytes)
        self._optimised = False
        self._programs: dict[tuple[str, ...], str] = {}

    def search(self, mode: Mode) -> Search:
        while True:
            quick = not self._optimised and self._limits.seconds > UNOPTIMISED_S
            # -b stops as soon as a path is too deep. With no deeper retry left, search the other paths too.
            stop_early = ["-b"] if self._depth < self._limits.depth else []
            try:
                found = self._run(
                    mode, [f"-m{self._depth}", *stop_early], UNOPTIMISED_S if quick else self._limits.seconds
                )
            except subprocess.TimeoutExpired:
                if not quick:
                    return Search(None, f"the search did not end within {self._limits.seconds:g} s")
                self._optimised = True
                continue
            if found.cut_short is None or not self._grow(found.output):
                return found

    def shorten(self, mode: Mode, found: Search) -> Search:
        """Depth-first trails are long, so look briefly for the same error at smaller depths."""
        deadline = time.monotonic() + SHORTENING_S
        with suppress(subprocess.TimeoutExpired):
            for depth in SHORTENING_DEPTHS:
                if depth >= found.trail.count("\n"):
                    break
                shallow = self._run(mode, [f"-m{depth}"], deadline - time.monotonic())
                if shallow.error == found.error:
                    return replace(found, trail=shallow.trail)
        return found

    def program(self, mode: Mode) -> str:
        flags = (
            *mode.compile_flags,
            "-O2" if self._optimised else "-O0",
            f"-DVECTORSZ={self._vector_bytes}",
            f"-DMEMLIM={self._limits.memory_mb}",
        )
        if flags not in self._programs:
            self._programs[flags] = self._compile(flags, f"pan{len(self._programs)}")
        return self._programs[flags]

    def _compile(self, flags: tuple[str, ...], name: str) -> str:
        beside_model = ["-iquote", str(self._source.path.parent.absolute())]
        # Without the -f options, an optimised search could differ from an unoptimised one.
        command = ["gcc", "-std=gnu99", "-w", "-pipe", "-fwrapv", "-fno-strict-aliasing", *beside_model]
        done = run_build_step([*command, *flags, "-o", name, "pan.c"], self._folder)
        if done.returncode:
            raise _compiler_error(done.stderr, self._source.path)
        return str(self._folder / name)

    def _run(self, mode: Mode, bounds: list[str], seconds: float) -> Search:
        command = [self.program(mode), _HASH_TABLE, *bounds, *mode.run_flags]
        trail = self._folder / TRAIL
        trail.unlink(missing_ok=True)
        before = _children_cpu_seconds()
        done = run(command, self._folder, seconds)
        if refusal := output.refusal(done.stdout):
            raise self._source.error(*refusal)
        figures = output.statistics(done.stdout, _children_cpu_seconds() - before)
        if error := output.model_error(done.stdout):
            steps = trail.read_text(encoding="ascii") if trail.exists() else ""
            return Search(error, None, figures, done.stdout, steps)
        return Search(None, self._why_cut_short(done), figures, done.stdout)

    def _why_cut_short(self, done: subprocess.CompletedProcess[str]) -> str | None:
        if done.returncode == 0 and output.covered_every_state(done.stdout):
            return None
        if output.out_of_memory(done.stdout):
            return f"the search ran out of memory (the limit is {self._limits.memory_mb:,} MB)"
        if output.vector_too_small(done.stdout):
            return f"a state is larger than the limit of {self._limits.vector_bytes:,} bytes"
        if output.too_shallow(done.stdout):
            return f"some paths are longer than the depth limit of {self._limits.depth:,} steps"
        if done.returncode < 0:
            return (
                f"the verifier was ended by signal {-done.returncode} ({signal.strsignal(-done.returncode)})"
            )
        first_words = (done.stdout + done.stderr).strip().partition("\n\n")[0][:500]
        return f"the verifier stopped: {output.reported_error(done.stdout) or first_words}"

    def _grow(self, stdout: str) -> bool:
        if output.vector_too_small(stdout) and self._vector_bytes < self._limits.vector_bytes:
            self._vector_bytes = min(self._vector_bytes * 8, self._limits.vector_bytes)
            return True
        if output.too_shallow(stdout) and self._depth < self._limits.depth:
            self._depth = min(self._depth * 10, self._limits.depth)
            return True
        return False


def _children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _compiler_error(messages: str, model: Path) -> Exception:
    if re.search(r"\b(stdio|stdlib)\.h: No such file|cannot find S?crt1\.o", messages):
        return BenchError("gcc lacks the C library's files; on Debian or Ubuntu: sudo apt install libc6-dev")
    first = re.search(r"(?:error: |(?=undefined reference))(.*)", messages)
    return InputError(
        f"the C code that SPIN made of the model does not compile: {first[1] if first else messages[:500]}\n"
        "look for a name that means something in C, and at any embedded C",
        model,
    )
