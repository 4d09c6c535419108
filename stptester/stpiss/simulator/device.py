"""The simulated device: firmware, an application and a console, at the far end of a link."""

from heapq import heappop, heappush
from itertools import count

from spwlink import ControlCode, Insight, Item, LinkState, Packet, Text
from stptester.records import View
from stptester.station.lines import LineSplitter
from stptester.stpiss.node.console import (
    SIMULATED_BANNER,
    Control,
    DeviceLine,
    Reply,
    SendCode,
    SetTimer,
    TesterLine,
    format_line,
    parse_tester_line,
)
from stptester.stpiss.node.primitives import CodeIndication, Indication, Request, StatusIndication, Step
from stptester.stpiss.node.semantics import DATA_KINDS
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.firmware import Firmware
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind

_NOISE = (b"[boot] unit ready \x1b[32m<ok>\x1b[0m", b"", b"okay: dma ring 3 & \xff\xfe", b"status: nominal")
_NOISE_EVERY = 5

#: No console line can carry a negative tag.
OWN_TAG = -1
# Of the resend period, and out of step with it.
_PERIOD_SHARE = 0.575
_USUAL_BYTES = 8


class SimulatedDevice:
    def __init__(self, firmware: Firmware, bench: Bench, view: View) -> None:
        self._node = firmware
        self._bench = bench
        self._view = view
        self._lines = LineSplitter()
        #: A heap of (time, order, outbound?, item): inputs not yet noticed, lines not yet printed.
        self._delayed: list[tuple[int, int, bool, Item]] = []
        self._order = count()
        self._output: list[Item] = []
        self._lines_printed = 0
        self._time_code = 0
        sends_telemetry = firmware.sends_telemetry or bench.device.driven_by == "telemetry"
        self._telemetry = TelemetrySource(bench) if sends_telemetry else None

    def receive(self, item: Item, now_ns: int) -> None:
        heappush(self._delayed, (self._node.notices_ns(item, now_ns), next(self._order), False, item))

    def poll(self, now_ns: int) -> list[Item]:
        while self._delayed and self._delayed[0][0] <= now_ns:
            _, _, outbound, item = heappop(self._delayed)
            if outbound:
                self._output.append(item)
            else:
                self._notice(item, now_ns)
                self._work(now_ns)
        for request in self._telemetry.requests(now_ns) if self._telemetry else ():
            self._node.request(request, now_ns)
        self._work(now_ns)
        output, self._output = self._output, []
        return output

    def next_deadline_ns(self) -> int | None:
        deadlines = (
            self._node.next_deadline_ns(),
            self._telemetry.due_ns if self._telemetry else None,
            self._delayed[0][0] if self._delayed else None,
        )
        return min((deadline for deadline in deadlines if deadline is not None), default=None)

    def _notice(self, item: Item, now_ns: int) -> None:
        match item:
            case Packet():
                self._node.receive(item.data[len(self._bench.link.path) :], item.eep, now_ns)
            case ControlCode():
                self._notice_code(item)
            case LinkState(running=True):
                self._node.link_restarted()
            case Text():
                for line in self._lines.feed(item.data):
                    if line.strip():
                        self._print(self._obey(parse_tester_line(line), now_ns), now_ns)
                        self._work(now_ns)

    def _notice_code(self, code: ControlCode) -> None:
        in_sequence = code.value == (self._time_code + 1) % 64
        if code.is_time_code:
            self._time_code = code.value
        if in_sequence or not code.is_time_code:
            self._node.receive_code(code.value)

    def _obey(self, line: TesterLine | None, now_ns: int) -> Reply:
        node = self._node
        match line:
            case None:
                return Reply("error", "not understood")
            case Request():
                try:
                    return Reply("ok" if node.request(line, now_ns) else "full")
                except ValueError as error:
                    return Reply("error", str(error))
            case SendCode():
                node.request_code(line.value)
            case SetTimer(count=0):
                return Reply("error", "a timer is longer than zero")
            case SetTimer():
                node.set_timer(line.name, line.ns)
            case Control.RELEASE if not node.held and self._view != "link":
                # A tester's greeting is a release with no hold.
                self._output.append(Text(f"{SIMULATED_BANNER}\r\n".encode()))
            case Control.HOLD | Control.RELEASE:
                node.held = line is Control.HOLD
            case Control.FLUSH:
                node.flush()
            case Control.RESET:
                node.reset()
        return Reply("ok")

    def _work(self, now_ns: int) -> None:
        node = self._node
        node.run_timers(now_ns)
        while True:
            self._serve_events(now_ns)
            data = node.transmit(now_ns)
            if data is None:
                break
            self._output.append(Packet(bytes(self._bench.link.strip) + data, node.ends_with_eep(data)))
        while (value := node.transmit_code()) is not None:
            self._output.append(ControlCode(value))

    def _serve_events(self, now_ns: int) -> None:
        while event := self._node.next_event():
            match event:
                case Step() if self._view == "inside":
                    self._output.append(Insight(frozenset(event.atoms), event.data))
                case Indication():
                    self._print(event, now_ns)
                    self._echo(event, now_ns)
                case StatusIndication(tag=tag) if tag != OWN_TAG:
                    self._print(event, now_ns)
                case CodeIndication():
                    self._print(event, now_ns)

    def _echo(self, message: Indication, now_ns: int) -> None:
        fits = len(message.payload) in self._node.codec.shape(message.kind).sizes
        if self._bench.device.driven_by == "echo" and message.kind is not Kind.COMMAND and fits:
            addresses = self._bench.tester.address, message.application
            self._node.request(
                Request(OWN_TAG, message.kind, message.guaranteed, *addresses, message.payload), now_ns
            )

    def _print(self, line: DeviceLine, now_ns: int) -> None:
        if self._view == "link":
            return
        text = format_line(line).encode() + b"\r\n"
        self._lines_printed += 1
        if self._node.noisy_console and self._lines_printed % _NOISE_EVERY == 1:
            text = _NOISE[self._lines_printed % len(_NOISE)] + b"\n" + text
        if self._node.console_delay_ns:
            heappush(
                self._delayed, (now_ns + self._node.console_delay_ns, next(self._order), True, Text(text))
            )
        else:
            self._output.append(Text(text))


