"""A Brick's time-codes: channel 0, which carries them, and the one counter that all its links share."""

from time import monotonic, sleep

from spwlink.items import ControlCode, Packet
from spwlink.star.api import Device, StarApi
from spwlink.star.channel import Channel, ChannelBusyError, LinkReport
from spwlink.star.port import Port

#: The vendor's examples give its configuration service 3 s to let go of channel 0.
PATIENCE_S = 10.0

_RETRY_S = 0.02
_VALUES = 64


class TimeCodes:
    def __init__(self, api: StarApi, device: Device) -> None:
        #: The link that time-codes leave by, while the channel is open.
        self.link: int | None = None
        self._api = api
        self._device = device.id
        self._channel: Channel | None = None
        self._counter = 0
        self._distribution_found: int | None = None
        self._was_external = True

    def open(self, port: Port) -> None:
        api, device = self._api, self._device
        if self._distribution_found is None:
            self._distribution_found = api.query("CFG_getTimeCodeDistributionPorts", device).value
            self._was_external = bool(api.query("CFG_getExternalTimeCodeSelectionEnabled", device).value)
        api.configure("CFG_enableExternalTimeCodeSelection", device)
        self._distribute(1 << port.number | 1 << port.host_port(0))
        self._counter = api.query("CFG_getTimeCodeValue", device).value % _VALUES
        self._channel, self.link = self._await_channel(), port.number

    def send(self, code: ControlCode) -> None:
        """A Brick sends only the value after its counter. Any other value just sets the counter."""
        assert self._channel is not None
        ahead = (code.value - self._counter) % _VALUES
        # Two ahead, the value before the code is itself the next, so the counter is first moved away.
        for offset in {1: (0,), 2: (1, -1, 0)}.get(ahead, (-1, 0)):
            self._channel.send(ControlCode((code.value + offset) % _VALUES))
        self._counter = code.value

    def take(self) -> Packet | ControlCode | LinkReport | None:
        item = self._channel.take() if self._channel else None
        if isinstance(item, ControlCode):
            self._counter = item.value
        return item

    def finish_sending(self) -> None:
        if self._channel:
            self._channel.finish_sending()

    def close(self) -> None:
        if self._channel:
            self._channel.close()
        self._channel = self.link = None

    def restore_settings(self) -> None:
        if self._distribution_found is not None:
            if not self._was_external:
                self._api.configure("CFG_disableExternalTimeCodeSelection", self._device)
            self._distribute(self._distribution_found)

    def _distribute(self, mask: int) -> None:
        self._api.configure("CFG_setTimeCodeDistributionPorts", self._device, mask)

    def _await_channel(self) -> Channel:
        deadline_s = monotonic() + PATIENCE_S
        while True:
            try:
                return Channel(self._api, self._device, 0)
            except ChannelBusyError as error:
                if monotonic() > deadline_s:
                    raise ChannelBusyError(
                        f"time-codes need channel 0, which stayed busy for {PATIENCE_S:g} s;"
                        " close STAR-System's other programs"
                    ) from error
            sleep(_RETRY_S)
