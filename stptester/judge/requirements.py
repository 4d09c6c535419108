"""The user's requirements, each judged by the rules and scenarios that the bench file maps it to."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.results import RequirementResult, ScenarioResult, SelectorResult, Verdict, worst


def judge_requirements(
    mapping: Mapping[str, Sequence[str]], scenarios: Sequence[ScenarioResult], rules: Mapping[str, Verdict]
) -> tuple[RequirementResult, ...]:
    return tuple(
        _requirement(name, tuple(_selected(selector, scenarios, rules) for selector in selectors))
        for name, selectors in mapping.items()
    )


def _requirement(name: str, evidence: tuple[SelectorResult, ...]) -> RequirementResult:
    verdict = worst(each.verdict for each in evidence)
    lacking = tuple(each.selector for each in evidence if each.verdict is Verdict.SKIPPED)
    if verdict is Verdict.PASS and lacking:
        verdict = Verdict.INCONCLUSIVE  # A part of the evidence does not verify the whole.
    reason = Reason(ReasonCode.NO_EVIDENCE, selectors=lacking) if lacking else NO_REASON
    return RequirementResult(name, verdict, reason if evidence else Reason(ReasonCode.NOT_MAPPED), evidence)


def _selected(
    selector: str, scenarios: Sequence[ScenarioResult], rules: Mapping[str, Verdict]
) -> SelectorResult:
    wanted = selector.strip().lower().replace("\\", "/")
    if wanted in rules:
        found = [(each.id, c.verdict) for each in scenarios for c in each.checks if c.rule == wanted]
    else:
        found = [(each.id, each.verdict) for each in scenarios if names_scenario(wanted, each.id.lower())]
    by_scenario: dict[str, Verdict] = {}
    for name, verdict in found:
        by_scenario[name] = worst([verdict, by_scenario.get(name, verdict)])
    return SelectorResult(selector, rules.get(wanted) or worst(by_scenario.values()), by_scenario)


def names_scenario(selector: str, scenario_id: str) -> bool:
    return fnmatchcase(scenario_id, selector) or f"{scenario_id}/".startswith(selector.rstrip("/") + "/")
