"""What every bench file says. Each protocol extends these tables, and each trace carries them."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field
from msgspec.structs import force_setattr

from stptester.errors import suggest
from stptester.text import NANOSECONDS_IN, SECOND, parse_duration, parse_hex

DEFAULT_PROTOCOL = "stp-iss"

Byte = Annotated[int, Meta(ge=0, le=255)]
Number = Annotated[int, Meta(ge=0, lt=1 << 32)]
#: What makes the device send.
Driver = Literal["console", "echo", "operator", "telemetry", "nothing"]
#: The keys and indices that lead to a value in a TOML file.
Place = tuple[str | int, ...]


class Duration(int):
    """Nanoseconds, which files spell with a unit."""


class Hex(bytes):
    """Bytes, which files spell in hex."""


class Application(NamedTuple):
    """How the tester reaches the application that runs on the device."""

    #: None leaves the choice to the bench: the console, if there is one.
    driven_by: Driver | None = None
    console: str | None = None
    console_baud: int = 0


class Timings(NamedTuple):
    #: The durations that formulas and steps may name.
    by_name: dict[str, int]
    #: A stall of the host that is shorter than this is not worth a mention.
    tolerance_ns: int
    #: After a stall this long, a scenario may not have run as written.
    spoiling_stall_ns: int | None = None

    @property
    def answer_within_ns(self) -> int:
        """The deadline of an answer on the link, which is the shortest."""
        return min(ns for name, ns in self.by_name.items() if name.endswith("_within"))


class Caveats(NamedTuple):
    """What every report must say of a bench's settings."""

    #: What no example confirms of the packet layout; empty if nothing.
    unconfirmed_layout: str = ""
    remarks: tuple[str, ...] = ()


Command = Annotated[tuple[str, ...], Meta(min_length=1)]


class SimulatorCommands(Struct, frozen=True, forbid_unknown_fields=True):
    """`[link.simulator]`: how an `hdl://` link starts its simulator."""

    run: Command
    build: tuple[Command, ...] = ()
    #: Further arguments of `run` that write a waveform to `{file}`.
    wave: tuple[str, ...] = ()
    name: str = ""
    folder: str = "."

    def __post_init__(self) -> None:
        if any(command[0].startswith("-") for command in self.build):
            raise ValueError(
                'build is a list of commands, each a list of its own: [["ghdl", "-a", "tb.vhd"]]'
            )


class HookSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[hooks]`: the user's own programs, each a list of arguments."""

    before_run: tuple[str, ...] = ()
    before_scenario: tuple[str, ...] = ()
    after_run: tuple[str, ...] = ()
    power_cycle: tuple[str, ...] = ()
    #: From the end of `power_cycle` to the device's first answer.
    boot_within: Duration = Duration(5 * SECOND)
    #: For each call.
    time_limit: Duration = Duration(60 * SECOND)

    def __post_init__(self) -> None:
        if not self.time_limit:
            raise ValueError("time_limit must be longer than 0")
        for name in ("before_run", "before_scenario", "after_run", "power_cycle"):
            if any("\0" in word for word in getattr(self, name)):
                raise ValueError(f"{name} holds a NUL character, which no program can be given")


class LinkSettings(Struct, frozen=True, forbid_unknown_fields=True):
    url: str = "sim://"
    path: tuple[Byte, ...] = ()
    strip: Byte = 0
    #: A cable with no router and no other node, so that no address can belong to anybody else.
    direct: bool = False
    simulator: SimulatorCommands | UnsetType = UNSET

    @property
    def scheme(self) -> str:
        return self.url.strip().lower().partition(":")[0]


class TesterSettings(Struct, frozen=True, forbid_unknown_fields=True):
    address: Number = 0x20
    operator: str = ""


class Waiver(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """It covers what fits each of the keys that it has."""

    rule: str = ""
    #: An id, an id prefix or a glob.
    scenario: str = ""
    faults: tuple[str, ...] = ()
    reason: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "rule", self.rule.strip().lower())
        force_setattr(self, "scenario", self.scenario.strip().lower().replace("\\", "/"))
        force_setattr(self, "faults", tuple(fault.strip().lower() for fault in self.faults))
        if not (self.rule or self.scenario or self.faults):
            raise ValueError("a waiver must name a rule, a scenario or faults")

    def __str__(self) -> str:
        faults = f"with {' or '.join(self.faults)}" if self.faults else ""
        return " ".join(
            filter(None, (self.rule or "every rule", faults, self.scenario and f"in {self.scenario}"))
        )

    @property
    def is_whole_rule(self) -> bool:
        return not (self.scenario or self.faults)


class DeviceSettings(Struct, frozen=True, forbid_unknown_fields=True):
    #: What `waive` and `allow` may name.
    rules: ClassVar[Collection[str]] = ()
    faults: ClassVar[Collection[str]] = ()
    #: Each with what it lets the tester do.
    permissions: ClassVar[Mapping[str, str]] = {"link-restart": "restart the link"}

    name: str = ""
    firmware: str = ""
    address: Number = 0x40
    waive: tuple[str | Waiver, ...] = ()
    allow: tuple[str, ...] = ()
    #: Whether the device may send packets of other protocols, which are then not judged.
    other_traffic: bool = True

    def __post_init__(self) -> None:
        tidy = (each.strip().lower() if isinstance(each, str) else each for each in self.waive)
        force_setattr(self, "waive", tuple(tidy))
        for waiver in self.waivers:
            if waiver.rule and waiver.rule not in self.rules:
                raise ValueError(
                    f"waive names the unknown rule '{waiver.rule}'{suggest(waiver.rule, self.rules)}"
                )
            for fault in waiver.faults:
                if fault not in self.faults:
                    raise ValueError(f"waive names the unknown fault '{fault}'{suggest(fault, self.faults)}")

    @property
    def waivers(self) -> tuple[Waiver, ...]:
        return tuple(Waiver(each) if isinstance(each, str) else each for each in self.waive)

    def waives(self, rule: str) -> bool:
        """Whether the whole rule is waived, so that none of its checks is made."""
        return any(each.rule == rule and each.is_whole_rule for each in self.waivers)


class Bench(Struct, frozen=True, forbid_unknown_fields=True):
    """The methods are what the core needs to know of a protocol's own tables."""

    #: Whether an `hdl://` link leaves all of SpaceWire to the tester, and only plays its edges.
    plays_edges: ClassVar[bool] = False

    link: LinkSettings = field(default_factory=LinkSettings)
    tester: TesterSettings = field(default_factory=TesterSettings)
    device: DeviceSettings = field(default_factory=DeviceSettings)
    protocol: str = DEFAULT_PROTOCOL
    #: The user's own ids, each with the rules, scenarios or globs that verify it.
    requirements: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: The user's own lines for the head of the report, such as a serial number.
    report: dict[str, str | int] = field(default_factory=dict)
    hooks: HookSettings | UnsetType = UNSET

    @classmethod
    def of(cls, bench: object) -> Self:
        """The bench as this protocol's own type, or the default one if there is none."""
        return bench if isinstance(bench, cls) else cls()

    @property
    def has_built_in_device(self) -> bool:
        return self.link.scheme == "sim"

    @property
    def simulator(self) -> SimulatorCommands | None:
        return self.link.simulator or None

    def with_simulator(self, commands: SimulatorCommands | None) -> Self:
        link = msgspec.structs.replace(self.link, simulator=commands or UNSET)
        return msgspec.structs.replace(self, link=link)

    def timings(self, link_delay_ns: int = 0, console_delay_ns: int = 0) -> Timings:
        """Allowing for the time that bytes take."""
        raise NotImplementedError

    def application(self) -> Application:
        return Application()

    def caveats(self) -> Caveats:
        return Caveats()

    def disagreements(self) -> Iterator[tuple[Place, str]]:
        """Where the tables contradict each other, and how."""
        if self.tester.address == self.device.address:
            yield (
                ("device", "address"),
                "the tester has the same address; give the tester another with `address` under [tester]",
            )

    def why_unjudged(self, rule: str, atoms: Collection[str]) -> str:
        """Why these settings leave a check with this rule and these atoms unjudged; else empty."""
        return ""

    def on_link_of(self, recorded: "Bench") -> Self:
        """These settings for a recording, whose link and console are facts."""
        return msgspec.structs.replace(self, link=recorded.link)


def decode_custom(wanted: type, value: Any) -> Any:
    """msgspec's `dec_hook` for durations and hex."""
    if wanted is Duration:
        return Duration(parse_duration(str(value)))
    if wanted is Hex:
        if not isinstance(value, str):
            raise ValueError('write hex in quotes, as in "beef"')
        return Hex(parse_hex(value))
    raise NotImplementedError(wanted)


def encode_custom(value: Any) -> str:
    """msgspec's `enc_hook` for durations and hex."""
    if isinstance(value, Duration):
        unit = next(unit for unit in ("ms", "us", "ns") if value % NANOSECONDS_IN[unit] == 0)
        return f"{value // NANOSECONDS_IN[unit]}{unit}"
    if isinstance(value, Hex):
        return value.hex()
    raise NotImplementedError(type(value))
