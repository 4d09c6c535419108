"""report.html: one file with no script, to read offline, print and sign."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from stptester.judge.illustration import PASSES_DRAWN
from stptester.judge.reasons import Reason
from stptester.judge.results import RunResult, ScenarioResult, TimelineEntry, Verdict
from stptester.protocol import suite_named
from stptester.report import compliance, plots, sequence, structure, summary, waveform, wording
from stptester.report.sentences import sentence
from stptester.text import command_line, format_ms, printable

#: How many of the scenarios that did not pass have diagrams.
MOST_SCENARIOS_DRAWN = 200
MOST_SCENARIOS_OPEN = 5

_VIEWS = {
    "link": "the link",
    "console": "the application, through the device's console",
    "inside": "the steps inside the simulated device",
}
#: The endings of the settings that engineers write in hex.
_HEX_SETTINGS = "address", "protocol", "protocol_id", "key", "poly", "init", "xor_out"


class Entry(NamedTuple):
    scenario: ScenarioResult
    anchor: str
    is_open: bool
    is_drawn: bool


def report_html(run: RunResult) -> str:
    examples = [summary.example_of(cause, run) for cause in run.causes]
    troubled = _troubled_entries(run, [scenario for scenario, _ in examples])
    others = _other_entries(run, len(troubled))
    entries = troubled + others
    template = _environment().get_template("report.html.j2")
    return template.render(
        run=run,
        protocol=suite_named(run.protocol),
        marks=wording.marks_of(run),
        observed=[_VIEWS.get(view, view) for view in run.observable],
        troubled=troubled,
        others=others,
        unlisted=sum(run.counts.values()) - len(entries),
        evidence=_evidence(entries),
        examples=examples,
        anchors={entry.scenario.id: entry.anchor for entry in reversed(entries)},
        held=_held_checks(entries),
    )


def _troubled_entries(run: RunResult, examples: list[ScenarioResult]) -> list[Entry]:
    """Each cause's example comes first, and the other failures are closed."""
    rest = [each for each in wording.troubled(run) if not any(each is example for example in examples)]
    entries, opened = [], 0
    for place, scenario in enumerate([*examples, *rest]):
        is_told = place >= len(examples) > 0 and scenario.verdict is Verdict.FAIL
        is_open = not is_told and opened < MOST_SCENARIOS_OPEN
        opened += is_open
        entries.append(Entry(scenario, f"s{place + 1}", is_open, place < MOST_SCENARIOS_DRAWN))
    return entries


def _other_entries(run: RunResult, before: int) -> list[Entry]:
    """A soak passes the same scenario again and again, and is shown doing so once."""
    firsts: dict[object, ScenarioResult] = {}
    for scenario in run.scenarios:
        if scenario.verdict not in wording.TROUBLE:
            firsts.setdefault((scenario.id, scenario.verdict), scenario)
    drawn = [key for key, each in firsts.items() if each.timeline][:PASSES_DRAWN]
    return [
        Entry(scenario, f"s{place}", False, key in drawn)
        for place, (key, scenario) in enumerate(firsts.items(), start=before + 1)
    ]


def _held_checks(entries: Sequence[Entry]) -> dict[tuple[str, str, str, str], int]:
    """Many scenarios pass the same check, so it is written out once, under this number."""
    checks = (check for entry in entries for check in entry.scenario.checks if check.verdict is Verdict.PASS)
    distinct = dict.fromkeys((check.rule, check.says, check.formula, check.over) for check in checks)
    return {check: number for number, check in enumerate(distinct, start=1)}


def _evidence(entries: Sequence[Entry]) -> dict[tuple[str, Verdict], str]:
    """The anchor of the first scenario in which a rule had a troubling verdict."""
    return {
        (check.rule, check.verdict): entry.anchor
        for entry in reversed(entries)
        for check in entry.scenario.checks
        if check.verdict in wording.TROUBLE
    }


def _distinct_packets(timeline: Sequence[TimelineEntry]) -> list[TimelineEntry]:
    packets: dict[object, TimelineEntry] = {}
    for moment in timeline:
        if moment.size and moment.direction != "inside":
            packets.setdefault((moment.packet, moment.direction, moment.head, moment.fields), moment)
    return list(packets.values())


def _field_names(packets: Sequence[TimelineEntry]) -> list[str]:
    return list(dict.fromkeys(name for packet in packets for name, _ in packet.fields))


def _marked_nodes(scenario: ScenarioResult) -> set[int]:
    moments = (moment for checks in wording.findings(scenario) for moment in checks[0].counterexample)
    marked = {frozenset(moment.atoms) for moment in moments if moment.atoms}
    labels = scenario.structure.labels if scenario.structure else ()
    return {node for node, atoms in enumerate(labels) if frozenset(atoms) in marked}


def _setting_text(key: str, value: str) -> str:
    return f"0x{int(value):02X}" if key.endswith(_HEX_SETTINGS) and value.isdecimal() else value


def _spelt_out(value: object) -> object:
    """Escaping leaves control characters alone. Markup, a subclass, is our own and passes."""
    if isinstance(value, Reason):
        value = sentence(value)
    return printable(value) if type(value) is str else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_spelt_out,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "ms": format_ms,
        "command": lambda words: command_line(*words),
        "spaced_hex": lambda head: bytes.fromhex(head).hex(" "),
    }
    environment.globals |= {
        "Path": Path,
        "count": Counter,
        "wording": wording,
        "compliance": compliance,
        "summary": summary,
        "plots": plots,
        "sequence": sequence,
        "waveform": waveform,
        "structure": structure,
        "distinct_packets": _distinct_packets,
        "field_names": _field_names,
        "marked_nodes": _marked_nodes,
        "setting_text": _setting_text,
    }
    return environment
