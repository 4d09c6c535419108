"""The events that `mix` and `explore` draw from, and the states of the reference node that they lead to."""

from collections.abc import Sequence
from functools import partial

from stptester.bench.steps import MAX_COUNT, StepTable
from stptester.explorer.choices import Choices
from stptester.explorer.repertoire import Event, NodeState, Repertoire
from stptester.station.station import LinkTraits
from stptester.stpiss.node.semantics import id_bits
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.faults import FAULTS, WRONG_FIELDS
from stptester.stpiss.wire.packet import Kind

_KINDS = {"command": "cc", "urgent": "um", "general": "gm"}
_FOREIGN = [
    name for name in FAULTS if name.startswith(("destination", "protocol", "kind", "runt", "one-byte"))
]
_FAULTY = [name for name in FAULTS if name not in _FOREIGN]
_LONGER_SIZES = (
    *(4, "odd", "nearly-largest", "largest", "largest", "largest", "whole-64", "whole-256", "whole-1024"),
    *((1 << power) + step for power in range(4, 11) for step in (-1, 0, 1)),
)
_SIZES = ("smallest", "smallest", "smallest", 2, 3, *_LONGER_SIZES)
_PATTERNS = ("zeros", "ones", "headers")
#: Of the resend period: how far from a deadline the next step comes.
_NEAR = (0, 0.002, 0.006, 0.012, 0.025, 0.05, 0.12)
_IDLE_TIMES = ("2*lifetime_general", "3s")
_SIMULATED_IDLE_TIMES = ("12s", "70s", "4400s")
#: The built-in device takes any application, and none of them can do harm.
_SIMULATED_APPLICATIONS = (0, 2, 22, 255)

#: Of a packet of each kind: its atoms, and the event that leads there.
_STATES = {
    "queued behind a hold": ("wait held", "hold"),
    "waiting for its ack": ("requested err_rcv", "packet left waiting"),
    "resent": ("requested resent", "packet lost"),
    "freed by its ack": ("status_acked", "guaranteed request"),
    "freed once sent": ("status_sent", "plain request"),
    "expired": ("status_expired", "expiry"),
    "flushed": ("flushed", "flush"),
    "refused by a full buffer": ("refused", "full buffer"),
    "kept after a wrong ack": ("wrong_ack", "wrong ack"),
    "received and acknowledged": ("tester rcv ack", "guaranteed packet"),
    "received, with its ack held": ("snd held qos_g", "hold"),
    "received again": ("repeated", "repeated packet"),
    "received faulty": ("snd faulty", "faulty packet"),
    "received faulty during a hold": ("snd faulty held", "hold"),
}


