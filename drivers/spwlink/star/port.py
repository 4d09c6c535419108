"""The configuration and state of one SpaceWire link of a Brick."""

from collections import deque
from time import monotonic, sleep

from spwlink.items import Disturbance, Item, LinkState
from spwlink.star.api import LINK_ERRORS, StarApi
from spwlink.star.channel import LinkReport
from spwlink.star.devices import MK2, Device

#: What a link that is open but not read may collect while the Brick's other link is in use.
MAX_UNREAD_ITEMS = 10_000
#: A link that takes longer to start is reported as down, and as up when it does start.
START_WAIT_S = 0.1

_STOPPED_S = 0.001
_OVERFLOW = Disturbance(f"more than {MAX_UNREAD_ITEMS:,} items were left unread")


class Port:
    def __init__(self, api: StarApi, device: Device, number: int) -> None:
        self.number = number
        self.inbox: deque[Item] = deque()
        self._api = api
        self._device = device
        self._running = True

    def set_up(self, rate_mbit_s: int) -> float:
        """Make the link a plain interface and start it. Gives the rate of its slower direction."""
        api, device = self._api, self._device.id
        if not api.query("CFG_getInterfaceModeEnabled", device).value:
            api.configure("CFG_enableInterfaceMode", device)
        self._configure("CFG_enableInterfaceModeOnPort")
        if self._device.model == MK2:
            # Both links arrive on one channel, and only a leading byte tells them apart.
            api.configure("CFG_enableIdentifySource", device)
            self._configure("CFG_enableIdentifySourceOnPort")
        else:
            api.configure("CFG_disableIdentifySource", device)
        self._configure("CFG_setTransmitSignallingRate", rate_mbit_s)
        self._start()
        incoming_mbit_s: float = api.query("CFG_getMeasuredLinkSpeed", device, self.number).value / 10
        return min(rate_mbit_s, incoming_mbit_s or rate_mbit_s)

    def restart(self) -> None:
        # With no events meanwhile, our own disconnection is not later taken for a fault.
        self._configure("CFG_disableStateChangeEventsOnPort")
        # The link is never seen to be down: autostart may have undone the stop already.
        self._configure("CFG_stopLink")
        self._set_running(False)
        sleep(_STOPPED_S)
        self._start()

    def refresh(self) -> None:
        """Catch up from the status register, for when events may have been missed."""
        self.note(self._read_status())

    def clear_errors(self) -> None:
        self._configure("CFG_clearPortErrors")

    def note(self, report: LinkReport) -> None:
        if self._running and report.errors:
            self.deliver(Disturbance(f"link error: {', '.join(report.errors)}"))
            self._set_running(False)
        self._set_running(report.running)

    def deliver(self, item: Item) -> None:
        if len(self.inbox) < MAX_UNREAD_ITEMS:
            self.inbox.append(item)
        elif self.inbox[-1] is not _OVERFLOW:
            self.inbox.append(_OVERFLOW)

    def _start(self) -> None:
        self._configure("CFG_startLink")
        deadline_s = monotonic() + START_WAIT_S
        while not self._read_status().running and monotonic() < deadline_s:
            sleep(_STOPPED_S)
        self.clear_errors()
        self._configure("CFG_enableStateChangeEventsOnPort")

    def _read_status(self) -> LinkReport:
        register = self._api.query("CFG_getPortStatusControl", self._device.id, self.number)
        running = self._api.query("CFG_getSpaceWireLinkStatus", register).running
        latched = self._api.query("CFG_getSpaceWireLinkErrors", register)
        return LinkReport(
            self.number, bool(running), tuple(name for name in LINK_ERRORS if getattr(latched, name))
        )

    def _set_running(self, running: bool) -> None:
        if running != self._running:
            self._running = running
            self.deliver(LinkState(running))

    def _configure(self, name: str, *arguments: object) -> None:
        self._api.configure(name, self._device.id, self.number, *arguments)
