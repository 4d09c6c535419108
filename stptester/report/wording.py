"""The plain text that the terminal, JUnit and HTML reports share. No line of it holds a control character."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from stptester.judge.reasons import Reason
from stptester.judge.results import (
    CheckResult,
    Measurement,
    RunResult,
    ScenarioResult,
    TimelineEntry,
    Verdict,
)
from stptester.protocol import Rule, suite_named
from stptester.report import waveform
from stptester.report.sentences import sentence
from stptester.text import capitalised, command_line, counted, format_ms, plural, printable

INDENT = " " * 6
LABELS = {verdict: verdict.upper() for verdict in Verdict} | {Verdict.SKIPPED: "SKIP"}
#: The verdicts that need a reader's attention, the most important first.
TROUBLE = (Verdict.FAIL, Verdict.ERROR, Verdict.INCONCLUSIVE)

TIME_HEADS = "Minimum", "Median", "99th percentile", "Maximum"

_ROUTES = {"out": "tester -> device  ", "in": "device -> tester  ", "inside": "inside device     ", None: ""}


def marks(simulated: bool, unconfirmed_layout: str, simulator: str = "") -> dict[str, str]:
    """What must be said at the top of a report, and what it means."""
    found = {}
    if simulated:
        where = f" in {simulator}" if simulator else ""
        found["SIMULATED"] = f"the device is a simulation{where}, so this says nothing about any hardware"
    if unconfirmed_layout:
        found["PROVISIONAL LAYOUT"] = unconfirmed_layout
    return found


def marks_of(run: RunResult) -> dict[str, str]:
    unconfirmed = run.unconfirmed_layout or "the packet layout has not been checked against a real packet"
    return marks(run.simulated, unconfirmed if run.provisional_layout else "", run.simulator)


def tool_of(run: RunResult) -> str:
    commit = f", commit {run.tool_commit}" if run.tool_commit else ""
    is_another = run.judged_by_version not in ("", run.tool_version)
    judge = f"; judged again by {run.judged_by_version}" if is_another else ""
    return f"stptester {run.tool_version}{commit}{judge}"


def format_counts(counts: Mapping[Verdict, int]) -> str:
    order = (Verdict.PASS, *TROUBLE, Verdict.SKIPPED)
    return ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in order if counts.get(verdict))


def format_tally(counts: Mapping[Verdict, int]) -> str:
    total = sum(counts.values())
    return f"{counted(total, 'scenario')}: {format_counts(counts)}" if total else "No scenario ran"


def run_reason(run: RunResult) -> str:
    failed = ", ".join(rule.rule for rule in run.rules if rule.verdict is Verdict.FAIL)
    unjudged = 0 if asks_only_formulas(run) else sum(rule.verdict is Verdict.SKIPPED for rule in run.rules)
    sentences = (
        failed and f"Rules that failed: {failed}.",
        sentence(run.reason),
        f"This run did not judge {unjudged} of the {len(run.rules)} rules." if unjudged else "",
    )
    return " ".join(filter(None, sentences))


def format_limits(measured: Measurement) -> str:
    if measured.low_limit_ns <= 0:
        return f"at most {format_ms(measured.high_limit_ns)}"
    return f"{format_ms(measured.low_limit_ns)} to {format_ms(measured.high_limit_ns)}"


def format_times(measured: Measurement) -> list[str]:
    """In the order of TIME_HEADS."""
    return [*map(format_ms, (measured.least_ns, measured.median_ns, measured.p99_ns, measured.most_ns))]


def uncertainty_lines(measurements: Sequence[Measurement]) -> Iterator[str]:
    uncertain = [each for each in measurements if each.uncertain]
    if uncertain:
        count, total = sum(each.uncertain for each in uncertain), sum(each.count for each in measurements)
        yield (
            f"{count:,} of these {total:,} times may be off by up to"
            f" {format_ms(max(each.uncertainty_ns for each in uncertain))}, because the tester's computer"
            " stalled or the clock is coarse."
        )
    if excused := [each.what for each in uncertain if (each.margin_ns or 0) < 0 and not each.outside]:
        yield f"That can explain the times outside the limits for: {'; '.join(excused)}."


def omissions(run: RunResult) -> list[str]:
    """What the scenarios could not try on this bench, each once."""
    ids: dict[str, set[str]] = {}
    for scenario in run.scenarios:
        for note in scenario.omissions:
            ids.setdefault(note, set()).add(scenario.id)
    return [f"{capitalised(note)} ({counted(len(each), 'scenario')})." for note, each in ids.items()]


def format_entry(moment: TimelineEntry) -> str:
    channel = "console: " if moment.on_console else ""
    note = f"  [{moment.note}]" if moment.note else ""
    whole, rest = format_ms(moment.t).split(".")  # The decimal points line up.
    return printable(f"{whole:>4}.{rest:<6}  {_ROUTES[moment.direction]}{channel}{moment.text}{note}")


def counterexample_of(check: CheckResult) -> list[TimelineEntry]:
    """Its entries, with each run of equal ones merged into one."""
    merged = []
    for _, alike in groupby(check.counterexample, key=lambda moment: replace(moment, t=0)):
        moment, *repeats = alike
        again = f"  ({len(repeats) + 1:,} times, until {format_ms(repeats[-1].t)})" if repeats else ""
        merged.append(replace(moment, text=moment.text + again))
    return merged


def counterexample_lines(check: CheckResult) -> Iterator[str]:
    return map(format_entry, counterexample_of(check))


def headline(verdict: Verdict, subject: str, detail: str = "") -> str:
    return printable(f"{LABELS[verdict]:<5} {subject}    {detail}".rstrip())


def trace_path(result: ScenarioResult, folder: Path) -> Path:
    return Path(os.path.normpath(folder / result.trace))


def show_command(trace: Path, packet: int | None) -> str:
    path = f"./{trace}" if str(trace).startswith("-") else str(trace)
    return command_line("stptester", "show", path, *([] if packet is None else ["--packet", packet]))


def findings(result: ScenarioResult) -> list[list[CheckResult]]:
    """The checks that explain the scenario's verdict, grouped so that the same evidence is told once."""
    groups: dict[object, list[CheckResult]] = {}
    for check in result.checks:
        # A bench error affects every check, and says nothing about its rule.
        if check.verdict is Verdict.FAIL or check.verdict is result.verdict is Verdict.INCONCLUSIVE:
            groups.setdefault((check.verdict, check.counterexample or check.reason), []).append(check)
    return list(groups.values())


