"""Why a bench cannot do a step, or does not allow it."""

from collections.abc import Iterator
from random import Random

from spwlink import Capability
from stptester.bench.steps import Restart
from stptester.errors import suggest
from stptester.station.permissions import LinkLacks
from stptester.station.station import LinkTraits
from stptester.stpiss.node.semantics import id_bits
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.steps import (
    SEQUELS,
    Burst,
    Codes,
    Console,
    Queue,
    Request,
    Send,
    Set,
    Size,
    Step,
)
from stptester.stpiss.tester.stimuli import Stimuli, Wire
from stptester.stpiss.wire.packet import Kind, Packet


class Misfit(str):
    """A reason that lies in the layout."""


_NEEDS_CONSOLE = (
    "needs the device's test console (a serial port on which its firmware takes orders and reports packets);"
    ' name it under [device], such as console = "/dev/ttyUSB1", with driven_by = "console"'
)
_NEEDS_A_DRIVER = (
    "needs a way to make the device send; under [device], name the serial port of its test console, or set"
    ' driven_by to "telemetry" (it sends by itself), "echo" (it returns messages) or "operator" (you do it)'
)
NO_SUCH_PACKET = Misfit("this test needs a kind of packet that the layout in the bench file does not have")

_REMEMBERED = 20_000


def can_be_mended(reason: str) -> bool:
    """It is no use asking for a setting where the link is in the way too."""
    return not isinstance(reason, LinkLacks)