class Events:
    def __init__(self, bench: Bench, traits: LinkTraits) -> None:
        self._bench, self._traits = bench, traits
        self._ids = 1 << id_bits(codec_for(bench.layout))
        # The echo of a pattern, or of a very short payload, could be taken for a packet that was asked for.
        self._sizes = _LONGER_SIZES if traits.driven_by == "echo" else _SIZES
        self._patterns = () if traits.driven_by == "echo" else _PATTERNS

    def repertoire(self) -> Repertoire:
        device, driven_by = self._bench.device, self._traits.driven_by
        events = self._to_device()
        # A person, or the device's own telemetry, would keep each request waiting.
        if driven_by not in ("operator", "telemetry"):
            events |= self._from_device()
        # Packets that never expire would fill the buffers, and those with no id cannot be told apart.
        if driven_by not in ("operator", "telemetry") and self._ids > 1 and not device.waives("lifetime"):
            events |= self._while_waiting()
        events |= {name: event for name, event in self._upheavals().items() if not device.waives(name)}
        if self._ids == 1:
            del events["hold"], events["release"]
        states = {
            f"{kind} {state}": NodeState(frozenset([atom, *atoms.split()]), event)
            for state, (atoms, event) in _STATES.items()
            for kind, atom in _KINDS.items()
        }
        reset = [{"console": "reset"}] if driven_by == "console" and not device.waives("reset") else []
        return Repertoire(events, states, [{"acknowledge": "all"}], reset)

    def _to_device(self) -> dict[str, Event]:
        send = self._send
        return {
            "guaranteed packet": Event(lambda c: [send(c, True)], 2),
            "plain packet": Event(lambda c: [send(c, False)], 3),
            "faulty packet": Event(partial(self._spoilt, "fault", _FAULTY), 3),
            "foreign packet": Event(partial(self._spoilt, "foreign", _FOREIGN)),
            "repeated packet": Event(lambda c: [send(c, True) | {"repeat": 1}], 0.5),
            "back to back": Event(lambda c: [send(c) | {"together": True}, send(c) | {"together": True}]),
            "stray ack": Event(lambda c: [{"send": "ack", **c.maybe("fault", list(FAULTS)), **c.count()}]),
            "flood": Event(lambda c: [{"burst": c.pick("flood", ("urgent", "general"))}], 0.03),
        }

    def _from_device(self) -> dict[str, Event]:
        ask = self._request
        return {
            "guaranteed request": Event(lambda c: [_counted(ask(c), c)], 2),
            "plain request": Event(lambda c: [_counted(ask(c) | {"guaranteed": False}, c)], 4),
            "packet lost": Event(
                lambda c: [_counted(ask(c) | {"ignore": c.pick("lost", (1, 1, 2))}, c, 300)], 0.5
            ),
            "wrong ack": Event(
                lambda c: [
                    _counted(ask(c) | {"wrong_ack": c.pick("wrong", [*WRONG_FIELDS, *FAULTS])}, c, 300)
                ],
                0.5,
            ),
        }

    def _while_waiting(self) -> dict[str, Event]:
        return {
            "packet left waiting": Event(lambda c: [self._leave(c)]),
            "full buffer": Event(self._fill, 0.2),
            "late ack": Event(lambda c: [{"acknowledge": c.pick("which", ("all", "newest", "oldest"))}]),
            "resend": Event(partial(self._near, "resend")),
            "expiry": Event(partial(self._near, "expiry"), 0.5),
            "lookalike": Event(self._lookalike),
        }

    def _upheavals(self) -> dict[str, Event]:
        by_console = {
            "hold": Event(lambda _: [{"console": "hold"}], 1.5, ended_by="release"),
            "release": Event(lambda _: [{"console": "release"}], 0.2),
            "flush": Event(lambda _: [{"console": "flush"}], 0.7),
            "reset": Event(lambda _: [{"console": "reset"}], 2, only_if_long=True, clears=True),
            "codes": Event(self._codes),
            "timer set": Event(self._set, 0.2, only_if_long=True),
        }
        return {name: event._replace(is_optional=True) for name, event in by_console.items()} | {
            "link restart": Event(lambda _: [{"restart": "link"}], 0.15, only_if_long=True),
            "idle": Event(self._idle, 0.3, only_if_long=True),
        }

    def _send(self, choices: Choices, guaranteed: bool | None = None) -> StepTable:
        kind = choices.pick("kind to", list(_KINDS))
        step: StepTable = {"send": kind}
        if not (choices.pick("guaranteed", (True, False)) if guaranteed is None else guaranteed):
            step["guaranteed"] = False
        if kind != "command":
            step |= choices.maybe("size", self._sizes, 0.6)
        step |= choices.maybe("payload", (*self._patterns, "zero-crc", "zero-crc"), 0.25)
        others = self._bench.device.other_applications
        step |= choices.maybe(
            "application", others or _SIMULATED_APPLICATIONS * self._bench.has_built_in_device
        )
        if "count" in (step := _counted(step, choices)):
            return step
        return step | choices.maybe("vary", ("address", "form"), 0.1) | self._edge_id(choices)

    def _edge_id(self, choices: Choices) -> StepTable:
        return choices.maybe("id", (0, 1, self._ids // 2, self._ids - 1), 0.1) if self._ids > 1 else {}

    def _spoilt(self, name: str, faults: Sequence[str], choices: Choices) -> list[StepTable]:
        step = self._send(choices) | {"fault": choices.pick(name, faults)}
        return [step | choices.maybe("then", ("correct", "retransmission"), 0.2)]

    def _request(self, choices: Choices) -> StepTable:
        kind = choices.pick("kind from", list(_KINDS))
        size = choices.maybe("size", self._sizes, 0.6) if kind != "command" else {}
        return {"request": kind, **size, **choices.maybe("payload", _PATTERNS)}

    def _leave(self, choices: Choices) -> StepTable:
        return self._request(choices) | {"ignore": "all"}

    def _fill(self, choices: Choices) -> list[StepTable]:
        step = self._leave(choices)
        room = self._bench.device.room.of(Kind(step["request"]))
        return [step | {"count": min(room + choices.pick("spare", (-1, 0, 1, 1)), max(choices.left, 1)) or 1}]

    def _near(self, deadline: str, choices: Choices) -> list[StepTable]:
        """The next event comes just before the deadline, or just after it."""
        step: StepTable = {"near": deadline}
        if offset_ns := int(choices.pick("near", _NEAR) * self._bench.timing.resend):
            step[choices.pick("side", ("before", "after"))] = f"{-(-offset_ns // 1000)}us"
        acks: list[StepTable] = [{"acknowledge": "newest"}, {"send": "ack", "id": "waiting"}]
        return [
            self._leave(choices),
            step,
            *([choices.pick("ack", acks)] if choices.chance("ack?", 0.5) else []),
        ]

    def _lookalike(self, choices: Choices) -> list[StepTable]:
        """A packet that has something of one that waits, and must not free it."""
        payloads = ("waiting-ack", "waiting-id") if self._patterns else ("waiting-ack",)
        likeness = choices.pick("like", [{"id": "waiting"}, *({"payload": each} for each in payloads)])
        kind = choices.pick("kind to", list(_KINDS))
        plain = {} if choices.pick("guaranteed", (True, False)) else {"guaranteed": False}
        return [
            self._leave(choices),
            {"send": kind, **plain, **likeness, **choices.maybe("fault", list(FAULTS))},
        ]

    def _codes(self, choices: Choices) -> list[StepTable]:
        kind, to = choices.pick("code", ("time", "interrupt")), choices.pick("to", ("device", "tester"))
        return [{"codes": kind, "to": to, "first": choices.pick("first", (1, 1, 2, 5))}]

    def _idle(self, choices: Choices) -> list[StepTable]:
        if self._traits.fresh_each_scenario:
            return [{"wait": _IDLE_TIMES[0]}]  # An HDL simulator may take hours over a second.
        is_free = self._bench.has_built_in_device and not self._bench.device.sends_unasked
        return [{"wait": choices.pick("idle", _IDLE_TIMES + _SIMULATED_IDLE_TIMES * is_free)}]

    def _set(self, choices: Choices) -> list[StepTable]:
        timer = choices.pick("timer", ("resend", "lifetime_command", "lifetime_urgent", "lifetime_general"))
        return [{"set": timer, "to": choices.pick(timer, (timer, f"2*{timer}"))}]


def _counted(step: StepTable, choices: Choices, most: int = MAX_COUNT) -> StepTable:
    """The packets of a burst need payloads that tell them apart."""
    if count := choices.count(most):
        return {key: each for key, each in step.items() if key != "payload" and each != "smallest"} | count
    return step