class TelemetrySource:
    """One general message at a time or, if the tester judges by telemetry, three packets of any kind."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._codec = codec_for(bench.layout)
        self._overlapping = bench.device.driven_by == "telemetry"
        # The acks must not come faster than a conforming device has to deal with them.
        period_ns = int(_PERIOD_SHARE * max(bench.timing.resend, 2 * bench.timing.ack_within))
        self._period_ns = period_ns * (2 if self._overlapping else 1)
        self._rounds = self._packets = 0
        self.due_ns = 0

    def requests(self, now_ns: int) -> list[Request]:
        if now_ns < self.due_ns:
            return []
        self.due_ns = now_ns + self._period_ns
        self._rounds += 1
        if not self._overlapping:
            return [self._request(Kind.GENERAL, self._rounds % 2 == 0)]
        # In every other round the two guaranteed packets are of one kind.
        kinds = [DATA_KINDS[(self._rounds + ahead) % 3] for ahead in (0, self._rounds % 2, 2)]
        return [self._request(kind, at < 2) for at, kind in enumerate(kinds)]

    def _request(self, kind: Kind, guaranteed: bool) -> Request:
        """Its payload is a count, so payloads differ for as long as their size allows."""
        device, sizes = self._bench.device, self._codec.shape(kind).sizes
        size = next((each for each in sizes if each >= _USUAL_BYTES), sizes[-1])
        self._packets += 1
        payload = (self._packets % (1 << 8 * size)).to_bytes(size)
        application = (*device.background_applications, device.application)[0]
        return Request(OWN_TAG, kind, guaranteed, self._bench.tester.address, application, payload)
