"""A scenario's steps, spelt out for one bench: what can be done there, what is left out, and why."""

from collections.abc import Iterator, Sequence
from itertools import product
from random import Random

from msgspec.structs import asdict, replace

from spwlink import Capability
from stptester.errors import InputError
from stptester.protocol import Plan
from stptester.station.station import Abilities
from stptester.stpiss.node.semantics import id_bits
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.mix import draw_step
from stptester.stpiss.tester.rounds import ROUNDS
from stptester.stpiss.tester.steps import (
    Burst,
    Codes,
    Console,
    Count,
    Mix,
    Queue,
    Request,
    Restart,
    Round,
    Send,
    Set,
    Size,
    Step,
)
from stptester.stpiss.tester.stimuli import Stimuli
from stptester.stpiss.wire.packet import Kind

MAX_PACKETS = 20_000
MAX_PROMPTS = 12

_DRAWS_PER_STEP = 20


class Planner:
    """Each planned Send and Request has one value in each list, and a number for its count."""

    def __init__(self, bench: Bench, abilities: Abilities) -> None:
        self._bench = bench
        self._abilities = abilities
        # Packets are tried out on stimuli of their own, so that planning uses up no id.
        self._samples = Stimuli(bench, Random(0), abilities.simulated)
        self._reasons: dict[Step, str] = {}

    def plan(self, steps: Sequence[Step], random: Random, earlier: Sequence[Step] = ()) -> Plan:
        plan, packets = Plan(), sum(self._packets_in(step) for step in earlier if isinstance(step, Request))
        for step in steps:
            possible, left_out = [], {}
            for variant in self._drawn(step, random) if isinstance(step, Mix) else self._variants(step):
                packets += self._packets_in(variant)
                if packets > MAX_PACKETS:
                    raise InputError(f"its steps expand past the limit of {MAX_PACKETS:,} packets")
                if reason := self._why_not(variant):
                    left_out[_name(variant)] = reason
                else:
                    possible.append(variant)
            if not possible:
                later = (self._why_not(each) for each in steps if isinstance(each, Restart | Codes))
                reason = next(iter(left_out.values()), "this bench can do none of its steps")
                return Plan(skip=min([reason, *filter(None, later)], key=_can_be_mended))
            plan.steps += possible
            plan.omitted += [
                f"left out {name}: {why}" for name, why in left_out.items() if why != _NO_SUCH_PACKET
            ]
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
                yield replace(step, count=self._number(step.count), **chosen)
        else:
            yield step

    def _suits_a_round(self, step: Step) -> bool:
        """Without those steps that would have the whole scenario skipped."""
        if not isinstance(step, Request):
            return True
        several = step.ignore == ("all",) and step.request != ("general",)
        return self._abilities.driven_by != "operator" and not (several and not id_bits(self._samples.codec))

    def _drawn(self, mix: Mix, random: Random) -> list[Step]:
        by_hand = self._abilities.driven_by == "operator"
        drawn: list[Step] = []
        for _ in range(mix.mix * _DRAWS_PER_STEP):
            step = draw_step(random, self._bench.device.buffer_packets)
            if not (self._why_not(step) or (by_hand and isinstance(step, Request))):
                drawn.append(step)
            if len(drawn) == mix.mix:
                break
        return drawn

    def _number(self, count: Count) -> int:
        return self._bench.device.buffer_packets if count == "buffer" else count

    def _packets_in(self, step: Step) -> int:
        if isinstance(step, Send):
            return self._number(step.count) * (1 + step.repeat)
        return self._number(step.count) if isinstance(step, Request) else 1

    def _why_not(self, step: Step) -> str:
        if step not in self._reasons:
            if len(self._reasons) > MAX_PACKETS:
                self._reasons.clear()
            self._reasons[step] = min(filter(None, self._obstacles(step)), key=_can_be_mended, default="")
        return self._reasons[step]

    def _obstacles(self, step: Step) -> Iterator[str]:
        driven_by = self._abilities.driven_by
        if isinstance(step, Console | Set | Queue | Codes) and driven_by != "console":
            yield "needs a device that is driven by its console"
        if isinstance(step, Send | Request) and step.vary != ("nothing",):
            yield from self._obstacles_to_varying(step)
        match step:
            case Send():
                yield self._why_not_send(Kind(step.send[0]), step.guaranteed[0], step.size[0], step.fault[0])
            case Burst():
                yield self._why_not_send(Kind(step.burst), step.guaranteed, "usual", "none")
            case Request():
                yield from self._request_obstacles(step)
            case Queue():
                kinds = [name.removeprefix("resent-") for name in step.queue]
                if max(map(kinds.count, kinds)) > self._bench.device.buffer_packets:
                    yield "needs a larger buffer_packets"
                yield from (self._why_not_request(Kind(kind)) for kind in kinds if kind != "ack")
            case Codes():
                yield self._samples.why_not("codes")
                yield self._why_not_able(
                    Capability.TIME_CODES if step.codes == "time" else Capability.INTERRUPTS
                )
            case Restart():
                yield self._samples.why_not("link-restart")
                yield self._why_not_able(Capability.RESTART)

    def _obstacles_to_varying(self, step: Send | Request) -> Iterator[str]:
        (varied,), driven_by = step.vary, self._abilities.driven_by
        if varied == "address":
            yield self._samples.why_not_direct()
        if not self._samples.endpoints(varied):
            yield "needs other_applications under [device]" if varied == "application" else _NO_SUCH_PACKET
        if isinstance(step, Request) and driven_by != "console":
            yield "needs a device that is driven by its console"
        if varied == "address" and driven_by == "echo":
            yield "the echo would go to that address"

    def _request_obstacles(self, step: Request) -> Iterator[str]:
        kind, driven_by = Kind(step.request[0]), self._abilities.driven_by
        if driven_by == "nothing":
            yield "needs a way to make the device send: a console, or driven_by in the bench file"
        if driven_by == "echo" and kind is Kind.COMMAND:
            yield "an echoing application sends back messages only"
        if driven_by == "operator" and (step.size, step.payload) != (("usual",), ("random",)):
            yield "an operator chooses the payload"
        if self._samples.size_of(kind, step.size[0]) is None:
            yield _NO_SUCH_PACKET
        yield self._why_not_request(kind)
        if step.wrong_ack[0].startswith("source-"):
            yield self._samples.why_not_direct()
        if step.wrong_ack[0] != "none":
            yield self._why_not_send(Kind.ACK, False, "smallest", step.wrong_ack[0])

    def _why_not_send(self, kind: Kind, guaranteed: bool, size: Size, fault: str) -> str:
        samples = self._samples
        count = samples.size_of(kind, size)
        wire = None if count is None else samples.wire(samples.packet(kind, guaranteed, count), fault)
        if wire is None:
            return _NO_SUCH_PACKET
        unable = self._why_not_able(Capability.EEP) if wire.eep else ""
        # A command with a spoilt kind code is still a command to a device that misreads the code.
        no_commands = samples.why_not("commands") if kind is Kind.COMMAND else ""
        return unable or self._why_no_guarantee(kind) or no_commands or samples.why_forbidden(wire)

    def _why_not_request(self, kind: Kind) -> str:
        """A command from the device is on the same network as one from the tester."""
        if kind is Kind.COMMAND and self._bench.device.safe_commands:
            return "commands from the device need distinct payloads, which safe_commands rules out"
        return (self._samples.why_not("commands") if kind is Kind.COMMAND else "") or self._why_no_guarantee(
            kind
        )

    def _why_no_guarantee(self, kind: Kind) -> str:
        if kind is Kind.ACK or self._samples.codec.shape(kind).width("ack_request"):
            return ""
        return f"the layout has no ack_request field for the kind {kind}"

    def _why_not_able(self, capability: Capability) -> str:
        return "" if capability in self._abilities.capabilities else f"{_UNABLE} {capability}"

    def _why_not_by_hand(self, steps: list[Step]) -> str:
        requests = [step for step in steps if isinstance(step, Request)]
        overlapping = sum(map(self._packets_in, requests)) > 1 and any(
            step.ignore == ("all",) for step in requests
        )
        queued = any(isinstance(step, Queue) and len(step.queue) > 1 for step in steps) or (
            Console("hold") in steps and sum(map(self._packets_in, requests)) > 1
        )
        if (overlapping or queued) and not id_bits(self._samples.codec):
            return "the layout has no packet_id field, so only one packet can wait at a time"
        if self._abilities.driven_by != "operator":
            return ""
        if sum(map(self._packets_in, requests)) > MAX_PROMPTS:
            return f"it would prompt the operator more than {MAX_PROMPTS} times"
        return "needs several packets at once, which is too quick for an operator" if overlapping else ""


_NO_SUCH_PACKET = "this layout has no such packet"
_UNABLE = "this link cannot do"


def _can_be_mended(reason: str) -> bool:
    """It is no use asking for a setting where the link is in the way too."""
    return not reason.startswith(_UNABLE)


def _name(step: Step) -> str:
    match step:
        case Send(send=(kind,), vary=(varied,)) | Request(request=(kind,), vary=(varied,)) if (
            varied != "nothing"
        ):
            return f"varying the {varied} of the {kind}"
        case Send(send=(kind,), fault=(fault,)):
            return f"sending the {kind}" + (f" with the fault '{fault}'" if fault != "none" else "")
        case Request(request=(kind,), wrong_ack=(wrong,)):
            return f"asking for the {kind}" + (f" and answering with '{wrong}'" if wrong != "none" else "")
    return step.__struct_fields__[0]
