"""The link suite's part of the bench file."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct, field

from stptester import settings as core
from stptester.settings import Duration, Place, Timings
from stptester.spacewire.rules import RULES
from stptester.spacewire.wire.symbols import Controls

#: The parts of spw_link's host side.
Port = Literal["data", "ticks", "link-start", "auto-start", "disable"]
PORT_OF_ATOM: dict[str, Port] = {"compared": "data", "tick_compared": "ticks"}


class DeviceSettings(core.DeviceSettings, frozen=True):
    rules: ClassVar[Collection[str]] = RULES
    permissions: ClassVar[Mapping[str, str]] = {
        **core.DeviceSettings.permissions,
        "time-codes": "send time-codes",
        "packets": "send packets with arbitrary content",
    }

    allow: tuple[Literal["link-restart", "time-codes", "packets"], ...] = ()


class SpaceWireSettings(Struct, frozen=True, forbid_unknown_fields=True):
    issue: Literal["2019", "2008", 2019, 2008] = "2019"
    connected: tuple[Port, ...] = ()
    #: Whether the design holds LinkStart by itself, all the time.
    link_start: bool = False
    #: The fastest that it receives, in Mbit/s.
    max_rate: Annotated[float, Meta(ge=10, le=400)] = 10
    #: Behind an adapter: whether the device sends each packet back unchanged.
    echo: bool = False

    @property
    def usual_controls(self) -> Controls:
        is_automatic = "auto-start" in self.connected and "link-start" not in self.connected
        return Controls.READ | (Controls.AUTO_START if is_automatic else Controls.LINK_START)

    @property
    def starts_by_itself(self) -> bool:
        return self.link_start or "link-start" in self.connected

    def why_unconnected(self, *ports: Port) -> str:
        missing = " and ".join(f'"{port}"' for port in ports if port not in self.connected)
        return (
            missing
            and f"needs the codec's host interface: wire it to spw_link, and add {missing} to `connected`"
            " under [spacewire]"
        )


class Timing(Struct, frozen=True, forbid_unknown_fields=True):
    """The standard sets no deadline for any of these."""

    drop_within: Duration = Duration(3000)
    connect_within: Duration = Duration(200_000)
    host_within: Duration = Duration(20_000)
    #: Behind an adapter, for the link to run and for an echo.
    adapter_within: Duration = Duration(2_000_000_000)


class Bench(core.Bench, frozen=True):
    plays_edges: ClassVar[bool] = True

    device: DeviceSettings = field(default_factory=DeviceSettings)
    protocol: str = "spacewire"
    spacewire: SpaceWireSettings = field(default_factory=SpaceWireSettings)
    timing: Timing = field(default_factory=Timing)

    @property
    def is_at_the_pins(self) -> bool:
        return self.link.scheme in ("hdl", "sim")

    def timings(self, link_delay_ns: int = 0, console_delay_ns: int = 0) -> Timings:
        timing = self.timing
        by_name = {
            "drop_within": timing.drop_within + link_delay_ns,
            # Before Run every design sends at 10 Mbit/s.
            "early_drop_within": timing.drop_within,
            "connect_within": timing.connect_within if self.is_at_the_pins else timing.adapter_within,
            "host_within": timing.host_within + link_delay_ns,
        }
        return Timings(by_name, timing.adapter_within // 2)

    def disagreements(self) -> Iterator[tuple[Place, str]]:
        if not 1000 <= self.timing.drop_within <= 6000:
            yield (
                ("timing", "drop_within"),
                "is how soon the design must fall silent after an error, and must be 1us to 6us; any longer,"
                " and one of the link's own timers could be mistaken for that reaction",
            )

    def why_unjudged(self, rule: str, atoms: Collection[str]) -> str:
        spacewire = self.spacewire
        if "auto_start" in atoms and str(spacewire.issue) == "2008":
            return (
                "the 2008 issue of the standard only recommends AutoStart, and the bench file selects that"
                " issue"
            )
        if self.is_at_the_pins:
            return spacewire.why_unconnected(*(port for atom, port in PORT_OF_ATOM.items() if atom in atoms))
        if "compared" in atoms and not spacewire.echo:
            return "needs a device that sends each packet back, and echo = true under [spacewire]"
        return ""
