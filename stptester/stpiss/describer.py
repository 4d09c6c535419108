"""STP-ISS packets in words, for timelines, `decode`, `listen` and `doctor`."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import spwlink
from stptester.records import Direction, Identity
from stptester.stpiss.identity import identify
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import Codec, codec_for
from stptester.stpiss.wire.diagnosis import (
    MAX_PATH_BYTES,
    decode_for_any,
    diagnose,
    explain,
    split_packets,
)
from stptester.stpiss.wire.dissector import lua_dissector
from stptester.stpiss.wire.filler import filler_warnings
from stptester.stpiss.wire.packet import Fault
from stptester.text import count_bytes


@dataclass(slots=True)
class _Dissection:
    codec: Codec
    bench: Bench
    data: bytes
    eep: bool
    direction: Direction | None

    @property
    def text(self) -> str:
        return self.codec.describe(self.data, self.eep)

    @property
    def fields(self) -> list[tuple[str, int]]:
        return self.codec.fields(self.data)

    @property
    def right_addresses(self) -> int:
        ends = self.bench.tester.address, self.bench.device.address
        source, destination = ends if self.direction == "out" else reversed(ends)
        wanted = {"source": source, "destination": destination}
        fields = self.codec.header_fields(self.data)
        return sum(field.read(self.data) == wanted[field.name] for field in fields if field.name in wanted)

    @property
    def identity(self) -> Identity:
        return identify(self.codec, self.bench, self.data, self.direction)


class Describer:
    roles: Mapping[str, str] = {
        "lost": "the tester ignores it on purpose",
        "lost out": "a wrong ack, on purpose",
        "flushed": "the packet is dropped from its buffer",
        "outlived": "the packet's lifetime may have ended while the transmitter was held",
        "wait": "the device is asked to send the packet",
        "excused": "the device no longer has to acknowledge the packet",
        "crowded_out": "the device's own traffic explains why its buffer was full",
        "mistakable": "the device may mix up this packet's ack with another's",
        "stopped_early": "the packet's resends stopped early",
        "not_resent": "the packet's resend is missing",
        "alive": "the device shows a sign of life",
        "request": "asks the device to send",
        "chosen": "telemetry, chosen to be judged",
        "fixed-id": "id chosen on purpose",
        "reused-id": "id used again on purpose",
        "priming": "prepares the device",
        "burst": "part of a burst",
        "msg_req inside": "taken from the application",
        "snd inside": "sent",
        "snd_ack inside": "sent",
        "rt inside": "the resend timer ran out",
        "lt inside": "the lifetime ended",
        "mb inside": "removed from the transmit buffer",
        "msg_ind inside": "delivered to the application",
        "disc inside": "discarded",
        "spoiled": "a link or recording error affects this exchange",
    }
    one_way_rules: tuple[str, ...] = ("send", "send-once", "resend", "lifetime")
    has_layout = True
    unseen_effects: Mapping[str, str] = {
        "hold": "the console held the device's transmitter, so acks look late in the capture",
        "set": "the console changed the device's timers",
    }

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._codec = codec_for(bench.layout)
        self._strip = bench.link.strip
        self._addresses = bench.tester.address, bench.device.address
        self._explained: set[Hashable] = set()
        if bench.device.driven_by == "telemetry":
            self.roles = {**self.roles, "wait": "the tester chooses a telemetry packet"}

    def dissect(self, data: bytes, eep: bool, direction: Direction | None) -> _Dissection:
        return _Dissection(self._codec, self._bench, data, eep, direction)

    def decode(self, pieces: list[bytes], eep: bool) -> tuple[list[str], bool]:
        codec, nodes = self._codec, dict(zip(self._addresses, ("tester", "device"), strict=True))
        packets = split_packets(codec, pieces)
        unconfirmed = codec.layout.what_is_unconfirmed
        paragraphs = [f"PROVISIONAL LAYOUT: {unconfirmed}."] if unconfirmed else []
        paragraphs += filler_warnings(codec.layout)
        paragraphs += ["\n".join(explain(codec, data, eep, nodes)) for data in packets]
        return paragraphs, not any(decode_for_any(codec, data, nodes, eep).faults for data in packets)

    def dissector(self) -> str:
        return lua_dissector(self._codec.layout)

    def diagnose_once(self, whole: spwlink.Packet) -> list[str]:
        """Once, since a diagnosis tries the whole CRC catalogue. A packet cut by EEP shows nothing."""
        data = whole.data[self._strip :]
        faults = decode_for_any(self._codec, data, self._addresses).faults
        kind = self._codec.kind_of(data)
        disagreement = kind and self._codec.shape(kind).name, faults
        if whole.eep or not faults or disagreement in self._explained:
            return []
        self._explained.add(disagreement)
        if faults == (Fault.DESTINATION,):
            hint = "If the packet is meant for the tester, write its destination under [tester] as address."
            return [*diagnose(self._codec, data, self._addresses), hint]
        return self._better_strip(whole.data) or diagnose(self._codec, data, self._addresses)

    def settings_for(self, data: bytes, direction: Direction | None) -> list[str]:
        """Only behind leading bytes. Without them, nothing tells which of two addresses is the device's."""
        for size in range(1, MAX_PATH_BYTES + 1):
            decoded = self._codec.decode(data[size:])
            if decoded.packet is None or decoded.faults:
                continue
            ends = decoded.packet.source, decoded.packet.destination
            # Routers use up a path, so bytes that are left are more likely on the way to the device.
            if direction == "in":
                settings, ends = [f"under [link]: strip = {self._strip + size}"], ends[::-1]
            else:
                settings = [f"under [link]: path = {list(data[:size])}"]
            for table, found, stated in zip(("tester", "device"), ends, self._addresses, strict=True):
                if found not in (None, stated):
                    settings.append(f"under [{table}]: address = 0x{found:02X}")
            return settings
        return []

    def _better_strip(self, whole: bytes) -> list[str]:
        for strip in range(self._strip + MAX_PATH_BYTES + 1):
            if not self._codec.decode(whole[strip:]).faults:
                found = f"The packet is correct after {count_bytes(strip)} of path address, not {self._strip}"
                return [f"{found}. Write under [link]: strip = {strip}"]
        return []
