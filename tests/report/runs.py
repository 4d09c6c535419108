"""Result records for the reports' tests."""

from collections import Counter

from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.judge.results import (
    CheckResult,
    Measurement,
    RuleResult,
    RunResult,
    ScenarioResult,
    Structure,
    TimelineEntry,
    Verdict,
    worst,
)
from stptester.stpiss.rules import RULES

HOSTILE = (
    "</text></pre>\"'><script>alert(1)</script>]]>&x;[bold red]{{7*7}}\x1b[2J\x00\r\n\ufffe\udc80\u202e Ж"
)

SENT = TimelineEntry(
    12_400_000,
    "urgent, guaranteed, id 3, 2048 bytes",
    "out",
    packet=3,
    atoms=("tester", "snd", "um", "qos_g"),
    marked=True,
    head="40fc2001",
    size=2060,
    fields=(("destination", 0x40), ("packet_id", 3)),
)
END = TimelineEntry(62_400_000, "end of observation", marked=True)
LATENCY = Measurement(
    "ack latency", 4, 1_000_000, 2_500_000, 0, 20_000_000, median_ns=1_500_000, p99_ns=2_400_000
)
STRUCTURE = Structure((("start",), SENT.atoms, ("end",)), (1, 1, 1), ((0, 1), (1, 2), (2, 2)))


def told(text):
    return Reason(ReasonCode.FROM_REPORT, note=text) if text else NO_REASON


def with_reason(fields):
    reason = fields.get("reason", NO_REASON)
    return fields | {"reason": told(reason) if isinstance(reason, str) else reason}


def check(verdict=Verdict.FAIL, **changes):
    fields = {
        "rule": "ack",
        "formula": "AG(snd -> AF[<=ack_within] ack)",
        "says": "A correct guaranteed packet is acknowledged within 20 ms.",
        "reason": "",
    }
    if verdict is Verdict.FAIL:
        fields["reason"] = "Packet 3 was sent at 12.40 ms; no ack had come by 62.40 ms."
        fields |= {"packet": 3, "counterexample": (SENT, END)}
    return CheckResult(verdict=verdict, **with_reason(fields | changes))


def scenario(verdict=Verdict.FAIL, **changes):
    fields = {
        "id": "receive/ack/urgent",
        "reason": "" if verdict is Verdict.PASS else f"Why it is {verdict}.",
        "trace": "receive-ack-urgent.jsonl",
        "checks": (check(verdict),) if verdict in (Verdict.PASS, Verdict.FAIL) else (),
        "duration_ns": END.t,
        "timeline": (SENT, END),
        "structure": STRUCTURE,
        "measurements": (LATENCY,),
    }
    return ScenarioResult(verdict=verdict, **with_reason(fields | changes))


def run_of(*scenarios, **changes):
    verdict = worst([Verdict.PASS, *(each.verdict for each in scenarios)])
    rules = tuple(
        RuleResult(
            rule.name,
            rule.basis,
            verdict if rule.name == "ack" else Verdict.SKIPPED,
            told("" if rule.name == "ack" else "no scenario judged it"),
            rule.shall,
            rule.caveat,
            waived=rule.name == "codes",
        )
        for rule in RULES.values()
    )
    fields = {
        "verdict": verdict,
        "counts": dict(Counter(each.verdict for each in scenarios)),
        "rules": rules,
        "measurements": (LATENCY,),
    }
    return RunResult(scenarios=scenarios, **with_reason(fields | changes))


def hostile_run():
    """Every text that a device or a user can choose tries to be something else."""
    x = HOSTILE
    moments = tuple(
        TimelineEntry(1, x, direction, True, 1, (x,), x, True, "00", 1, ((x, 1),))
        for direction in ("out", "in", "inside", None)
    )
    measured = (Measurement(x, 1, 1, 1, 0, 2),)
    texts = dict.fromkeys(("id", "reason", "trace", "title", "tester_does", "device_shall", "sha256"), x)
    scenarios = [
        scenario(
            verdict,
            checks=(check(verdict, rule=x, formula=x, says=x, reason=x, counterexample=moments),),
            notes=(x,),
            earlier_tries=(x,),
            timeline=moments,
            measurements=measured,
            structure=Structure((("start",), (x,), ("end",)), (1, 1, 1), STRUCTURE.edges),
            **texts,
        )
        for verdict in Verdict
    ]
    facts = ("reason", "unit", "firmware", "operator", "link", "tool_version", "began_utc", "bench_sha256")
    rules = (RuleResult(x, "assumed", Verdict.FAIL, told(x), x, x),)
    return run_of(*scenarios, rules=rules, measurements=measured, observable=(x,), **dict.fromkeys(facts, x))
