"""One open channel of a Brick. All of the library's memory is taken and given back here."""

from collections import deque
from ctypes import byref, c_uint, c_void_p, string_at
from dataclasses import dataclass
from time import monotonic

from spwlink.items import MAX_PACKET_BYTES, ControlCode, Packet
from spwlink.link import SEND_TIMEOUT_S
from spwlink.star.api import StarApi, StarError

#: With this many transmits unfinished, `send` waits for the oldest.
MAX_PENDING_TRANSMITS = 256

_PACKETS, _TIME_CODES, _EVENTS = 0x01, 0x04, 0x20
_IN_AND_OUT, _QUEUED = 3, 1
_EOP, _EEP = 1, 2
_COMPLETE = 2
_PACKET, _TIME_CODE, _LINK_EVENT = 0, 1, 2
_EVENT_ERRORS = {
    "STAR_isLinkStateEventDisconnectError": "disconnect",
    "STAR_isLinkStateEventParityError": "parity",
    "STAR_isLinkStateEventEscapeError": "escape",
    "STAR_isLinkStateEventReceiveCreditError": "receive credit",
    "STAR_isLinkStateEventTransmitCreditError": "transmit credit",
}


class ChannelBusyError(StarError):
    """The channel does not open."""


@dataclass(frozen=True)
class LinkReport:
    """Whether a link runs, and the errors that have stopped it since the last report."""

    link: int
    running: bool
    errors: tuple[str, ...]


@dataclass(frozen=True)
class _Transmit:
    operation: int
    item: int


class Channel:
    """Keeps one receive pending. It is never cancelled, and is submitted again only once it is complete."""

    def __init__(self, api: StarApi, device: int, number: int) -> None:
        self._api = api
        self._transmits: deque[_Transmit] = deque()
        self._progress_s = 0.0
        self._receive: int | None = None
        self._id = api.call("STAR_openChannelToLocalDevice", device, _IN_AND_OUT, number, _QUEUED)
        if not self._id:
            raise ChannelBusyError(f"cannot open channel {number}; is another program using it?")
        # A link's events come by channel 0 on some models, and by its own channel on others.
        mask = _EVENTS | (_PACKETS if number else _TIME_CODES)
        try:
            self._receive = api.require("STAR_createRxOperation", 1, mask)
            self._submit(self._receive)
        except BaseException:
            self.close()
            raise

    def send(self, item: Packet | ControlCode) -> None:
        self._reap(leave=MAX_PENDING_TRANSMITS - 1)
        created = self._create(item)
        operation = self._api.call("STAR_createTxOperation", byref(c_void_p(created)), 1)
        if not operation:
            self._api.call("STAR_destroyStreamItem", created)
            raise StarError("STAR_createTxOperation failed")
        if not self._transmits:
            self._progress_s = monotonic()
        self._transmits.append(_Transmit(operation, created))
        self._submit(operation)

    def finish_sending(self) -> None:
        self._reap(leave=0)

    def wait(self, milliseconds: int) -> None:
        """Return as soon as `take` has something."""
        self._finished(self._receive, milliseconds)

    def take(self) -> Packet | ControlCode | LinkReport | None:
        self._reap(leave=MAX_PENDING_TRANSMITS)
        if not self._finished(self._receive, 0):
            return None
        received = self._api.require("STAR_getTransferItem", self._receive, 0).contents
        item = self._copy(received.type, received.item)
        self._submit(self._receive)  # This frees what was received.
        return item

    def close(self) -> None:
        # A transmit cannot be cancelled: its item is in use until the channel has closed.
        self._api.call("STAR_closeChannel", self._id)
        while self._transmits:
            self._release(self._transmits.popleft())
        if self._receive:
            self._api.call("STAR_disposeTransferOperation", self._receive)

    def _submit(self, operation: int | None) -> None:
        self._api.require("STAR_submitTransferOperation", self._id, operation)

    def _finished(self, operation: int | None, milliseconds: int) -> bool:
        if milliseconds:
            status = self._api.call("STAR_waitOnTransferOperationCompletion", operation, milliseconds)
        else:
            status = self._api.call("STAR_getTransferOperationStatus", operation)
        if status > _COMPLETE:
            raise StarError(f"a transfer ended with status {status}; was the Brick unplugged?")
        return bool(status == _COMPLETE)

    def _reap(self, leave: int) -> None:
        """Release the finished transmits, and wait until no more than `leave` remain."""
        while self._transmits:
            must_wait = len(self._transmits) > leave
            overdue = monotonic() - self._progress_s > SEND_TIMEOUT_S
            if self._finished(self._transmits[0].operation, 10 if must_wait else 0):
                self._release(self._transmits.popleft())
                self._progress_s = monotonic()
            elif overdue:
                raise StarError(f"a packet could not be sent within {SEND_TIMEOUT_S:g} s; is the link up?")
            elif not must_wait:
                return

    def _release(self, transmit: _Transmit) -> None:
        self._api.call("STAR_disposeTransferOperation", transmit.operation)
        self._api.call("STAR_destroyStreamItem", transmit.item)

    def _create(self, item: Packet | ControlCode) -> int:
        if isinstance(item, ControlCode):
            return int(self._api.require("STAR_createTimeCode", item.value))
        end = _EEP if item.eep else _EOP
        return int(self._api.require("STAR_createPacket", None, item.data, len(item.data), end))

    def _copy(self, kind: int, item: int) -> Packet | ControlCode | LinkReport | None:
        call = self._api.call
        if kind == _PACKET:
            return Packet(self._packet_data(item), eep=call("STAR_getPacketEOP", item) != _EOP)
        if kind == _TIME_CODE:
            return ControlCode(call("STAR_getTimeCodeValue", item))
        if kind == _LINK_EVENT:
            return LinkReport(
                call("STAR_getLinkStateEventPort", item),
                bool(call("STAR_isLinkStateEventLinkRunning", item)),
                tuple(error for function, error in _EVENT_ERRORS.items() if call(function, item)),
            )
        return None

    def _packet_data(self, packet: int) -> bytes:
        length = c_uint()
        address = self._api.call("STAR_getPacketData", packet, byref(length))
        if not address:
            return b""
        try:
            if length.value > MAX_PACKET_BYTES + 1:  # A Mk2 adds the link's number.
                raise StarError(f"a packet is larger than the limit of {MAX_PACKET_BYTES:,} bytes")
            return string_at(address, length.value)
        finally:
            self._api.call("STAR_destroyPacketData", address)
