"""One packet by hand: no probe comes before it, nothing follows it, and nothing is put back."""

from collections.abc import Mapping
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from msgspec.structs import replace

import spwlink
from stptester.bench.steps import read_step
from stptester.bench.toml_file import TomlFile
from stptester.errors import BenchError, InputError
from stptester.judge.results import TimelineEntry
from stptester.judge.timeline import entry_of
from stptester.protocol import suite_for
from stptester.records import Record, ScenarioHeader
from stptester.session.session import Session
from stptester.settings import Bench
from stptester.station.station import Station

_BY_HAND = ScenarioHeader("by hand", scripted=True)
_TROUBLE = ("error", "stopped", "skip")


class Exchange(NamedTuple):
    #: What a script's call of the step would give, or the exception that it would get.
    value: object
    #: The packet, and what answered it.
    entries: list[TimelineEntry]
    #: How long the first answer on the link took.
    took_ns: int | None
    simulated: bool


class _StationForOnePacket(Station):
    """It keeps back all but the first packet, even the acks that the tester would owe the device."""

    _has_sent = False

    def send(self, item: spwlink.Packet | spwlink.ControlCode | spwlink.Text) -> None:
        if not self._has_sent:
            self._has_sent = True
            super().send(item)


def exchange(bench: Bench, table: Mapping[str, Any], consented: Bench | None = None) -> Exchange:
    """`table` is a step of a scenario file. `consented` is the bench with what the user allows besides."""
    with Session(bench, needs_probes=False, open_station=_StationForOnePacket.open) as session:
        try:
            step = read_step(TomlFile(Path(), "", {}), table, (), type(session.suite))
        except InputError as error:
            raise InputError(error.cause) from None
        if consented:
            session.suite = suite_for(consented)
        plan = session.suite.planner(session.traits).plan((step,), Random(session.seed))
        if plan.skip or plan.unplayable:
            raise InputError(f"nothing was sent: {plan.skip or plan.unplayable}")
        scenario = session.begin(_BY_HAND, called=True)
        value = scenario.perform(plan)
        trace = scenario.end()
    if trouble := next((event for event in trace.events if event.event in _TROUBLE), None):
        raise BenchError(trouble.note)
    sent = next((record for record in trace.records() if record.dir == "out" and record.bytes), None)
    if sent is None:
        raise InputError(
            "nothing was sent: that fault cannot be applied to this payload, or the bench file does not"
            " allow the resulting packet"
        )
    answers = [record for record in trace.records() if _answers(record, sent)]
    entries = [
        entry_of(replace(each, t=each.t - sent.t, role=None), session.suite.describer)
        for each in (sent, *answers)
    ]
    took_ns = next((each.t - sent.t for each in answers if each.bytes and each.packet == sent.packet), None)
    return Exchange(value, entries, took_ns, session.traits.simulated)


def _answers(record: Record, sent: Record) -> bool:
    """What fits no packet is shown too, since it may be a wrong answer."""
    is_related = record.packet == sent.packet or "unexpected" in record.atoms
    return record.dir == "in" and record.event == "state" and record.t >= sent.t and is_related
