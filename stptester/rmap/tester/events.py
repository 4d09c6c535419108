"""The events that `mix` and `explore` draw from, and what the reference target can make of a command."""

from collections.abc import Sequence
from functools import partial

from stptester.bench.steps import StepTable
from stptester.explorer.choices import Choices
from stptester.explorer.repertoire import Event, NodeState, Repertoire
from stptester.rmap.settings import Bench
from stptester.rmap.tester.commands import Commands, scratch_of
from stptester.rmap.wire.faults import EXCESSES
from stptester.station.station import LinkTraits

_WRITES = ("write", "verified-write")
_WITH_DATA = (*_WRITES, "rmw")
_OPERATIONS = ("read", *_WITH_DATA)
_FAULTS = {
    "broken header": ("header-cut", "header-cut-eep", "header-bit", "header-bit", "header-eep"),
    "no command": ("protocol", "extended-protocol", "reserved-type", "reply-type"),
    "refused command": (
        "key",
        "logical-address",
        "forbidden",
        "failing",
        "invalid-code",
        "rmw-length",
        *EXCESSES,
    ),
    "broken data": (
        "data-crc",
        "data-crc",
        "header-only",
        "data-cut",
        "data-cut-eep",
        "final-eep",
        "surplus",
    ),
}
_FORMS = range(32)
_LONG = [(1 << power) + step for power in range(5, 12) for step in (-1, 0, 1)]
_REPLY_ADDRESSES = (
    "00",
    "05",
    "0102",
    "030001",
    "01020304",
    "0001020304",
    "0102030405060708",
    "1f" * 9,
    "07" * 12,
)
_IDS = (0, 1, 0xFF, 0x100, 0x7FFF, 0x8000, 0xFFFF)
_IDLE_TIMES = ("10*reply_within", "3s")
_SIMULATED_IDLE_TIMES = ("12s", "70s", "4400s")
#: A `command` reads back all of scratch that lies before its place.
_NEAR_BYTES = 64

#: The atom of each decision, the operations that it applies to, and the event that leads there.
_DECISIONS = {
    "carried out": ("correct", _OPERATIONS, ""),
    "carried out behind another": ("correct behind", _OPERATIONS, "back to back"),
    "carried out after a fault": ("correct recovering", _OPERATIONS, "broken data"),
    "refused for its key": ("wrong_key", _OPERATIONS, "refused command"),
    "refused for its logical address": ("wrong_address", _OPERATIONS, "refused command"),
    "not authorised": ("forbidden", _OPERATIONS, "refused command"),
    "failed in memory": ("failing", _OPERATIONS, "refused command"),
    "with a wrong data CRC": ("data_crc", _WITH_DATA, "broken data"),
    "with an early EOP": ("early_eop", _WITH_DATA, "broken data"),
    "with too much data": ("too_much", _WITH_DATA, "broken data"),
    "ended by EEP": ("eep", _WITH_DATA, "broken data"),
    "with several errors": ("several", _OPERATIONS, "several faults"),
}


