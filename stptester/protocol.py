"""The seam: all that the core asks of a protocol, and the table that finds a protocol by its name."""

import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name
from random import Random
from threading import Event
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from msgspec import Struct

from spwlink import FarEnd, Packet
from stptester.errors import InputError, suggest
from stptester.findings import Finding
from stptester.logic.formula import Formula
from stptester.records import Direction, Identity, Record, ScenarioHeader, Start, View
from stptester.settings import DEFAULT_PROTOCOL, Bench
from stptester.standard import Observed, ProductTable, Standard
from stptester.station.station import LinkTraits, Station
from stptester.station.traffic import Observer, Recording, Traffic

#: Loaded on demand, so that the core imports no protocol.
PROTOCOLS = {
    "stp-iss": "stptester.stpiss.suite:StpIss",
    "rmap": "stptester.rmap.suite:Rmap",
    "spacewire": "stptester.spacewire.suite:SpaceWire",
}

#: A rule is stated in the standard's text, found in other publications, or our own reading.
Basis = Literal["standard", "published", "assumed"]
Settings = TypeVar("Settings", bound=Bench)


@dataclass(frozen=True)
class Rule:
    name: str
    shall: str
    basis: Basis
    #: The part of the rule that is our own reading.
    caveat: str = ""
    #: Where the standard states it.
    clause: str = ""


_ENCODING = Rule(
    "encoding", "Send correct parity and legal ESC pairs.", "standard", clause="50-12C Rev.1 5.4.3"
)
#: The rules of the link that a simulated design can fail under any protocol, by the error that it made.
LINK_RULES = {
    "parity": _ENCODING,
    "escape": _ENCODING,
    "credit": Rule(
        "credit-obeyed", "Send no N-Char without credit.", "standard", clause="50-12C Rev.1 5.5.4f"
    ),
    "fct": Rule(
        "fct-limit", "Grant credit for at most 56 N-Chars.", "standard", clause="50-12C Rev.1 5.5.4n"
    ),
}


class Atom(NamedTuple):
    """Of several atoms with a `noun`, a `verb` or a `failure_text`, the last in the vocabulary is told."""

    meaning: str
    view: View = "link"
    #: A state with it is left out of a scenario's checks, unless the check names it.
    ignored: bool = False
    #: A check that names it fails on its own account, even on a packet that is another rule's matter.
    stands_alone: bool = False
    #: The value of `for_each` for which a scenario file gets it with `{key.atom}`.
    word: str = ""
    #: What to call a missing state that should have had it: "ack".
    noun: str = ""
    #: What happened to the packet in a state with it: "was sent".
    verb: str = ""
    #: What is wrong with a state that has it and no note.
    failure_text: str = ""
    #: What a packet with it is, in words that follow "only": "urgent".
    trait: str = ""
    #: What a report must say of a trace with it, although no check fails.
    warning: str = ""
    #: What a capture loses of a trace with it.
    lost_in_export: str = ""


