"""What the links of one Brick share: its channels, since each opens only once, and its time-code counter."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import ClassVar

from spwlink.items import ControlCode, Packet
from spwlink.star.api import StarApi, StarError
from spwlink.star.channel import CODES_AND_EVENTS, PACKETS, Channel, LinkReport
from spwlink.star.devices import MK2, Device
from spwlink.star.port import Port

_CONTROL = 0
#: So that a flood of time-codes cannot shut out the packets.
_CONTROL_BATCH = 64
_TIME_CODE_VALUES = 64
_BOTH_LINKS = 0b110


class Brick:
    _in_use: ClassVar[dict[tuple[int, int], "Brick"]] = {}

    @classmethod
    def shared(cls, api: StarApi, device: Device) -> "Brick":
        return cls._in_use.get((api.handle, device.id)) or cls(api, device)

    def __init__(self, api: StarApi, device: Device) -> None:
        self.device = device
        self._api = api
        self._is_mk2 = device.model == MK2
        self._ports: dict[int, Port] = {}
        self._channels: dict[int, Channel] = {}
        #: The link and the value of the one time-code that the Brick is known to be ready to send.
        self._next_code: tuple[int, int] | None = None
        self._distribution_found: int | None = None

    def open_port(self, number: int, rate_mbit_s: int) -> tuple[Port, float]:
        """Gives the port, and the rate of its slower direction."""
        if number in self._ports:
            raise StarError(f"link {number} of {self.device} is open already")
        port = Port(self._api, self.device, number)
        try:
            # The channel comes first: if another program has it, that program's link is left alone.
            self._open_channel(self._channel_of(port), PACKETS)
            with self._configuring():
                slower_mbit_s = port.set_up(rate_mbit_s)
                self._ports[number] = port
        except BaseException:
            self.close_port(port, finish_sending=False)
            raise
        self._in_use[self._api.handle, self.device.id] = self
        return port, slower_mbit_s

    def close_port(self, port: Port, finish_sending: bool) -> None:
        self._ports.pop(port.number, None)
        needed = {_CONTROL, *map(self._channel_of, self._ports.values())} if self._ports else set()
        for number in self._channels.keys() - needed:
            channel = self._channels.pop(number)
            try:
                if finish_sending:
                    with suppress(StarError):
                        channel.finish_sending()
            finally:
                channel.close()
        if not self._ports:
            self._in_use.pop((self._api.handle, self.device.id), None)
            if self._distribution_found is not None:
                with suppress(StarError):
                    self._distribute_codes(self._distribution_found)

    def restart(self, port: Port) -> None:
        self._next_code = None
        with self._configuring():
            port.restart()

    def send_packet(self, port: Port, packet: Packet) -> None:
        if self._is_mk2:
            packet = Packet(bytes([port.number]) + packet.data, packet.eep)
        self._channels[self._channel_of(port)].send(packet)

    def send_code(self, port: Port, code: ControlCode) -> None:
        if self._next_code != (port.number, code.value):
            self._wind_counter(port, code.value)
        self._control().send(code)
        self._next_code = port.number, (code.value + 1) % _TIME_CODE_VALUES

    def wait(self, port: Port, milliseconds: int) -> None:
        self._channels[self._channel_of(port)].wait(milliseconds)

    def collect(self, port: Port) -> bool:
        """Hand the waiting events and time-codes, then one packet, to their owners. False if none waited."""
        had_control = self._collect_control()
        packet = self._channels[self._channel_of(port)].take()
        if not isinstance(packet, Packet):
            return had_control
        if not self._is_mk2:
            port.deliver(packet)
        elif packet.data and packet.data[0] in self._ports:
            self._ports[packet.data[0]].deliver(Packet(packet.data[1:], packet.eep))
        return True

    def _collect_control(self) -> bool:
        items = list(islice(iter(self._control().take, None), _CONTROL_BATCH))
        for item in items:
            self._hand_out(item)
        return bool(items)

    def _hand_out(self, item: Packet | ControlCode | LinkReport) -> None:
        if isinstance(item, LinkReport) and item.link in self._ports:
            self._ports[item.link].note(item)
        elif isinstance(item, ControlCode):
            self._next_code = None
            for port in self._ports.values():  # A time-code does not say which link it came by.
                port.deliver(item)

    def _wind_counter(self, port: Port, value: int) -> None:
        """A Brick sends only the value after its last. A full turn, sent nowhere, makes that `value`."""
        with self._configuring():
            if self._distribution_found is None:
                self._distribution_found = self._api.query(
                    "CFG_getTimeCodeDistributionPorts", self.device.id
                ).value
            self._api.configure("CFG_enableExternalTimeCodeSelection", self.device.id)
            self._distribute_codes(0)
        for step in range(_TIME_CODE_VALUES):
            self._control().send(ControlCode((value + step) % _TIME_CODE_VALUES))
        with self._configuring():
            self._distribute_codes(self._distribution_found & ~_BOTH_LINKS | 1 << port.number)

    def _distribute_codes(self, mask: int) -> None:
        self._api.configure("CFG_setTimeCodeDistributionPorts", self.device.id, mask)

    @contextmanager
    def _configuring(self) -> Iterator[None]:
        """Frees channel 0, which the library may need for configuration, and then catches up on events."""
        if _CONTROL in self._channels:
            self._control().finish_sending()
            self._collect_control()
            self._channels.pop(_CONTROL).close()
        for port in self._ports.values():
            port.clear_errors()  # Events have told of these.
        yield
        for port in self._ports.values():
            port.refresh()
        self._control()

    def _control(self) -> Channel:
        return self._open_channel(_CONTROL, CODES_AND_EVENTS)

    def _open_channel(self, number: int, mask: int) -> Channel:
        if number not in self._channels:
            self._channels[number] = Channel(self._api, self.device.id, number, mask)
        return self._channels[number]

    def _channel_of(self, port: Port) -> int:
        return 1 if self._is_mk2 else port.number
