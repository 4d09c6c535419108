"""Traffic into states. A pure function of what was recorded, so that a trace can be labelled anew."""

from abc import ABC, abstractmethod

from stptester.records import Record, Start
from stptester.stpiss.observer.context import Context
from stptester.stpiss.wire.packet import Decoded, Fault

_LINK_ATOMS = {"restart": "restart", "down": "link_down", "up": "link_up"}


class Observer(ABC):
    """A subclass only decides which packet a record belongs to. What that shows is stated in `packets`."""

    def __init__(self, start: Start, slack_ns: int = 0) -> None:
        """`slack_ns` widens every tolerance, for a coarse clock or a stall that may explain a failure."""
        self._context = Context(start, slack_ns)
        self._labeller = self._context.labeller
        self._delays_ns = (0, 0)
        #: It takes a look at every packet to find, and only a record can change it.
        self._known_deadline_ns: int | None = None

    def observe(
        self, record: Record, data: bytes | None = None, decoded: Decoded | None = None
    ) -> list[Record]:
        """Labels a `log` record in place, and gives it back with the records that follow from it.

        `data` and `decoded` are the record's bytes, and what their receiver makes of them, if at hand.
        """
        self._known_deadline_ns = None
        output, delays = self._labeller.begin(record), self._context.delays
        if record.bytes is not None and record.dir != "inside":
            self._packet(record, bytes.fromhex(record.bytes) if data is None else data, decoded)
        elif record.code is not None:
            self._code(record, record.code)
        elif record.link is not None:
            self._labeller.label(record, None, "tester", _LINK_ATOMS[record.link])
            self._link_changed(record.t, record.link)
        else:
            self._beside_the_link(record)
        delays_ns = delays.link_ns, delays.console_ns
        if delays_ns != self._delays_ns:
            self._delays_ns = delays_ns
            output.append(Record("delay", record.t, ns=delays_ns[0], console_ns=delays_ns[1]))
        return output

    def deadline_ns(self) -> int:
        """When every open packet's deadlines have passed. Only a run waits for them."""
        return 0

    def _packet(self, record: Record, data: bytes, decoded: Decoded | None) -> None:
        codec, device = self._context.codec, self._context.bench.device
        if record.dir == "out":
            self._sent(record, data, decoded or codec.decode(data, record.eep, device.address))
            return
        # A misaddressed packet from the device is still judged by its other fields.
        if decoded is None or Fault.DESTINATION in decoded.faults:
            decoded = codec.decode(data, record.eep)
        self._received(record, data, decoded)

    @abstractmethod
    def _sent(self, record: Record, data: bytes, decoded: Decoded) -> None: ...

    @abstractmethod
    def _received(self, record: Record, data: bytes, decoded: Decoded) -> None: ...

    @abstractmethod
    def _code(self, record: Record, value: int) -> None: ...

    def _link_changed(self, t: int, change: str) -> None:  # noqa: B027
        """What follows from it for the open packets."""

    def _beside_the_link(self, record: Record) -> None:  # noqa: B027
        """A console line, a step inside the device, or a delay by flow control."""
