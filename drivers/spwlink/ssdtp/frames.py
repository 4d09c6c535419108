"""SSDTP frames, with no I/O: a flag, a zero, a ten-byte big-endian size, and the payload."""

from struct import Struct

from spwlink.items import MAX_PACKET_BYTES, ControlCode, Packet

EOP, EEP, PART = 0x00, 0x01, 0x02
CODE_TO_BRIDGE, CODE_FROM_BRIDGE, DIVIDER = 0x30, 0x31, 0x38

# The second field is the zero and the top two bytes of the size, which no packet within the limit uses.
_HEADER = Struct(">B3sQ")
_ZEROS = bytes(3)
HEADER_BYTES = _HEADER.size

#: A UART sends a frame without a break, so a silence this long within one means that a byte was lost.
SERIAL_GAP_NS = 500_000_000


class FramingError(Exception):
    """The stream is not SSDTP. With no sync word, nothing after this point can be read."""


def encode(item: Packet | ControlCode, code_flag: int = CODE_TO_BRIDGE) -> bytes:
    if isinstance(item, Packet):
        return _frame(EEP if item.eep else EOP, item.data)
    return _frame(code_flag, bytes((item.value, 0)))


def encode_divider(divider: int) -> bytes:
    return _frame(DIVIDER, bytes((divider, 0)))


def _frame(flag: int, payload: bytes) -> bytes:
    return _HEADER.pack(flag, _ZEROS, len(payload)) + payload


class Decoder:
    """Takes bytes however they are split or merged, and gives whole items."""

    def __init__(self) -> None:
        #: How many frames have been read, whether or not they gave an item.
        self.frames = 0
        self._unread = bytearray()
        self._parts = bytearray()

    @property
    def has_unread(self) -> bool:
        return bool(self._unread)

    def feed(self, data: bytes) -> None:
        self._unread += data

    def pop(self) -> Packet | ControlCode | None:
        """The next item, or None if it needs more bytes. Raises FramingError."""
        unread = self._unread
        while len(unread) >= HEADER_BYTES:
            flag, zeros, size = _HEADER.unpack_from(unread)
            if flag > PART or zeros != _ZEROS or len(self._parts) + size > MAX_PACKET_BYTES:
                self._require_control(flag, zeros, size)
            end = HEADER_BYTES + size
            if len(unread) < end:
                break
            payload = unread[HEADER_BYTES:end]
            del unread[:end]
            self.frames += 1
            if flag == PART:
                self._parts += payload
            elif flag <= EEP:
                # An empty packet is nobody's message: some drivers send one whenever the link starts.
                if payload or self._parts:
                    return self._finish(payload, flag)
            elif flag != DIVIDER:
                return ControlCode(payload[0])
        return None

    def _require_control(self, flag: int, zeros: bytes, size: int) -> None:
        """For a header that is not that of a packet within the limit."""
        if zeros == _ZEROS and flag <= PART:
            raise FramingError(f"a packet is larger than the limit of {MAX_PACKET_BYTES:,} bytes")
        if zeros != _ZEROS or flag not in (CODE_TO_BRIDGE, CODE_FROM_BRIDGE, DIVIDER) or size != 2:
            raise FramingError(f"{self._unread[:HEADER_BYTES].hex()} is not an SSDTP frame header")

    def _finish(self, last_part: bytearray, flag: int) -> Packet:
        if self._parts:
            last_part, self._parts = self._parts + last_part, bytearray()
        return Packet(bytes(last_part), flag == EEP)