class Obstacles:
    """Each Send and Request that it is asked about has one value in each list."""

    def __init__(self, bench: Bench, traits: LinkTraits) -> None:
        self._bench = bench
        self._traits = traits
        # Packets are tried out on stimuli of their own, so that planning uses up no id.
        self._samples = Stimuli(bench, Random(0), traits)
        self._permissions = self._samples.permissions
        self._reasons: dict[Step, str] = {}

    def why_not(self, step: Step) -> str:
        if step not in self._reasons:
            if len(self._reasons) > _REMEMBERED:
                self._reasons.clear()
            self._reasons[step] = min(filter(None, self._obstacles(step)), key=can_be_mended, default="")
        return self._reasons[step]

    def _obstacles(self, step: Step) -> Iterator[str]:
        driven_by = self._traits.driven_by
        if isinstance(step, Console | Set | Queue | Codes) and driven_by != "console":
            yield _NEEDS_CONSOLE
        if isinstance(step, Send | Request) and step.vary != ("nothing",):
            yield from self._obstacles_to_varying(step)
        if isinstance(step, Send) and (sequel := SEQUELS.get(step.then[0])):
            yield self._why_not_send(*sequel, "usual", "none")
        match step:
            case Send(is_spelt_out=True):
                yield from self._obstacles_to_given_bits(step)
            case Send():
                yield self._why_not_send(Kind(step.send[0]), step.guaranteed[0], step.size[0], step.fault[0])
            case Burst():
                yield self._why_not_send(Kind(step.burst), step.guaranteed, "usual", step.fault[0])
            case Request():
                yield from self._request_obstacles(step)
            case Queue():
                kinds = [name.removeprefix("resent-") for name in step.queue]
                if any(kinds.count(kind) > self._bench.device.room.of(Kind(kind)) for kind in kinds):
                    yield "needs more packets in a buffer than `buffer_packets` under [device] allows"
                if self._bench.device.max_sendings == 1 and kinds != list(step.queue):
                    yield "needs a device that resends packets, but the bench file says max_sendings = 1"
                yield from (self._why_not_request(Kind(kind)) for kind in kinds if kind != "ack")
            case Codes():
                yield self._permissions.why_not("codes")
                yield self._permissions.why_unable(
                    Capability.TIME_CODES if step.codes == "time" else Capability.INTERRUPTS
                )
            case Restart():
                yield self._permissions.why_no_restart()

    def _obstacles_to_varying(self, step: Send | Request) -> Iterator[str]:
        (varied,), driven_by = step.vary, self._traits.driven_by
        if varied == "address":
            yield self._samples.why_not_direct()
        kind = Kind(step.send[0]) if isinstance(step, Send) else Kind.ACK
        if not self._samples.variants(varied, kind):
            yield (
                "the bench file lists no `other_applications` under [device]"
                if varied == "application"
                else NO_SUCH_PACKET
            )
        if isinstance(step, Request) and varied != "form" and driven_by != "console":
            yield _NEEDS_CONSOLE
        if varied == "address" and driven_by == "echo":
            yield "the device would send its echo to the other address, not to the tester"

    def _request_obstacles(self, step: Request) -> Iterator[str]:
        kind, driven_by = Kind(step.request[0]), self._traits.driven_by
        if driven_by == "nothing":
            yield _NEEDS_A_DRIVER
        if driven_by == "echo" and kind is Kind.COMMAND:
            yield 'needs the device to send a command, but with driven_by = "echo" it sends only messages'
        if driven_by in ("operator", "telemetry") and (step.size, step.payload) != (("usual",), ("random",)):
            yield (
                "needs a payload chosen by the tester, but on this bench"
                f" {'the operator' if driven_by == 'operator' else 'the device'} chooses it"
            )
        if driven_by == "telemetry" and (step.ignore, step.wrong_ack) != ((0,), ("none",)):
            yield self._permissions.why_not("withhold-acks")
            if not id_bits(self._samples.codec):
                yield "the layout has no packet_id field, so the acks of other telemetry would fit too"
        if self._samples.size_of(kind, step.size[0]) is None:
            yield NO_SUCH_PACKET
        yield self._why_not_request(kind)
        if step.wrong_ack[0].startswith("source-"):
            yield self._samples.why_not_direct()
        if step.wrong_ack[0] != "none":
            yield self._why_not_send(Kind.ACK, False, "smallest", step.wrong_ack[0])

    def _why_not_send(self, kind: Kind, guaranteed: bool, size: Size, fault: str) -> str:
        samples = self._samples
        count = samples.size_of(kind, size)
        wire = None if count is None else samples.wire(samples.packet(kind, guaranteed, count), fault)
        return self._why_not_wire(kind, wire)

    def _obstacles_to_given_bits(self, step: Send) -> Iterator[str]:
        samples, kind = self._samples, Kind(step.send[0])
        if samples.size_of(kind, step.size[0]) is None:
            yield NO_SUCH_PACKET
        for variant in samples.variants(step.vary[0], kind):
            packet = samples.packet_for(step, variant, step.id if isinstance(step.id, int) else 0)
            yield from self._misfits(step, packet)
            wire = samples.wire_for(step, packet)
            yield self._why_not_wire(kind, wire)
            sent = samples.codec.decode(wire.data).packet if wire else None
            if sent and sent.application in self._bench.device.background_applications:
                yield f"application {sent.application} is in background_applications, so it is not judged"

    def _misfits(self, step: Send, packet: Packet) -> Iterator[str]:
        """The codec would cut a value to its field's width, and pass over a field that is not there."""
        shape = self._samples.codec.forms(packet.kind).of(self._samples.codec.encode(packet))
        given = {"application": step.application, "packet_id": step.id, **(step.fields or {})}
        for name, value in given.items():
            if not isinstance(value, int):
                continue
            if not shape.width(name):
                hint = suggest(name, [field.name for field in shape.fields])
                yield Misfit(f"this {shape.name} has no field {name!r}{hint}")
            elif value.bit_length() > shape.width(name):
                yield Misfit(f"{value:#x} does not fit the {shape.width(name)} bits of the field {name}")

    def _why_not_wire(self, kind: Kind, wire: Wire | None) -> str:
        samples = self._samples
        if wire is None:
            return NO_SUCH_PACKET
        unable = self._permissions.why_unable(Capability.EEP) if wire.eep else ""
        # A command with a spoilt kind code is still a command to a device that misreads the code.
        no_commands = self._permissions.why_not("commands") if kind is Kind.COMMAND else ""
        return unable or self._why_no_guarantee(kind) or no_commands or samples.why_forbidden(wire)

    def _why_not_request(self, kind: Kind) -> str:
        """A command from the device is on the same network as one from the tester."""
        if (
            kind is Kind.COMMAND
            and self._bench.device.safe_commands
            and self._traits.driven_by != "telemetry"
        ):
            return "needs commands with different payloads, but `safe_commands` under [device] restricts them"
        return (
            self._permissions.why_not("commands") if kind is Kind.COMMAND else ""
        ) or self._why_no_guarantee(kind)

    def _why_no_guarantee(self, kind: Kind) -> str:
        if kind is Kind.ACK or self._samples.codec.shape(kind).width("ack_request"):
            return ""
        return f"the layout has no ack_request field for the kind {kind}"
