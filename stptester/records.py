"""The records of a trace file, one for each line."""

from collections.abc import Hashable
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from stptester.settings import DEFAULT_PROTOCOL, Bench, Driver

FORMAT = 1
#: The resolution of times that say nothing, such as times that are all equal.
NO_CLOCK_NS = 1 << 60
#: In a column of packet numbers, a state that belongs to none.
NO_PACKET = -1
#: The records that tell how the bench fared, and so bear on a verdict without being states.
BENCH_EVENTS = frozenset(
    {"stall", "delay", "disturbance", "omitted", "skip", "unplayable", "error", "stopped", "interrupted"}
    | {"design_error", "link_error", "warning", "remark"}
)

View = Literal["link", "console", "inside"]
Over = Literal["packets", "timeline"]
#: As the tester sees it: "out" goes to the device.
Direction = Literal["out", "in", "inside"]
#: Why the tester did something, where the bytes alone cannot tell.
#: Every protocol has "opening" and "closing", for the probes, and "stale".
Role = str
#: A time, a name and a value, such as the new level of a pair of pins.
Signal = tuple[int, str, int]

_PROTOCOL_IDS = {1: "RMAP", 2: "CCSDS"}


class Check(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    rule: str
    says: str
    formula: str
    over: Over = "packets"
    #: If given, why a false formula is no proof against the device: the verdict is then inconclusive.
    doubt: str = ""
    #: Whether the check is skipped, rather than inconclusive, if its trigger never occurs.
    optional: bool = False
    #: Whether every scenario makes this check. It is reported only where its trigger occurred.
    invariant: bool = False
    #: The other rules without which the check cannot hold. If one of them is waived, or broken in the
    #: same run, the check's failure does not count against its own rule.
    rests_on: tuple[str, ...] = ()
    #: For a check that a script made between two steps: it judges only what came before this time.
    until_ns: int = 0


class ScenarioHeader(Struct, frozen=True):
    id: str
    #: The rule under which anything unexpected is judged.
    rule: str = ""
    title: str = ""
    tester_does: str = ""
    device_shall: str = ""
    checks: tuple[Check, ...] = ()
    sha256: str = ""
    #: Whether the tester looked for a sign of life before and after the steps.
    probed: bool = False
    #: Whether a script drove the unit. The unit may then send messages that nobody asked for, and what the
    #: script writes is its own affair.
    scripted: bool = False
    #: As a scenario file has them, with those that were drawn in place of each `mix`. A script has none.
    steps: tuple[dict[str, Any], ...] = ()


class RunHeader(Struct, frozen=True):
    tool_version: str = ""
    began_utc: str = ""
    bench_sha256: str = ""
    required: tuple[str, ...] = ()
    #: The scenario's place in the run, from 1. Its tries share the number.
    number: int = 1
    attempt: int = 1
    #: How many scenarios the run was to have; 0 if it ran against the clock.
    planned: int = 0
    #: The last packet that the device answered before this scenario, in words; empty on a newly opened link.
    last_answered: str = ""
    #: The scenario in which the device hung, if it has not answered since.
    hung_in: str = ""
    tool_commit: str = ""


class Start(Struct, frozen=True, omit_defaults=True):
    """The first record. A trace that only lists states has nothing but `format`."""

    format: int
    scenario: ScenarioHeader | None = None
    bench: Bench | None = None
    run: RunHeader | None = None
    seed: int | None = None
    observable: tuple[View, ...] | None = None
    driven_by: Driver = "nothing"
    simulated: bool = False
    clock: str = ""
    #: The time of t = 0, in ISO 8601.
    utc: str = ""
    #: What the link takes for each byte, and for each packet beyond that.
    byte_ns: int = 0
    latency_ns: int = 0
    protocol: str = DEFAULT_PROTOCOL
    #: The HDL simulator's name, and its own time at t = 0.
    simulator: str = ""
    began_ns: int = 0
    #: The tick of a capture's clock; 0 if the times count as exact.
    resolution_ns: Annotated[int, Meta(ge=0, le=NO_CLOCK_NS)] = 0

    @property
    def is_capture(self) -> bool:
        """Whether the traffic was only recorded, by `import` or `listen`."""
        return self.scenario is not None and not (self.scenario.probed or self.scenario.scripted)

    @property
    def clock_error_ns(self) -> int:
        """By how much the time between two records may be wrong."""
        return max(self.resolution_ns - 1, 0)


class Identity(NamedTuple):
    """What a protocol makes of one captured packet."""

    #: Its protocol and its addresses, in words.
    protocol: str
    addresses: str
    #: Whether the observer gets it. If not, it is counted, kept in the trace, and left out of the verdict.
    judged: bool
    #: Whether it is a faultless packet of the bench's protocol, to or from the device.
    fits: bool = False
    #: Whether it answers another packet, and so must have come after it.
    answer: bool = False
    #: What a packet and its answer have in common. None if it has no part in such an exchange.
    exchange: Hashable = None
    #: Whether its size or CRC is wrong by a layout that the bench file gives, and so may have wrong.
    misfit: bool = False


def other_protocol(data: bytes, *, judged: bool) -> Identity:
    """Named by the logical address and the protocol id with which SpaceWire packets begin."""
    if len(data) < 2:
        return Identity("no protocol", "", judged)
    return Identity(_PROTOCOL_IDS.get(data[1], f"protocol 0x{data[1]:02x}"), f"? -> 0x{data[0]:02x}", judged)


class Measured(Struct, frozen=True, array_like=True):
    what: str
    ns: int
    low_ns: int
    high_ns: int


class Record(Struct, omit_defaults=True, gc=False):
    """Any record after the first.

    event        meaning
    state        a Kripke state; with `dir` it is also the traffic that the state was made from
    log          traffic that makes no state, such as a debug print; with `ns`, flow control
                 held the tester's bytes back for so long
    stall        the tester's host stood still for `ns`, ending at `t`
    delay        from here on, bytes may have taken `ns` on the link and `console_ns` on the console
    disturbance  the link lost or damaged something (`note`): with `ns`, in a capture, at `t` by a clock
                 with that tick; without, at any time
    omitted      part of the scenario was left out (`note`)
    remark       something else that a reader should know (`note`)
    skip         the scenario was skipped (`note`)
    unplayable   the scenario should have run, but could not (`note`)
    error        the bench failed (`note`)
    stopped      a simulated device stopped its simulator (`note`)
    design_error the simulator reported an error in the design, and went on (`note`)
    link_error   a simulated design broke a rule of the link: `fault` is parity, escape, credit or fct
    warning      the simulator, or its build, printed a warning (`note`)
    interrupted  the user stopped the run
    end          the observation is complete
    """

    event: str
    t: int
    packet: int | None = None
    atoms: tuple[str, ...] = ()
    dir: Direction | None = None
    #: A packet in hex, without path bytes.
    bytes: str | None = None
    eep: bool = False
    code: int | None = None
    line: str | None = None
    link: Literal["restart", "down", "up"] | None = None
    role: Role | None = None
    #: The labels of a step inside the simulated device, as it gave them; or a state in words.
    labels: tuple[str, ...] = ()
    #: The data that a scenario expects in answer to this packet, and the mask to compare it under, in hex.
    expected: tuple[str, ...] = ()
    note: str = ""
    measured: Measured | None = None
    ns: int = 0
    console_ns: int = 0
    #: The fault that the tester put into this packet, as a scenario names it.
    fault: str = ""
    #: What changed since the last such record, where a protocol looks at signals and not at packets.
    signals: tuple[Signal, ...] = ()

    @property
    def is_timed_disturbance(self) -> bool:
        """Such a one spoils only the exchanges that it touches. Any other spoils the whole trace."""
        return self.event == "disturbance" and self.ns > 0
