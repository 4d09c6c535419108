"""The configuration and state of one SpaceWire link of a Brick."""

from collections import deque
from contextlib import suppress
from time import monotonic, sleep

from spwlink.items import Disturbance, Item, LinkState
from spwlink.star.api import LINK_ERRORS, Device, FeatureMissingError, StarApi
from spwlink.star.channel import LinkReport

#: What a link that is open but not read may collect while the Brick's other link is in use.
MAX_UNREAD_ITEMS = 10_000
#: A link that takes longer to start is reported as down, and as up when it does start.
START_WAIT_S = 0.1

_STOPPED_S = 0.001
_OVERFLOW = Disturbance(
    f"more than {MAX_UNREAD_ITEMS:,} packets and events arrived that the program did not read"
)


class Port:
    def __init__(self, api: StarApi, device: Device, number: int) -> None:
        self.number = number
        self.channel = 1 if device.model.has_one_channel else number
        self.inbox: deque[Item] = deque()
        self._api = api
        self._device = device
        self.running = True

    def set_up(self, rate_mbit_s: int) -> float:
        """Make the link a plain interface and start it. Gives the rate of its slower direction."""
        api, device = self._api, self._device.id
        if not api.query("CFG_getInterfaceModeEnabled", device).value:
            api.configure("CFG_enableInterfaceMode", device)
        api.configure("CFG_disableTimeCodeMaster", device)
        self.report_by_events(False)
        self._route()
        self._configure("CFG_setTransmitSignallingRate", rate_mbit_s)
        self._start()
        # A Brick takes the nearest rate that its clock can make.
        outgoing_mbit_s = api.query("CFG_getTransmitSignallingRate", device, self.number).value or rate_mbit_s
        incoming_mbit_s = api.query("CFG_getMeasuredLinkSpeed", device, self.number).value / 10
        return float(min(outgoing_mbit_s, incoming_mbit_s or outgoing_mbit_s))

    def host_port(self, channel: int) -> int:
        """The router's port behind a channel. Port 0 sends its configuration replies to channel 0's."""
        first: int = self._api.query("CFG_getPortRoutingAddress", self._device.id, 0).value
        # Old PCIe firmware reads every routing register as 0.
        return (first or self._device.model.links + 1) + channel

    def restart(self) -> None:
        # The link is never seen to be down: autostart may have undone the stop already.
        self._configure("CFG_stopLink")
        self._set_running(False)
        sleep(_STOPPED_S)
        self._start()

    def poll_status(self) -> None:
        report = self._read_status()
        if report.errors:
            self.clear_errors()
        self.note(report)

    def report_by_events(self, wanted: bool) -> None:
        if wanted:
            self._configure("CFG_enableStateChangeEventsOnPort")
        else:
            with suppress(FeatureMissingError):  # Old firmware has no events to turn off.
                self._configure("CFG_disableStateChangeEventsOnPort")

    def clear_errors(self) -> None:
        self._configure("CFG_clearPortErrors")

    def note(self, report: LinkReport) -> None:
        if self.running and report.errors:
            self.deliver(Disturbance(f"link error: {', '.join(report.errors)}"))
            self._set_running(False)
        self._set_running(report.running)

    def deliver(self, item: Item) -> None:
        if len(self.inbox) < MAX_UNREAD_ITEMS:
            self.inbox.append(item)
        elif self.inbox[-1] is not _OVERFLOW:
            self.inbox.append(_OVERFLOW)

    def _route(self) -> None:
        """Join the link to its channel, whatever routing another program has left."""
        api, device, host_port = self._api, self._device.id, self.host_port(self.channel)
        self._configure("CFG_enableInterfaceModeOnPort")
        self._send_on(self.number, host_port)
        if self._device.model.has_one_channel:
            api.configure("CFG_disableInterfaceModeOnPort", device, host_port)
            api.configure("CFG_enableIdentifySource", device)
            self._configure("CFG_enableIdentifySourceOnPort")
        else:
            api.configure("CFG_enableInterfaceModeOnPort", device, host_port)
            self._send_on(host_port, self.number)
            api.configure("CFG_disableIdentifySource", device)

    def _send_on(self, source: int, destination: int) -> None:
        if self._api.query("CFG_getPortRoutingAddress", self._device.id, source).value != destination:
            self._api.configure("CFG_setPortRoutingAddress", self._device.id, source, destination)

    def _start(self) -> None:
        self._configure("CFG_startLink")
        deadline_s = monotonic() + START_WAIT_S
        while not self._read_status().running and monotonic() < deadline_s:
            sleep(_STOPPED_S)
        self.clear_errors()

    def _read_status(self) -> LinkReport:
        register = self._api.query("CFG_getPortStatusControl", self._device.id, self.number)
        running = self._api.query("CFG_getSpaceWireLinkStatus", register).running
        latched = self._api.query("CFG_getSpaceWireLinkErrors", register)
        return LinkReport(
            self.number, bool(running), tuple(name for name in LINK_ERRORS if getattr(latched, name))
        )

    def _set_running(self, running: bool) -> None:
        if running != self.running:
            self.running = running
            self.deliver(LinkState(running))

    def _configure(self, name: str, *arguments: object) -> None:
        self._api.configure(name, self._device.id, self.number, *arguments)
