"""What a bench file says. A trace carries the same record, so that it can be judged alone."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from stptester.errors import suggest
from stptester.stpiss.rules import RULES
from stptester.stpiss.timing import Duration, Timing
from stptester.stpiss.wire.layout import Layout
from stptester.text import NANOSECONDS_IN, parse_duration, parse_hex

MAX_BUFFER_PACKETS = 4096

Byte = Annotated[int, Meta(ge=0, le=255)]
Number = Annotated[int, Meta(ge=0, lt=1 << 32)]
Permission = Literal["commands", "codes", "foreign", "link-restart"]
Driver = Literal["console", "echo", "operator", "nothing"]


class Hex(bytes):
    """Bytes, which files spell in hex."""


class LinkSettings(Struct, frozen=True, forbid_unknown_fields=True):
    url: str = "sim://"
    path: tuple[Byte, ...] = ()
    strip: Byte = 0


class TesterSettings(Struct, frozen=True, forbid_unknown_fields=True):
    address: Number = 0x20
    operator: str = ""


class DeviceSettings(Struct, frozen=True, forbid_unknown_fields=True):
    name: str = ""
    firmware: str = ""
    address: Number = 0x40
    application: Number = 1
    console: str | None = None
    console_baud: Annotated[int, Meta(ge=50)] = 115200
    driven_by: Driver | None = None
    buffer_packets: Annotated[int, Meta(ge=1, le=MAX_BUFFER_PACKETS)] = 8
    background_applications: tuple[Number, ...] = ()
    waive: tuple[str, ...] = ()
    allow: tuple[Permission, ...] = ()
    safe_commands: tuple[Hex, ...] = ()
    message_prefix: Hex = Hex()
    foreign_address: Number = 0xFD
    foreign_protocol: Number = 0xF0

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "waive", tuple(rule.strip().lower() for rule in self.waive))
        for rule in self.waive:
            if rule not in RULES:
                raise ValueError(f"waive names the unknown rule '{rule}'{suggest(rule, RULES)}")
        if self.application in self.background_applications:
            raise ValueError(f"background_applications holds {self.application}, the application under test")
        if self.foreign_address == self.address:
            raise ValueError("foreign_address is the device's own address")


class Bench(Struct, frozen=True, forbid_unknown_fields=True):
    link: LinkSettings = field(default_factory=LinkSettings)
    tester: TesterSettings = field(default_factory=TesterSettings)
    device: DeviceSettings = field(default_factory=DeviceSettings)
    timing: Timing = field(default_factory=Timing)
    layout: Layout = field(default_factory=Layout)

    @property
    def simulated(self) -> bool:
        return self.link.url.strip().lower().startswith("sim:")


def decode_custom(wanted: type, value: Any) -> Any:
    """msgspec's `dec_hook` for durations and hex."""
    if wanted is Duration:
        return Duration(parse_duration(str(value)))
    if wanted is Hex:
        if not isinstance(value, str):
            raise ValueError('hex goes in quotes: "beef"')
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
