"""STP-ISS's part of the bench file."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, ClassVar, Literal, Self

from msgspec import Meta, field
from msgspec.structs import force_setattr, replace

from stptester import settings
from stptester.errors import suggest
from stptester.settings import Application, Caveats, Driver, Hex, Number, Place, Timings
from stptester.stpiss.node.profile import USUAL_PRIORITY, BufferSizes, PriorityName, Profile, Room
from stptester.stpiss.rules import RULES
from stptester.stpiss.timing import Timing
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.diagnosis import check_examples
from stptester.stpiss.wire.faults import FAULTS, WRONG_FIELDS
from stptester.stpiss.wire.filler import filler_list, filler_names, filler_warnings
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.notation import tidy_name
from stptester.stpiss.wire.packet import Kind

_USUAL_PAYLOAD_BYTES = 8

Permission = Literal["commands", "codes", "foreign", "link-restart", "withhold-acks"]


class DeviceSettings(settings.DeviceSettings, frozen=True):
    rules: ClassVar[Collection[str]] = RULES
    faults: ClassVar[Collection[str]] = {*FAULTS, *WRONG_FIELDS}
    permissions: ClassVar[Mapping[str, str]] = {
        **settings.DeviceSettings.permissions,
        "commands": "send command packets, and ask the device to send them",
        "codes": "send time-codes and interrupt codes",
        "foreign": "send packets with another address, protocol id or kind, or with half a header",
        "withhold-acks": "hold back its acks for the device's telemetry, which may then be lost",
    }

    application: Number = 1
    other_applications: tuple[Number, ...] = ()
    console: str | None = None
    console_baud: Annotated[int, Meta(ge=50)] = 115200
    driven_by: Driver | None = None
    buffer_packets: Room | BufferSizes = 8
    priority: tuple[PriorityName, ...] = USUAL_PRIORITY
    max_sendings: Annotated[int, Meta(ge=1)] | None = None
    resend_may_change: tuple[str, ...] = ()
    background_applications: tuple[Number, ...] = ()
    allow: tuple[Permission, ...] = ()
    safe_commands: tuple[Hex, ...] = ()
    message_prefix: Hex = Hex()
    #: None if the bench file does not say.
    other_addresses: tuple[Number, ...] | None = None
    foreign_address: Number = 0xFD
    foreign_protocol: Number = 0xF0
    #: Whether no two of the device's own packets have the same payload, so that the same bytes are a resend.
    distinct_payloads: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for tested in (self.application, *self.other_applications):
            if tested in self.background_applications:
                which = "the" if tested == self.application else "an"
                raise ValueError(
                    f"background_applications lists {tested}, which is {which} application under test;"
                    " remove it from one of the two settings"
                )
        if self.foreign_address in (self.address, *(self.other_addresses or ())):
            raise ValueError(
                "foreign_address is the device's own address; choose an address that no node has"
            )
        for name in USUAL_PRIORITY:
            if name not in self.priority:
                raise ValueError(f"priority is missing '{name}'")
            if self.priority.count(name) > 1:
                raise ValueError(f"priority has '{name}' more than once")
        force_setattr(self, "resend_may_change", tuple(map(tidy_name, self.resend_may_change)))

    @property
    def room(self) -> BufferSizes:
        stated = self.buffer_packets
        return BufferSizes.each(stated) if isinstance(stated, int) else stated

    @property
    def profile(self) -> Profile:
        return Profile(self.room, self.priority, self.max_sendings, self.resend_may_change)

    @property
    def sends_unasked(self) -> bool:
        return bool(self.background_applications) or self.driven_by == "telemetry"


class Bench(settings.Bench, frozen=True):
    device: DeviceSettings = field(default_factory=DeviceSettings)
    timing: Timing = field(default_factory=Timing)
    layout: Layout = field(default_factory=Layout)

    def timings(self, link_delay_ns: int = 0, console_delay_ns: int = 0) -> Timings:
        """After a stall of half a lifetime, packets may have expired unseen."""
        timing = self.timing
        shortest_ns = min(timing.lifetime_command, timing.lifetime_urgent, timing.lifetime_general)
        return Timings(timing.by_name(link_delay_ns, console_delay_ns), timing.tolerance, shortest_ns // 2)

    def application(self) -> Application:
        return Application(self.device.driven_by, self.device.console, self.device.console_baud)

    def why_unjudged(self, rule: str, atoms: Collection[str]) -> str:
        if self.device.driven_by in ("echo", "operator", "telemetry") and any(
            atom.startswith("status_") for atom in atoms
        ):
            return 'needs driven_by = "console", because only the console reports a packet\'s status'
        if self.device.max_sendings == 1 and "resent" in atoms and "qos_ng" not in atoms:
            return "needs a device that resends packets, but the bench file says max_sendings = 1"
        return self._why_not_by_telemetry(rule, set(atoms)) if self.device.driven_by == "telemetry" else ""

    def _why_not_by_telemetry(self, rule: str, atoms: set[str]) -> str:
        if rule in ("send-once", "stop", "lifetime") and not self.device.distinct_payloads:
            return (
                "needs distinct_payloads = true under [device], because a repeated payload looks like a"
                " resend"
            )
        if "wait" in atoms and "overdue" not in atoms:
            return (
                "the tester cannot see when the application asks for a telemetry packet; this needs the"
                " console"
            )
        if rule == "lifetime" and "last_chance" in atoms:
            return (
                "the tester cannot see when a telemetry packet's lifetime starts, so it checks only that"
                " the packet is not sent too late"
            )
        return ""

    def usual_size(self, kind: Kind) -> int:
        """Of the payload that the tester sends unless a step says otherwise."""
        sizes, is_message = codec_for(self.layout).shape(kind).sizes, kind in (Kind.URGENT, Kind.GENERAL)
        wanted = (len(self.device.message_prefix) if is_message else 0) + _USUAL_PAYLOAD_BYTES
        return sizes[min(bisect_left(sizes, wanted), len(sizes) - 1)]

    def caveats(self) -> Caveats:
        """The default's filler goes without saying: the whole layout is then marked as provisional."""
        shapes = zip(self.layout.shapes.values(), Layout().shapes.values(), strict=True)
        if not self.layout.examples and all(own.fields == default.fields for own, default in shapes):
            return Caveats(self.layout.what_is_unconfirmed)
        remarks = filler_list(self.layout), *filler_warnings(self.layout)
        return Caveats(self.layout.what_is_unconfirmed, tuple(filter(None, remarks)))

    def on_link_of(self, recorded: settings.Bench) -> Self:
        device = replace(self.device, console=Bench.of(recorded).device.console)
        return replace(super().on_link_of(recorded), device=device)

    def disagreements(self) -> Iterator[tuple[Place, str]]:
        codec, device = codec_for(self.layout), self.device
        try:
            check_examples(codec)
        except ValueError as error:
            yield ("layout", "examples"), str(error)
        yield from _too_wide(self)
        for key, cause in self.timing.contradictions():
            yield ("timing", key), cause
        yield from super().disagreements()
        if device.foreign_protocol == self.layout.protocol_id:
            yield ("device", "foreign_protocol"), "this is the layout's own protocol_id; choose another"
        filler = filler_names(self.layout) if device.resend_may_change else []
        for name in device.resend_may_change:
            if name not in filler:
                cause = (
                    f"{name!r} is not a spare field of the layout; only spare fields may change in a"
                    f" resend{suggest(name, filler)}"
                )
                yield ("device", "resend_may_change"), cause
        command, message = codec.shape(Kind.COMMAND), codec.shape(Kind.GENERAL)
        for payload in device.safe_commands:
            if len(payload) not in command.sizes:
                sizes = command.sizes_in_words()
                yield ("device", "safe_commands"), f"'{payload.hex()}' is not a command payload of {sizes}"
        if len(device.message_prefix) > message.largest:
            yield ("device", "message_prefix"), f"longer than the largest payload, {message.largest} bytes"


def _too_wide(bench: Bench) -> Iterator[tuple[Place, str]]:
    values = (
        (("tester", "address"), bench.tester.address, ("source", "destination")),
        (("device", "address"), bench.device.address, ("source", "destination")),
        (("device", "application"), bench.device.application, ("application",)),
        *(
            (("device", "other_applications"), each, ("application",))
            for each in bench.device.other_applications
        ),
    )
    for place, value, fields in values:
        for kind in Kind:
            for name in fields:
                width = codec_for(bench.layout).shape(kind).width(name)
                if width and value >> width:
                    yield place, f"{value} does not fit the {width} bits of the layout's {name} field"