def troubled(run: RunResult) -> list[ScenarioResult]:
    """One of each kind comes first: a defect fails many scenarios alike, and must not crowd out another."""
    seen: Counter[object] = Counter()

    def earlier_alike(scenario: ScenarioResult) -> int:
        rules = frozenset(check.rule for checks in findings(scenario) for check in checks)
        seen[scenario.verdict, rules] += 1
        return seen[scenario.verdict, rules]

    by_verdict = (each for verdict in TROUBLE for each in run.scenarios if each.verdict is verdict)
    return sorted(by_verdict, key=earlier_alike)


def asks_only_formulas(run: RunResult) -> bool:
    return {check.rule for scenario in run.scenarios for check in scenario.checks} == {""}


def failure_text(result: ScenarioResult, folder: Path) -> str:
    """Why a scenario did not pass. `folder` is what its trace's path is relative to."""
    return "\n".join(map(printable, _failure_lines(result, folder)))


def _failure_lines(result: ScenarioResult, folder: Path) -> Iterator[str]:
    groups = findings(result)
    if not any(checks[0].verdict is result.verdict for checks in groups):
        yield headline(result.verdict, result.id)
        yield from indented([sentence(result.reason), _hint(result, folder, None), result.repeat])
    for checks in groups:
        yield headline(checks[0].verdict, result.id, rules_named(checks, result.protocol))
        yield from finding_lines(result, checks, folder)


def finding_lines(result: ScenarioResult, checks: Sequence[CheckResult], folder: Path) -> Iterator[str]:
    yield from indented([*claims(checks), *reasons(checks), *counterexample_lines(checks[0])])
    if wire := list(waveform.entries(checks[0].waveforms)):
        yield from indented(["Characters on the wire, each with its start time:", *map(format_entry, wire)])
    yield from indented([_hint(result, folder, checks[0].packet), result.repeat])


def _hint(result: ScenarioResult, folder: Path, packet: int | None) -> str:
    return show_command(trace_path(result, folder), packet) if result.trace else ""


def indented(lines: Iterable[str]) -> Iterator[str]:
    return (INDENT + line for line in lines if line)


def claims(checks: Sequence[CheckResult]) -> list[str]:
    """What was expected. Where several checks of one rule fail for one reason, only the first is given."""
    firsts: dict[tuple[str, Reason], str] = {}
    for check in checks:
        claim = f"Expected: {check.says or check.formula}"
        firsts.setdefault((check.rule or check.formula, check.reason.without("by_ns")), claim)
    return list(dict.fromkeys(firsts.values()))


def reasons(checks: Sequence[CheckResult]) -> list[str]:
    """Of reasons that differ only in the deadline that was missed, the first."""
    firsts: dict[Reason, str] = {}
    for check in checks:
        firsts.setdefault(check.reason.without("by_ns"), sentence(check.reason))
    return list(firsts.values())


def rules_named(checks: Sequence[CheckResult], protocol: str) -> str:
    rules = suite_named(protocol).every_rule()
    names = dict.fromkeys(check.rule for check in checks if check.rule)
    listed = ", ".join(_rule_named(rules[name], checks) if name in rules else name for name in names)
    return listed and f"{plural('rule', len(names))} {listed}"


def _rule_named(rule: Rule, checks: Sequence[CheckResult]) -> str:
    clause = next((check.clause for check in checks if check.rule == rule.name and check.clause), "")
    return f"{rule.name} ({rule.basis}{clause and f', clause {clause}'})"