class KnockOn(NamedTuple):
    """How a device that breaks one rule may fail a check of another, although it keeps that one."""

    #: The broken rule is any of these.
    causes: tuple[str, ...]
    #: The rules whose checks it may fail; empty for all.
    victims: tuple[str, ...] = ()
    #: The atoms that a failing packet has, or lacks, over its whole life: "wait & !requested". Empty for all.
    packets: str = ""
    #: If given, only after this console line or link event of the same scenario.
    after: str = ""
    #: Whether such a packet is the broken rule's own matter. One state must then have all of `packets`, and
    #: a waiver of that rule covers the packet in every check. Any other knock-on widens no waiver, since
    #: that could pass a bad device: it only leaves a rule unjudged in a run that has failed anyway.
    own_matter: bool = False


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A protocol's atoms, and the words in which a counterexample tells of them.

    The judge itself reads `probe`, `opening`, `closing`, `alive`, `snd`, `rcv`, `unexpected`, `ambiguous`,
    `recovering`, `spoiled` and `simulated`.
    """

    atoms: Mapping[str, Atom]
    #: What a broken rule drags down, beyond each check's `rests_on`.
    knock_ons: Sequence[KnockOn] = ()
    #: The views that a formula needs beyond those of its single atoms.
    further_views: Callable[[Formula], Iterable[View]] = lambda _: ()
    #: Whether its times are shown in microseconds.
    in_microseconds: bool = False

    @cached_property
    def ignored_atoms(self) -> frozenset[str]:
        return frozenset(name for name, atom in self.atoms.items() if atom.ignored)

    def rows(self, names: Collection[str]) -> list[Atom]:
        """Those of these atoms that it knows, in its own order."""
        return [atom for name, atom in self.atoms.items() if name in names]


class Step(Struct, frozen=True, forbid_unknown_fields=True):
    """A step of a scenario file. Its first key names it, and a list stands for each value in turn."""

    #: What a Python call names the first key's value.
    argument: ClassVar[str] = "kind"

    def __post_init__(self) -> None:
        for key in self.__struct_fields__:
            if getattr(self, key) == ():
                raise ValueError(f"{key} is an empty list")

    @property
    def lasting_effects(self) -> int:
        """A bit for each way in which it may change the device for good. Such scenarios run last."""
        return 0


@dataclass
class Plan:
    """A scenario's steps spelt out for one bench, what was left out, or why the whole is skipped."""

    steps: list[Any] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)
    #: Only for what the user left out, or what the device or the bench lacks.
    skip: str = ""
    #: Any other reason why the scenario cannot run. It is then inconclusive.
    unplayable: str = ""
    #: The steps as a scenario file has them, with those that were drawn in place of each `mix`.
    tables: Sequence[dict[str, Any]] = ()
    #: The names of the events that were drawn.
    events: Sequence[str] = ()


class Span(NamedTuple):
    """A character on the wire."""

    from_ns: int
    to_ns: int
    text: str
    is_faulty: bool


class Lane(NamedTuple):
    """One direction of the wire."""

    direction: Direction
    #: By each pin's name, the times at which it was set, and its level from then on.
    pins: Mapping[str, Sequence[tuple[int, int]]]
    spans: Sequence[Span]


class Dissection(typing.Protocol):
    """What a protocol makes of one packet. Each part is worked out only when it is asked for."""

    @property
    def text(self) -> str:
        """One line for a timeline."""

    @property
    def fields(self) -> list[tuple[str, int]]:
        """The header's values, as far as they can be read."""

    @property
    def right_addresses(self) -> int:
        """How many of its addresses are right for its direction."""

    @property
    def identity(self) -> Identity:
        """Whose a captured packet is, however it ended. With no direction it neither fits nor is judged."""


class Describer(typing.Protocol):
    """Packets in words, by one bench's settings."""

    #: The words for the protocol's own values of a record's `role`, and for atoms of states with no traffic.
    #: A role that reads differently in one direction has a second key, such as "lost out".
    roles: Mapping[str, str]
    #: The rules that the device's packets can break in a capture that lacks the other direction.
    one_way_rules: tuple[str, ...]
    #: Whether the bench file gives the packets' layout, and so may have it wrong.
    has_layout: bool
    #: By its first word, how a console line from the tester would make an exported capture mislead.
    unseen_effects: Mapping[str, str]

    def dissect(self, data: bytes, eep: bool, direction: Direction | None) -> Dissection: ...

    def diagnose_once(self, whole: Packet) -> list[str]:
        """Why an arrival, before `strip`, does not fit. Empty if it does, or if the same was said before."""

    def settings_for(self, data: bytes, direction: Direction | None) -> list[str]:
        """The path and addresses with which a captured packet would fit: "under [link]: path = [5]"."""


@typing.runtime_checkable
class DecodingDescriber(typing.Protocol):
    """Optional: `stptester decode` looks for it."""

    def decode(self, pieces: list[bytes], eep: bool) -> tuple[list[str], bool]:
        """Paragraphs on pasted packets, or on the pieces of one, and whether all are correct."""


