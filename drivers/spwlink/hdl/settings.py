"""What an `hdl://` URL means, and the commands behind it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from spwlink.url import LinkUrl

#: The bus models, which a build command may name as `{models}`.
MODELS = Path(__file__).with_name("models")

_SECOND_NS = 10**9


class Simulator(Protocol):
    """What the caller's context may have as its `simulator`. Each command is a list of arguments."""

    @property
    def name(self) -> str: ...
    @property
    def build(self) -> Sequence[Sequence[str]]: ...
    @property
    def run(self) -> Sequence[str]: ...
    @property
    def folder(self) -> str: ...


@dataclass(frozen=True)
class Commands:
    name: str
    build: Sequence[Sequence[str]]
    run: Sequence[str]
    folder: Path

    @classmethod
    def of(cls, url: LinkUrl, simulator: Simulator | None) -> Self:
        """A command in the URL stands alone, in place of the context's."""
        if url.target:
            try:
                run = shlex.split(url.target)
            except ValueError as error:
                raise url.error(f"the command cannot be split into arguments: {error}") from error
            return cls(Path(run[0]).name, (), run, Path())
        if simulator is None:
            raise url.error(
                "name the simulator's command, under [link.simulator] or as in 'hdl://vvp -N tb.vvp'; for"
                " safety, a command in a run folder's copy of the bench file is not run"
            )
        build = [_completed(command) for command in simulator.build]
        return cls(
            simulator.name or Path(simulator.run[0]).name, build, simulator.run, Path(simulator.folder)
        )


def _completed(command: Sequence[str]) -> list[str]:
    arguments = [each.replace("{models}", str(MODELS)) for each in command]
    if Path(arguments[0]).name == "verilator" and {"--assert", "--no-assert"}.isdisjoint(arguments):
        # Older releases would drop the design's assertions without a word.
        arguments.append("--assert")
    return arguments


@dataclass(frozen=True)
class HdlSettings:
    rate_mbit_s: float
    pressure: float
    seed: int
    #: In simulated time.
    start_within_ns: int
    #: By the wall clock.
    timeout_s: float
    build_timeout_s: float

    @classmethod
    def from_url(cls, url: LinkUrl) -> Self:
        settings = cls(
            url.number("rate", 10, 2, 400),
            url.number("pressure", 0.25, 0, 1),
            url.integer("seed", 1, 0, 65_535),
            url.duration_ns("start_within", 1_000_000),
            url.duration_ns("timeout", 30 * _SECOND_NS) / _SECOND_NS,
            url.duration_ns("build_timeout", 600 * _SECOND_NS) / _SECOND_NS,
        )
        url.refuse_unknown()
        return settings
