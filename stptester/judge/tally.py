"""Scenario results into the result of a run, in constant memory."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from stptester import __version__
from stptester.errors import InputError
from stptester.judge.blame import Blame
from stptester.judge.causes import causes_of
from stptester.judge.compliance import Compliance, subsets_of
from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.requirements import judge_requirements
from stptester.judge.results import (
    HookCall,
    RuleResult,
    RunResult,
    ScenarioResult,
    Verdict,
    in_microseconds,
    worst,
)
from stptester.judge.timings import Measurements
from stptester.judge.waivers import WaiverTally
from stptester.protocol import Rule, suite_named
from stptester.records import RunHeader, Start
from stptester.settings import DEFAULT_PROTOCOL, Bench, encode_custom

#: A scenario's first result of each verdict is always listed, and so many further ones.
LISTED_REPEATS = 500
LISTED_REPEATED_FAILURES = 50
#: Of each hook. A call that failed is always listed.
LISTED_HOOK_CALLS = 500

_ONLY_IN_A_FIRST_PASS: dict[str, Any] = {"timeline": (), "structure": None, "labels": frozenset()}


class Tally:
    def __init__(self, protocol: str = DEFAULT_PROTOCOL) -> None:
        #: Whose rules a run with no scenario lists.
        self._protocol = protocol
        self._starts: list[Start] = []
        self._scenarios: list[ScenarioResult] = []
        self._listed: set[tuple[str, Verdict]] = set()
        #: The last that did not pass is listed too: it tells `--failed` how many rounds to play.
        self._last_unlisted: list[ScenarioResult] = []
        self._repeats: Counter[bool] = Counter()
        self._counts: Counter[Verdict] = Counter()
        self._checks: dict[str, Counter[Verdict]] = defaultdict(Counter)
        self._reasons: dict[tuple[str, Verdict], Reason] = {}
        self._measurements = Measurements()
        self._warnings: dict[str, None] = {}
        self._waivers = WaiverTally()
        self._blame = Blame()
        self._expected: tuple[str, ...] = ()
        self._hooks: list[HookCall] = []
        self._hook_calls: Counter[str] = Counter()
        self._compliance = Compliance()

    def add(self, start: Start, result: ScenarioResult) -> None:
        if self._starts and start.protocol != self._starts[0].protocol:
            both = f"{self._starts[0].protocol} and {start.protocol}"
            raise InputError(f"one report cannot hold both {both}; replay them separately", result.trace)
        if not any(_same_bench(start, known) for known in self._starts):
            self._starts.append(start)
        self._counts[result.verdict] += 1
        self._measurements.add(result.samples, self._counts.total())
        result = replace(result, samples=())
        for check in result.checks:
            self._checks[check.rule][check.verdict] += 1
            if (check.rule, check.verdict) not in self._reasons:
                reason = (
                    check.reason if check.verdict is Verdict.SKIPPED else check.reason.found_in(result.id)
                )
                self._reasons[check.rule, check.verdict] = reason
        self._compliance.add(result)
        self._list(result)
        self._blame.add(result)
        self._waivers.add(start.bench.device.waivers if start.bench else (), result)
        self.warn(result.warnings)

    def expect(self, scenario_ids: Iterable[str]) -> None:
        self._expected = tuple(scenario_ids)

    def add_hook(self, call: HookCall) -> None:
        self._hook_calls[call.hook] += 1
        if call.problem or self._hook_calls[call.hook] <= LISTED_HOOK_CALLS:
            self._hooks.append(call)

    def warn(self, warnings: Iterable[str]) -> None:
        self._warnings |= dict.fromkeys(warnings)

    def result(
        self,
        *,
        whole_run: bool = False,
        interrupted: bool = False,
        still_running: bool = False,
        trouble: str = "",
    ) -> RunResult:
        """With `whole_run`, planned scenarios that are missing keep the run from passing.

        `trouble` is a bench error that no trace could record, such as a full disk.
        """
        start = self._starts[0] if self._starts else Start(0, protocol=self._protocol)
        run, bench = start.run or RunHeader(), start.bench
        suite = suite_named(start.protocol)
        rules = tuple(
            self._rule_result(rule, bool(bench and bench.device.waives(rule.name)))
            for rule in suite.every_rule().values()
            if rule.name in suite.rules or self._checks[rule.name]
        )
        rules, scenarios = self._blame.settle(rules, (*self._scenarios, *self._last_unlisted))
        doubts = [Reason(ReasonCode.BENCH_ERROR, note=trouble)] if trouble else []
        doubts += self._doubts(rules, run.planned if whole_run else 0, interrupted)
        floor = Verdict.ERROR if trouble else Verdict.INCONCLUSIVE if doubts else Verdict.PASS
        if still_running:
            doubts = [each for each in doubts if each.code is not ReasonCode.STOPPED_EARLY]
            doubts.append(Reason(ReasonCode.STILL_RUNNING))
        reached = {each.id for each in scenarios}
        benches = [each.bench for each in self._starts if each.bench]
        caveats = [each.caveats() for each in benches]
        # Formulas from the command line test no requirement.
        on_bench = suite(bench) if bench and any(self._checks[rule] for rule in suite.rules) else None
        standard = on_bench.standard() if on_bench else None
        clauses = self._compliance.clauses(standard, self._blame.broken()) if standard else ()
        run_result = RunResult(
            protocol=start.protocol,
            verdict=worst([floor, *self._counts]),
            reason=Reason(ReasonCode.SEVERAL, reasons=tuple(doubts))
            if doubts[1:]
            else next(iter(doubts), NO_REASON),
            trouble=trouble,
            interrupted=interrupted,
            simulated=any(each.simulated for each in self._scenarios),
            simulator=_each_once([each.simulator for each in self._starts]),
            provisional_layout=any(each.unconfirmed_layout for each in caveats),
            unconfirmed_layout=_each_once([each.unconfirmed_layout for each in caveats]),
            still_running=still_running,
            unit=_each_once([each.device.name for each in benches]),
            firmware=_each_once([each.device.firmware for each in benches]),
            operator=_each_once([each.tester.operator for each in benches]),
            fields={name: str(value) for each in benches for name, value in each.report.items()},
            link=_each_once([each.link.url for each in benches]),
            observable=start.observable or (),
            tool_version=run.tool_version or __version__,
            tool_commit=run.tool_commit,
            judged_by_version=__version__,
            began_utc=run.began_utc or start.utc,
            bench_sha256=_each_once([each.run.bench_sha256 for each in self._starts if each.run]),
            seed=start.seed,
            counts=dict(self._counts),
            scenarios=scenarios,
            not_run=tuple(each for each in self._expected if each not in reached),
            rules=rules,
            hooks=tuple(self._hooks),
            hook_calls=self._hook_calls.total(),
            measurements=self._measurements.all(histogram=True, trend=self._counts.total() > len(reached)),
            warnings=(
                *self._warnings,
                *dict.fromkeys(remark for each in caveats for remark in each.remarks),
            ),
            causes=causes_of(scenarios, suite.vocabulary),
            requirements=judge_requirements(
                {name: selectors for each in benches for name, selectors in each.requirements.items()},
                scenarios,
                {rule: worst(counts) for rule, counts in self._checks.items()}
                | dict.fromkeys(self._blame.unjudged(), Verdict.INCONCLUSIVE),
            ),
            waivers=self._waivers.all(),
            settings=_settings(benches),
            standard=standard.name if standard else "",
            clauses=clauses,
            subsets=tuple(subsets_of(clauses)),
            product_tables=on_bench.product_tables(self._compliance.observed) if on_bench else (),
        )
        return in_microseconds(run_result) if suite.vocabulary.in_microseconds else run_result

    def _doubts(self, rules: tuple[RuleResult, ...], planned: int, interrupted: bool) -> Iterator[Reason]:
        """What keeps the run from passing even if its scenarios did."""
        if interrupted:
            yield Reason(ReasonCode.RUN_INTERRUPTED)
        if self._counts.total() < planned:
            yield Reason(ReasonCode.STOPPED_EARLY, played=self._counts.total(), planned=planned)
        required = {rule for start in self._starts if start.run for rule in start.run.required}
        unjudged = [rule.rule for rule in rules if rule.rule in required and rule.verdict is Verdict.SKIPPED]
        if unjudged:
            yield Reason(ReasonCode.REQUIRED_NOT_JUDGED, rules=tuple(unjudged))
        if worst(self._counts) is Verdict.SKIPPED:
            yield Reason(ReasonCode.NOTHING_JUDGED)

    def _list(self, result: ScenarioResult) -> None:
        if (result.id, result.verdict) not in self._listed:
            self._listed.add((result.id, result.verdict))
            self._scenarios.append(result)
            return
        troubled = result.verdict not in (Verdict.PASS, Verdict.SKIPPED)
        self._repeats[troubled] += 1
        if self._repeats[troubled] <= (LISTED_REPEATED_FAILURES if troubled else LISTED_REPEATS):
            self._scenarios.append(result if troubled else replace(result, **_ONLY_IN_A_FIRST_PASS))
        elif troubled:
            self._last_unlisted = [result]

    def _rule_result(self, rule: Rule, waived: bool) -> RuleResult:
        counts = self._checks[rule.name]
        verdict = worst(counts)
        reason = self._reasons.get((rule.name, verdict), Reason(ReasonCode.NOT_CHECKED))
        if verdict is Verdict.PASS:
            excused = Reason(ReasonCode.SOME_EXCUSED, count=self._waivers.by_rule[rule.name])
            first_skip = self._reasons.get((rule.name, Verdict.SKIPPED))
            skipped = Reason(ReasonCode.SOME_SKIPPED, count=counts[Verdict.SKIPPED], first=first_skip)
            reason = Reason(
                ReasonCode.CHECKS_PASSED,
                passed=counts[Verdict.PASS],
                excused=excused if self._waivers.by_rule[rule.name] else NO_REASON,
                skipped=skipped if counts[Verdict.SKIPPED] else NO_REASON,
            )
        elif waived and verdict is Verdict.SKIPPED:
            reason = Reason(ReasonCode.WAIVED)
        return RuleResult(rule.name, rule.basis, verdict, reason, rule.shall, rule.caveat, waived)


def _same_bench(one: Start, other: Start) -> bool:
    required = [start.run.required if start.run else () for start in (one, other)]
    return (one.bench, required[0]) == (other.bench, required[1])


def _settings(benches: list[Bench]) -> dict[str, str]:
    values = defaultdict(list)
    for bench in benches:
        for key, value in _flattened(to_builtins(bench, enc_hook=encode_custom)):
            values[key].append(value)
    return {key: _each_once(texts) for key, texts in values.items()}


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, int) and value > 0xFFFF:
            yield prefix + key, f"{value} (0x{value:X})"  # It may be an address.
        elif value is not None:
            yield prefix + key, json.dumps(value, ensure_ascii=False)


def _each_once(texts: list[str]) -> str:
    return ", ".join(dict.fromkeys(filter(None, texts)))
