"""A scenario's steps, spelt out for one bench: what can be done there, what is left out, and why."""

from collections.abc import Iterator, Sequence
from itertools import product
from random import Random
from typing import Literal

from msgspec.structs import asdict, replace

from stptester.bench.steps import Restart
from stptester.errors import InputError
from stptester.protocol import Plan
from stptester.station.station import LinkTraits
from stptester.stpiss.node.semantics import id_bits
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.obstacles import NO_SUCH_PACKET, Misfit, Obstacles, can_be_mended
from stptester.stpiss.tester.rounds import ROUNDS
from stptester.stpiss.tester.steps import (
    Burst,
    Codes,
    Console,
    Queue,
    Request,
    Round,
    Send,
    Step,
)
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind

# Enough to fill the three largest buffers twice.
MAX_PACKETS = 25_000
MAX_PROMPTS = 12

_TOO_QUICK = 'needs several packets at once, which is too quick for an operator; use driven_by = "console"'
_VARIED = {
    "application": "for the device's other applications",
    "address": "that give the tester another logical address",
    "form": "in the layout's other forms",
}


class Planner:
    """Each planned Send and Request has one value in each list, and a number for its count."""

    def __init__(self, bench: Bench, traits: LinkTraits) -> None:
        self._bench = bench
        self._traits = traits
        self._codec = codec_for(bench.layout)
        self._obstacles = Obstacles(bench, traits)
        #: Whether each request has to wait for a person, or for the device's own telemetry.
        self._requests_wait = traits.driven_by in ("operator", "telemetry")

    def plan(self, steps: Sequence[Step], random: Random, earlier: Sequence[Step] = ()) -> Plan:
        plan, packets = Plan(), sum(self._packets_in(step) for step in earlier if isinstance(step, Request))
        dropped: dict[str, str] = {}
        for step in steps:
            possible, left_out = [], {}
            for variant in self._variants(step):
                packets += self._packets_in(variant)
                if packets > MAX_PACKETS:
                    raise InputError(f"its steps expand past the limit of {MAX_PACKETS:,} packets")
                if reason := self._obstacles.why_not(variant):
                    left_out[_name(variant)] = reason
                else:
                    possible.append(variant)
            reason = next(iter(left_out.values()), "this bench can do none of its steps")
            if not possible and isinstance(reason, Misfit):
                dropped.setdefault(_purpose(step), reason)
            elif not possible:
                later = (self._obstacles.why_not(each) for each in steps if isinstance(each, Restart | Codes))
                return Plan(skip=min([reason, *filter(None, later)], key=can_be_mended))
            plan.steps += possible
            plan.omitted += [
                f"not tested {name}: {why}"
                for name, why in left_out.items()
                if why is not NO_SUCH_PACKET or not possible
            ]
        # A step that does not fit the layout is dropped, unless no other one serves its purpose.
        served = set(map(_purpose, plan.steps))
        if lost := [why for purpose, why in dropped.items() if purpose not in served]:
            return Plan(skip=lost[0])
        plan.skip = self._why_not_by_hand([*earlier, *plan.steps])
        return plan

    def _variants(self, step: Step) -> Iterator[Step]:
        if isinstance(step, Round):
            for each in ROUNDS[step.round]:
                yield from filter(self._suits_a_round, self._variants(each))
        elif isinstance(step, Send | Request):
            lists = {key: value for key, value in asdict(step).items() if isinstance(value, tuple)}
            for values in product(*lists.values()):
                chosen = {key: (value,) for key, value in zip(lists, values, strict=True)}
                room = self._bench.device.room.of(Kind(values[0]))
                yield replace(step, count=room if step.count == "buffer" else step.count, **chosen)
        elif isinstance(step, Burst):
            yield from (replace(step, fault=(fault,)) for fault in step.fault)
        else:
            yield step

    def _suits_a_round(self, step: Step) -> bool:
        """Without those steps that would have the whole scenario skipped."""
        if not isinstance(step, Request):
            return True
        several = step.ignore == ("all",) and step.request != ("general",)
        return not self._requests_wait and not (several and not id_bits(self._codec))

    def _packets_in(self, step: Step) -> int:
        if isinstance(step, Send):
            return int(step.count) * (1 + step.repeat)
        return int(step.count or 1) if isinstance(step, Request | Burst) else 1

    def _why_not_by_hand(self, steps: list[Step]) -> str:
        requests = [step for step in steps if isinstance(step, Request)]
        overlapping = sum(map(self._packets_in, requests)) > 1 and any(
            step.ignore == ("all",) for step in requests
        )
        queued = any(isinstance(step, Queue) and len(step.queue) > 1 for step in steps) or (
            Console("hold") in steps and sum(map(self._packets_in, requests)) > 1
        )
        if (overlapping or queued) and not id_bits(self._codec):
            return (
                "needs several packets to wait for acks at once, but the layout has no packet_id field to"
                " tell them apart"
            )
        if self._traits.driven_by != "operator":
            return ""
        if sum(map(self._packets_in, requests)) > MAX_PROMPTS:
            return (
                f"the scenario would prompt the operator more than {MAX_PROMPTS} times; it needs the console"
            )
        return _TOO_QUICK if overlapping else ""


def _purpose(step: Step) -> Literal["faults", "varying", "packets", "other"]:
    if isinstance(step, Send | Burst) and step.fault != ("none",):
        return "faults"
    if isinstance(step, Request) and step.wrong_ack != ("none",):
        return "faults"
    if isinstance(step, Send | Request):
        return "packets" if step.vary == ("nothing",) else "varying"
    return "other"


def _name(step: Step) -> str:
    match step:
        case Send(send=(kind,), vary=(varied,)) | Request(request=(kind,), vary=(varied,)) if (
            varied != "nothing"
        ):
            return f"with {kind} packets {_VARIED[varied]}"
        case Send(send=(kind,), fault=(fault,)):
            return f"with {kind} packets to the device" + (
                f" that have the fault '{fault}'" if fault != "none" else ""
            )
        case Request(request=(kind,), wrong_ack=(wrong,)):
            return f"with {kind} packets from the device" + (
                f" that get the wrong ack '{wrong}'" if wrong != "none" else ""
            )
    return f"with the step '{step.__struct_fields__[0]}'"