@typing.runtime_checkable
class WiresharkDescriber(typing.Protocol):
    """Optional: `stptester export` looks for it."""

    def dissector(self) -> str:
        """A Wireshark dissector, in Lua."""


class Planner(typing.Protocol):
    def plan(self, steps: Sequence[Any], random: Random, earlier: Sequence[Any] = ()) -> Plan:
        """`earlier` are the planned steps that came before these in the same scenario."""


class Conductor(ABC):
    """Steps into traffic, during one scenario or during `doctor`."""

    traffic: Traffic[Any]

    @abstractmethod
    def open(self, greet: bool, revive: bool) -> bool:
        """Looks for a sign of life. `greet` marks the first scenario on a newly opened link.

        `revive` says that the device has already been failed for a hang, so reviving it hides nothing.
        """

    @abstractmethod
    def perform(self, planned: Iterable[Any]) -> None: ...

    def finish_steps(self) -> None:  # noqa: B027
        """Waits for what the last step left under way."""

    @abstractmethod
    def close(self, alive: bool, cut_short: bool) -> None:
        """Waits out the deadlines, undoes what the steps set, and looks for a last sign of life."""

    def abandon(self) -> None:  # noqa: B027
        """Undoes what the steps set, but without the trace, which may be the very thing that failed."""

    def caller(self) -> "Caller":
        """Asked for before `open`."""
        return Caller(self)

    def examine(self, records: Sequence[Record]) -> Iterator[Finding]:
        """The protocol's part of `doctor`. `records` grows as the conductor writes them."""
        return iter(())


class Caller:
    """A conductor's steps as a Python script calls them: one at a time, and with a result."""

    def __init__(self, conductor: Conductor) -> None:
        self.conductor = conductor

    def call(self, planned: Sequence[Any]) -> object:
        """Gives what the script gets back, or the exception that it is to get."""
        self.conductor.perform(planned)
        return None

    def receive(self, timeout_ns: int) -> object:
        """The device's next message, or None."""
        return ValueError("a device of this protocol only answers, so there is nothing to receive")

    def settle(self) -> bool:
        """Waits out all deadlines. False if a step holds the device back, so that more is still to come."""
        self.conductor.finish_steps()
        self.conductor.traffic.settle()
        return True


class Tester(ABC):
    """What lasts from one scenario to the next."""

    @abstractmethod
    def conductor(self, station: Station, recording: Recording) -> Conductor: ...

    @abstractmethod
    def harmless_packets(self, *, every_size: bool) -> list[bytes]:
        """For a loopback check: one new small packet, or one of each size worth trying."""

    def resume(self, folder: Path) -> None:  # noqa: B027
        """Takes over the memory that the run in this folder saved. Raises InputError."""

    def put_back(self, connect: Callable[[], Station], saved_in: Path | None = None) -> None:
        """Restores the memory that this run changed, or that the run in `saved_in` did. Raises BenchError."""
        if saved_in:
            raise InputError(
                "there is nothing to restore: runs of this protocol do not save the device's memory", saved_in
            )


@dataclass(frozen=True)
class RunContext:
    traits: LinkTraits
    #: For ids and payloads.
    random: Random
    stop: Event
    #: Tells the user something at once.
    prompt: Callable[[str], None]
    #: Gives the run's folder, which it makes if need be, or None if nothing need be saved.
    folder: Callable[[], Path | None]
    #: The command line's words that name the bench, for a command that the user is told to run.
    bench_options: tuple[str, ...] = ()


class Defect(typing.Protocol):
    @property
    def breaks(self) -> tuple[str, ...]:
        """The rules that the suite must fail, and it must fail no other."""

    @property
    def subtle(self) -> bool: ...

    @property
    def description(self) -> str: ...


