"""What the links of one Brick share: its channels, since each opens only once, and its configuration.

Configuration and time-codes both need channel 0, and cannot have it at once. So the Brick is in one of two
states. Ordinarily the channel is left to the library, and the links' status registers are polled. While
time-codes are wanted the channel is ours, and the links report by events.
"""

from contextlib import suppress
from itertools import islice
from time import perf_counter
from typing import ClassVar

from spwlink.items import ControlCode, Packet
from spwlink.star.api import Device, StarApi, StarError
from spwlink.star.channel import Channel, LinkReport
from spwlink.star.port import Port
from spwlink.star.time_codes import TimeCodes

STATUS_EVERY_S = 0.01

#: So that a flood of time-codes cannot shut out the packets.
_CONTROL_BATCH = 64


class Brick:
    _in_use: ClassVar[dict[tuple[int, int], "Brick"]] = {}

    @classmethod
    def shared(cls, api: StarApi, device: Device) -> "Brick":
        return cls._in_use.get((api.handle, device.id)) or cls(api, device)

    def __init__(self, api: StarApi, device: Device) -> None:
        self.device = device
        self._api = api
        self._ports: dict[int, Port] = {}
        self._channels: dict[int, Channel] = {}
        self._codes = TimeCodes(api, device)
        self._polled_s = 0.0

    def open_port(self, number: int, rate_mbit_s: int) -> tuple[Port, float]:
        """Gives the port, and the rate of its slower direction."""
        if number > self.device.model.links:
            raise StarError(f"{self.device} has no link {number}")
        if number in self._ports:
            raise StarError(f"link {number} of {self.device} is open already")
        port = Port(self._api, self.device, number)
        try:
            # The channel comes first: if another program has it, that program's link is left alone.
            if port.channel not in self._channels:
                self._channels[port.channel] = Channel(self._api, self.device.id, port.channel)
            self._give_up_codes()
            slower_mbit_s = port.set_up(rate_mbit_s)
            self._ports[number] = port
            self._poll_status()
        except BaseException:
            self.close_port(port, finish_sending=False)
            raise
        self._in_use[self._api.handle, self.device.id] = self
        return port, slower_mbit_s

    def close_port(self, port: Port, finish_sending: bool) -> None:
        if port.number == self._codes.link or self._ports.keys() == {port.number}:
            with suppress(StarError):
                self._give_up_codes()
        self._ports.pop(port.number, None)
        for number in self._channels.keys() - {each.channel for each in self._ports.values()}:
            channel = self._channels.pop(number)
            try:
                if finish_sending:
                    with suppress(StarError):
                        channel.finish_sending()
            finally:
                channel.close()
        if not self._ports:
            self._in_use.pop((self._api.handle, self.device.id), None)
            with suppress(StarError):
                self._codes.restore_settings()

    def restart(self, port: Port) -> None:
        self._give_up_codes()
        self._poll_status()
        port.restart()
        self._poll_status()

    def send_packet(self, port: Port, packet: Packet) -> None:
        if self.device.model.has_one_channel:
            packet = Packet(bytes([port.number]) + packet.data, packet.eep)
        self._channels[port.channel].send(packet)

    def send_code(self, port: Port, code: ControlCode) -> None:
        self.take_up_codes(port)
        self._codes.send(code)

    def take_up_codes(self, port: Port) -> None:
        """Raises ChannelBusyError, and then packets still flow."""
        if self._codes.link == port.number:
            return
        self._give_up_codes()
        self._poll_status()
        try:
            self._report_by_events(True)
            self._codes.open(port)
        except StarError:
            self._report_by_events(False)
            raise

    def wait(self, port: Port, milliseconds: int) -> None:
        self._channels[port.channel].wait(milliseconds)

    def collect(self, port: Port) -> bool:
        """Hand the links' news and time-codes, then one packet, to their owners. False if none waited."""
        had_control = self._collect_control()
        item = self._channels[port.channel].take()
        # Such a packet hints that the link has changed, and that news must come before it.
        is_hint = isinstance(item, Packet) and (item.eep or not port.running)
        if self._codes.link is None and (is_hint or perf_counter() - self._polled_s >= STATUS_EVERY_S):
            self._poll_status()
        if isinstance(item, Packet):
            self._hand_out_packet(port, item)
        elif item is not None:
            self._hand_out(item)
        return had_control or item is not None

    def _collect_control(self) -> bool:
        items = list(islice(iter(self._codes.take, None), _CONTROL_BATCH))
        for item in items:
            self._hand_out(item)
        return bool(items)

    def _hand_out_packet(self, port: Port, packet: Packet) -> None:
        number, data = port.number, packet.data
        if data and self.device.model.has_one_channel:
            number, data = data[0], data[1:]
        if data and number in self._ports:
            self._ports[number].deliver(Packet(data, packet.eep))

    def _hand_out(self, item: Packet | ControlCode | LinkReport) -> None:
        if isinstance(item, LinkReport) and item.link in self._ports:
            self._ports[item.link].note(item)
        elif isinstance(item, ControlCode):
            for port in self._ports.values():  # A time-code does not say which link it came by.
                port.deliver(item)

    def _give_up_codes(self) -> None:
        if self._codes.link is None:
            return
        try:
            self._codes.finish_sending()
            self._collect_control()
        finally:
            self._codes.close()
        self._report_by_events(False)
        for port in self._ports.values():
            port.clear_errors()  # Events have told of these.

    def _report_by_events(self, wanted: bool) -> None:
        for port in self._ports.values():
            port.report_by_events(wanted)

    def _poll_status(self) -> None:
        for port in self._ports.values():
            port.poll_status()
        self._polled_s = perf_counter()