class Events:
    def __init__(self, bench: Bench, traits: LinkTraits) -> None:
        self._bench, self._traits = bench, traits
        self._commands = Commands(bench, scratch_of(bench))
        self._boundaries = self._commands.boundaries()
        self._word = bench.rmap.alignment

    def repertoire(self) -> Repertoire:
        events = {name: Event(partial(self._good, (name,)), 2) for name in _OPERATIONS}
        events |= {name: Event(partial(self._faulty, name)) for name in _FAULTS}
        events |= {
            "write with no reply": Event(self._silent, 0.5),
            "several faults": Event(self._several, 0.5, only_if_long=True),
            "same place again": Event(self._same_place, only_if_long=True),
            "same id again": Event(self._same_id, 0.3, only_if_long=True),
            "link restart": Event(lambda _: [{"restart": "link"}], 0.3, only_if_long=True),
            "idle": Event(self._idle, 0.3, only_if_long=True),
        }
        if (self._bench.rmap.depth or 1) > 1:
            events["back to back"] = Event(self._back_to_back, only_if_long=True)
        states = {
            f"{name} {decision}": NodeState(
                frozenset([name.replace("-", "_"), *atoms.split()]), event or name
            )
            for decision, (atoms, operations, event) in _DECISIONS.items()
            for name in operations
            if name in self._bench.rmap.commands
        }
        checked = {
            name: each._replace(draw=partial(_checked_if_short, each)) for name, each in events.items()
        }
        return Repertoire(checked, states)

    def _bare(self, choices: Choices, operations: Sequence[str] = _OPERATIONS) -> StepTable:
        name, word = choices.pick(f"one of {operations}", operations), self._word
        step: StepTable = {"bare": name}
        if name == "rmw":
            step |= {"length": choices.pick("rmw length", (1, 2, 3, 4, 4))}
        else:
            step |= {"length": word * choices.pick("words", range(13))}
            step |= choices.maybe("length", [size - size % word for size in _LONG], 0.25)
            step |= choices.maybe("increment", [False], 0.25)
        # Each takes reply_within, which a short mix cannot spare often.
        if name in _WRITES and choices.is_long:
            step |= choices.maybe("reply", [False], 0.2)
        if name != "read":
            step |= choices.maybe("data", ("zeros", "ones", "header", "zero-crc"), 0.25)
        step |= choices.maybe("reply_address", _REPLY_ADDRESSES)
        step |= choices.maybe("initiator", (0x20, 0x21, 0x80, 0xFD, 0xFE, self._bench.device.address), 0.3)
        return step | {"offset": self._offset(choices, step["length"])}

    def _offset(self, choices: Choices, size: int) -> int:
        """Across a boundary, at either end of scratch, or at one of a few places that commands share."""
        word, last = self._word, self._commands.area.bytes - size
        if self._boundaries and choices.chance("across?"):
            at = choices.pick("boundary", self._boundaries) - choices.random.randint(0, size)
        elif choices.chance("end?", 0.1):
            at = choices.pick("end", (0, self._commands.area.bytes))
        else:
            at = choices.pick("place", range(0, min(self._commands.area.bytes + 1, 600), 7))
        return max(min(at, last), 0) // word * word

    def _burst(self, choices: Choices) -> StepTable:
        """Each write has a place of its own, so that a lost one shows."""
        return (count := choices.count()) and count | {"stride": 8}

    def _good(self, operations: Sequence[str], choices: Choices) -> list[StepTable]:
        step = self._bare(choices, operations)
        return [
            step | (self._burst(choices) or choices.maybe("transaction", _IDS, 0.1)),
            *self._look(choices, step),
        ]

    def _silent(self, choices: Choices) -> list[StepTable]:
        return [self._bare(choices, _WRITES) | {"reply": False} | self._burst(choices)]

    def _look(self, choices: Choices, step: StepTable) -> list[StepTable]:
        """A read of the same place, before a later write hides what this step did there."""
        if step["bare"] == "read" or not choices.chance("look?", 0.7):
            return []
        return [{"bare": "read", "length": max(step["length"], self._word), "offset": step["offset"]}]

    def _faulty(self, group: str, choices: Choices) -> list[StepTable]:
        step = self._spoilt(choices, choices.pick(group, _FAULTS[group]))
        burst = choices.count()
        together = {"together": True} if burst and choices.chance("together?") else {}
        return [step | burst | together, *self._look(choices, step)]

    def _spoilt(self, choices: Choices, fault: str) -> StepTable:
        step = self._bare(
            choices, {"invalid-code": ("read",), "rmw-length": ("rmw",)}.get(fault, _OPERATIONS)
        )
        if fault in ("forbidden", "failing"):
            step["length"] = self._word
        return step | {"fault": fault, "form": choices.pick("form", _FORMS)}

    def _several(self, choices: Choices) -> list[StepTable]:
        step = self._spoilt(choices, choices.pick("refused command", _FAULTS["refused command"]))
        second = choices.pick("second fault", ("key", *_FAULTS["broken data"], *_FAULTS["broken header"]))
        return [step | {"fault": f"{step['fault']}+{second}"}]

    def _same_place(self, choices: Choices) -> list[StepTable]:
        first = self._bare(choices)
        return [first, self._bare(choices) | {"offset": first["offset"]}]

    def _same_id(self, choices: Choices) -> list[StepTable]:
        """Each wants its reply, so that the id is free again before the next one takes it."""
        same = {"transaction": choices.pick("transaction", _IDS)}
        steps = [self._bare(choices), self._bare(choices)]
        return [{key: each for key, each in step.items() if key != "reply"} | same for step in steps]

    def _back_to_back(self, choices: Choices) -> list[StepTable]:
        faults = (*_FAULTS["refused command"], *_FAULTS["broken data"], *_FAULTS["broken header"])
        steps = [
            self._spoilt(choices, choices.pick("queued fault", faults))
            if choices.chance("faults?")
            else self._bare(choices)
            for _ in range(choices.pick("queue", range(2, min(self._bench.rmap.depth or 1, 16) + 1)))
        ]
        return [step | {"together": True} for step in steps]

    def _idle(self, choices: Choices) -> list[StepTable]:
        if self._traits.fresh_each_scenario:
            return [{"wait": _IDLE_TIMES[0]}]  # An HDL simulator may take hours over a second.
        return [
            {
                "wait": choices.pick(
                    "idle", _IDLE_TIMES + _SIMULATED_IDLE_TIMES * self._bench.has_built_in_device
                )
            }
        ]


def _checked_if_short(event: Event, choices: Choices) -> list[StepTable]:
    """The suite has a short mix. With a read-back after each command, its failures name the right rule."""
    steps = event.draw(choices)
    if choices.is_long:
        return steps
    keys = {
        key: value for key, value in steps[0].items() if key not in ("bare", "count", "stride", "together")
    }
    return [{"command": steps[0]["bare"], **keys, "offset": keys["offset"] % _NEAR_BYTES}]
