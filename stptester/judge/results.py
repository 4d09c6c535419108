"""The result record, from which every report is made."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Literal, NamedTuple, TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from stptester.interrupts import EXIT_INTERRUPTED
from stptester.judge.reasons import FATAL, NO_REASON, Reason, ReasonCode
from stptester.protocol import Basis, Lane
from stptester.records import Direction, Measured, Over
from stptester.settings import DEFAULT_PROTOCOL
from stptester.standard import ClauseCheck, ProductTable
from stptester.text import Microseconds

FORMAT = 1

_Result = TypeVar("_Result")

#: Whether a scenario states a check, or every scenario makes it: as an invariant, or to catch all else.
Origin = Literal["own", "invariant", "catch-all"]


class Verdict(StrEnum):
    """Mildest first. `skipped` is no verdict, and gives way to any. Nothing hides a failure."""

    SKIPPED = "skipped"
    PASS = "pass"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"
    FAIL = "fail"


_SEVERITY = {verdict: rank for rank, verdict in enumerate(Verdict)}
_EXIT_CODES = {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.ERROR: 3, Verdict.INCONCLUSIVE: 4}


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=_SEVERITY.__getitem__, default=Verdict.SKIPPED)


class TimelineEntry(Struct, frozen=True, omit_defaults=True):
    """A line of a timeline."""

    t: int
    text: str
    #: None for what is no traffic: the end of the observation, a stall, a state that the observer derived.
    direction: Direction | None = None
    on_console: bool = False
    packet: int | None = None
    atoms: tuple[str, ...] = ()
    note: str = ""
    #: Part of a counterexample.
    marked: bool = False
    #: The packet's first bytes in hex, its whole size, and its header fields and CRC.
    head: str = ""
    size: int = 0
    fields: tuple[tuple[str, int], ...] = ()


class Waveform(NamedTuple):
    from_ns: int
    to_ns: int
    lanes: tuple[Lane, ...]
    #: The times of the counterexample's marked entries.
    marks: tuple[int, ...]


class Suspects(Struct, frozen=True):
    """The other rules, any of which would explain why a packet failed a check, if the device broke it."""

    rules: tuple[str, ...] = ()
    #: Those of them that the packet was meant to test.
    tested: tuple[str, ...] = ()


class ClauseFinding(Struct, frozen=True):
    """What a check showed of one requirement of the standard."""

    clause: str
    check: ClauseCheck
    verdict: Verdict
    reason: Reason = NO_REASON
    suspects: tuple[Suspects, ...] = ()


class CheckResult(Struct, frozen=True):
    #: Empty for a formula given on the command line.
    rule: str
    verdict: Verdict
    formula: str
    reason: Reason
    says: str = ""
    over: Over = "packets"
    #: The life that the counterexample is about.
    packet: int | None = None
    counterexample: tuple[TimelineEntry, ...] = ()
    #: Of a failure: one for each sort of packet that failed.
    suspects: tuple[Suspects, ...] = ()
    #: The waivers without which the check would not have passed, and what it would then have said.
    waived_by: tuple[str, ...] = ()
    excused: Reason = NO_REASON
    origin: Origin = "own"
    #: The requirement of the standard that the counterexample breaks.
    clause: str = ""
    #: For the compliance matrix. A report.json has only their sum.
    findings: tuple[ClauseFinding, ...] = ()
    #: The wire around the counterexample.
    waveforms: tuple[Waveform, ...] = ()

    def overruled(self, verdict: Verdict, reason: Reason) -> "CheckResult":
        findings = tuple(replace(each, verdict=verdict, reason=reason) for each in self.findings)
        return replace(
            self, verdict=verdict, reason=reason, packet=None, counterexample=(), clause="", findings=findings
        )


def in_microseconds(result: _Result, name: str = "") -> _Result:
    """With each time in it marked for that unit. A time is known by its name."""
    value: Any = result
    if isinstance(value, int) and (name == "t" or name.endswith("_ns")):
        value = Microseconds(value)
    elif isinstance(value, Reason):
        value = Reason(value.code, **{key: in_microseconds(each, key) for key, each in value.values.items()})
    elif isinstance(value, Struct):
        value = replace(value, **{key: in_microseconds(each, key) for key, each in asdict(value).items()})
    elif type(value) is tuple:
        value = tuple(map(in_microseconds, value))
    return cast(_Result, value)


def reason_for(verdict: Verdict, checks: Iterable[CheckResult]) -> Reason:
    """That of a scenario whose checks gave it this verdict. A crash or a hang matters most."""
    reasons = [check.reason for check in checks if check.verdict is verdict]
    return NO_REASON if verdict is Verdict.PASS else min(reasons, key=lambda each: each.code not in FATAL)


class Sample(NamedTuple):
    measured: Measured
    #: By how much the true time may differ, either way.
    uncertainty_ns: int = 0
    t: int = 0
    packet: int | None = None

    @property
    def margin_ns(self) -> int:
        """How near it came to its limits; negative if it lay outside."""
        ns, low_ns, high_ns = self.measured.ns, self.measured.low_ns, self.measured.high_ns
        return min(high_ns - ns, ns - low_ns) if low_ns > 0 else high_ns - ns


class Bin(Struct, frozen=True):
    from_ns: int
    below_ns: int
    count: int


class TrendPoint(Struct, frozen=True):
    """The times of some scenarios in a row, which are known by their places in the run."""

    first: int
    last: int
    count: int
    least_ns: int
    most_ns: int
    total_ns: int


class Measurement(Struct, frozen=True):
    """All the samples of one timing, beside the widest limits that applied."""

    what: str
    count: int
    least_ns: int
    most_ns: int
    low_limit_ns: int
    high_limit_ns: int
    #: Only in a stored report: how many times it dropped for a stall. With a `count` of 0, all.
    left_out: int = 0
    #: The least margin of any sample.
    margin_ns: int | None = None
    median_ns: int = 0
    p99_ns: int = 0
    #: How many lie outside their limits by more than their uncertainty.
    outside: int = 0
    #: How many have any uncertainty, and the largest.
    uncertain: int = 0
    uncertainty_ns: int = 0
    #: Only a run has these, and only one with several rounds a trend.
    histogram: tuple[Bin, ...] = ()
    trend: tuple[TrendPoint, ...] = ()


class HookCall(Struct, frozen=True):
    hook: str
    command: tuple[str, ...]
    began_utc: str
    #: None if it could not be started, or ran past its time limit.
    exit_code: int | None
    #: The end of its standard output and standard error.
    output: str
    #: The one that was about to begin, or in which the device hung.
    scenario: str = ""
    #: Empty if it worked.
    problem: str = ""


class FailedStates(Struct, frozen=True):
    """The states of one scenario that have the same atoms, and at which a formula is false."""

    formula: str
    atoms: frozenset[str]
    count: int


class Structure(Struct, frozen=True):
    """The observed Kripke structure with equal labels folded together: for the eye, never for a verdict."""

    labels: tuple[tuple[str, ...], ...]
    #: How many states each node stands for.
    counts: tuple[int, ...]
    edges: tuple[tuple[int, int], ...]
    nodes_left_out: int = 0


class ScenarioResult(Struct, frozen=True):
    id: str
    verdict: Verdict
    reason: Reason
    #: Relative to the folder that holds the reports.
    trace: str
    checks: tuple[CheckResult, ...]
    title: str = ""
    tester_does: str = ""
    device_shall: str = ""
    sha256: str = ""
    seed: int | None = None
    duration_ns: int = 0
    simulated: bool = False
    #: What was left out, and other things that a reader should know.
    notes: tuple[str, ...] = ()
    #: Those of the notes that tell what was left out.
    omissions: tuple[str, ...] = ()
    #: The traces of earlier tries that the bench's own delays had spoilt.
    earlier_tries: tuple[str, ...] = ()
    measurements: tuple[Measurement, ...] = ()
    #: A run keeps only their statistics.
    samples: tuple[Sample, ...] = ()
    #: How many packets passed on the link, either way.
    packets: int = 0
    #: A bounded part of the trace: around the first failure, or else from the start.
    timeline: tuple[TimelineEntry, ...] = ()
    entries_before: int = 0
    entries_after: int = 0
    structure: Structure | None = None
    protocol: str = DEFAULT_PROTOCOL
    #: What a reader must know, although it failed no check.
    warnings: tuple[str, ...] = ()
    #: What the causes are worked out from.
    labels: frozenset[frozenset[str]] = frozenset()
    failed_states: tuple[FailedStates, ...] = ()
    #: For an HDL simulation that did not pass: its own time, and a command that runs it again.
    repeat: str = ""
    #: What the product's characteristics are worked out from.
    observed: dict[Any, tuple[int, int]] = {}


class Cause(Struct, frozen=True):
    rule: str
    summary: Reason
    #: Those that follow from it. The first holds its smallest example.
    scenarios: tuple[str, ...]
    #: What the failing packets share that the passing ones lack.
    only: tuple[str, ...] = ()
    #: The other rules that failed in its scenarios.
    also_failed: tuple[str, ...] = ()
    #: Given only for a hang or a crash.
    reason_code: ReasonCode = ReasonCode.NONE
    #: How many listed runs of those scenarios failed. A soak runs each scenario many times.
    runs: int = 0


class SelectorResult(Struct, frozen=True):
    """What a run shows of one rule, scenario or glob that a requirement names."""

    selector: str
    verdict: Verdict
    scenarios: dict[str, Verdict]


class RequirementResult(Struct, frozen=True):
    id: str
    verdict: Verdict
    reason: Reason
    evidence: tuple[SelectorResult, ...]


class ClauseEvidence(Struct, frozen=True):
    """What a run shows of one check, on the packets that a requirement is about."""

    check: str
    when: str
    verdict: Verdict
    reason: Reason
    #: How often it had that verdict, and the first scenarios in which it did.
    count: int
    scenarios: tuple[str, ...]


class ClauseResult(Struct, frozen=True):
    id: str
    verdict: Verdict
    reason: Reason
    title: str
    binds: str
    #: Whether any check could test it on this bench's device.
    testable: bool
    subsets: tuple[str, ...]
    evidence: tuple[ClauseEvidence, ...]


class SubsetResult(Struct, frozen=True):
    """`pass` if the run supports the claim that the device conforms to this subset of the standard."""

    subset: str
    verdict: Verdict
    passed: int
    #: The requirements that stand in the way.
    failed: tuple[str, ...]
    unproven: tuple[str, ...]
    #: How many of its requirements no check can test.
    untestable: int


class RuleResult(Struct, frozen=True):
    rule: str
    basis: Basis
    verdict: Verdict
    reason: Reason
    shall: str = ""
    caveat: str = ""
    waived: bool = False


class Excused(Struct, frozen=True):
    scenario: str
    rule: str
    #: The failure that was excused; empty if the check was not made at all.
    failure: Reason = NO_REASON


class WaiverResult(Struct, frozen=True):
    #: What it covers, in words.
    waiver: str
    reason: str
    #: How many checks it kept from failing, and from being made.
    failures: int
    unjudged: int
    #: The first for each scenario and rule, with the failures ahead.
    excused: tuple[Excused, ...]


class RunResult(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    protocol: str = DEFAULT_PROTOCOL
    #: Never `skipped`: a run that judged nothing is inconclusive.
    verdict: Verdict
    reason: Reason = NO_REASON
    #: A bench error that belongs to no scenario, such as memory that could not be put back.
    trouble: str = ""
    interrupted: bool = False
    simulated: bool = False
    #: The HDL simulator's name.
    simulator: str = ""
    provisional_layout: bool = False
    #: Why it is provisional.
    unconfirmed_layout: str = ""
    still_running: bool = False
    unit: str = ""
    firmware: str = ""
    operator: str = ""
    #: `[report]` of the bench file.
    fields: dict[str, str] = {}
    link: str = ""
    observable: tuple[str, ...] = ()
    #: Of the tool that recorded the run, and of the one that made this report from it.
    tool_version: str = ""
    tool_commit: str = ""
    judged_by_version: str = ""
    began_utc: str = ""
    bench_sha256: str = ""
    seed: int | None = None
    #: How many scenarios had each verdict. A long run lists only some of them in `scenarios`.
    counts: dict[Verdict, int]
    scenarios: tuple[ScenarioResult, ...]
    #: The ids of those that were selected, but never reached.
    not_run: tuple[str, ...] = ()
    rules: tuple[RuleResult, ...]
    #: A long run lists only some of its calls.
    hooks: tuple[HookCall, ...] = ()
    hook_calls: int = 0
    measurements: tuple[Measurement, ...] = ()
    #: Those of its scenarios, each once, and its own.
    warnings: tuple[str, ...] = ()
    #: The likeliest first.
    causes: tuple[Cause, ...] = ()
    requirements: tuple[RequirementResult, ...] = ()
    waivers: tuple[WaiverResult, ...] = ()
    #: The bench's values, defaults included, by keys such as `timing.ack_within`.
    settings: dict[str, str] = {}
    #: The standard that `clauses` are of. Empty if the protocol has no compliance matrix.
    standard: str = ""
    clauses: tuple[ClauseResult, ...] = ()
    subsets: tuple[SubsetResult, ...] = ()
    product_tables: tuple[ProductTable, ...] = ()

    @property
    def exit_code(self) -> int:
        """Memory that stays changed matters more than the Ctrl-C that came before."""
        return EXIT_INTERRUPTED if self.interrupted and not self.trouble else _EXIT_CODES[self.verdict]