@dataclass(frozen=True)
class Simulator:
    defects: Mapping[str, Defect]
    #: The conforming devices, each with its description.
    devices: Mapping[str, str]
    #: The views that it can give, the poorest first.
    views: tuple[View, ...]
    #: From the bench, the device, the defect if any, and the view.
    build: Callable[[Any, str, str | None, View], FarEnd]
    #: The benches, by name, on which the self-test tries a device with a defect, or with None.
    trials: Callable[[str, str | None], Mapping[str, Bench]]
    #: From the bench, the device and the defect: the tables that `simulate` prints for a bench file.
    served_settings: Callable[[Any, str, str | None], Mapping[str, Mapping[str, Any]]]
    #: What `simulate` wraps the device in.
    served: Callable[[FarEnd], FarEnd] = lambda device: device
    #: The bench, with what the device behind its `sim://` URL says of itself.
    completed: Callable[[Any], Bench] = lambda bench: bench


class Suite(ABC, Generic[Settings]):
    """A protocol's conformance suite on one bench. The class attributes hold for every bench."""

    name: ClassVar[str]
    title: ClassVar[str]
    settings: ClassVar[type[Bench]]
    #: They include `recover`, which a device fails by dying.
    rules: ClassVar[Mapping[str, Rule]]
    #: What a report says about its rules' bases.
    about_bases: ClassVar[str]
    vocabulary: ClassVar[Vocabulary]
    steps: ClassVar[Mapping[str, type[Step]]]
    #: What a step's `fault` can name, each with its description.
    faults: ClassVar[Mapping[str, str]] = {}
    #: Holds common_checks.toml and bench_template.toml.
    folder: ClassVar[Path]
    #: The names of the common checks that every scenario makes besides its own.
    invariants: ClassVar[Collection[str]]
    simulator: ClassVar[Simulator | None] = None
    #: Whether its own checks judge a device that falls silent. If not, that counts as a hang.
    judges_silence: ClassVar[bool] = False

    describer: Describer
    #: If this bench allows no probe for a sign of life, why. No scenario can then run on it.
    why_no_probe = ""

    def __init__(self, bench: Settings) -> None:
        self.bench = bench

    @abstractmethod
    def observer(self, start: Start, slack_ns: int) -> Observer:
        """`slack_ns` widens every tolerance, to find out whether a stall that long explains a failure."""

    @abstractmethod
    def planner(self, traits: LinkTraits) -> Planner: ...

    @abstractmethod
    def tester(self, context: RunContext) -> Tester: ...

    @abstractmethod
    def capture_header(self) -> ScenarioHeader:
        """With the checks for traffic that was only recorded."""

    @classmethod
    def every_rule(cls) -> dict[str, Rule]:
        """With those of the link, which a report lists only if they fail."""
        return {
            **cls.rules,
            **{each.name: each for each in LINK_RULES.values() if each.name not in cls.rules},
        }

    def standard(self) -> Standard | None:
        """The rows of the compliance matrix on this bench. Cache it: the judge asks once for each check."""
        return None

    def lanes(self, records: Iterable[Record]) -> tuple[Lane, ...]:
        """The wire, if the trace shows its edges."""
        return ()

    def observe_product(self, records: Iterable[Record]) -> Iterable[tuple[Hashable, int]]:
        """What a trace shows of the product's characteristics: a few keys, each with any number of values."""
        return ()

    def product_tables(self, observed: Observed) -> tuple[ProductTable, ...]:
        return ()


SuiteType = type[Suite[Any]]


def protocol_name(written: str) -> str:
    """Raises InputError. Loads nothing."""
    name = written.strip().lower()
    if name not in PROTOCOLS:
        raise InputError(f"unknown protocol '{written}'{suggest(name, PROTOCOLS)}")
    return name


@cache
def suite_named(name: str = DEFAULT_PROTOCOL) -> SuiteType:
    suite: SuiteType = resolve_name(PROTOCOLS[protocol_name(name)])
    return suite


def suite_for(bench: Bench) -> Suite[Any]:
    return suite_named(bench.protocol)(bench)
