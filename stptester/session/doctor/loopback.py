"""`doctor --loopback`: whether the adapter and its driver carry packets unchanged, with no device."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median_low

from msgspec.structs import replace

from spwlink import Capability, ControlCode, Disturbance, Item, Link, LinkError, Packet
from stptester.errors import BenchLostError
from stptester.findings import Finding, fix, note, ok
from stptester.protocol import Tester
from stptester.session.doctor.inferences import Inference, Inferences
from stptester.session.doctor.link_state import runs
from stptester.session.session import Session
from stptester.settings import Bench
from stptester.station.station import open_link
from stptester.text import SECOND, count_bytes, format_ms

PATIENCE_NS = 2 * SECOND

_NEWS_NS = SECOND // 20
_TRIPS = 20
_IN_A_ROW = 32
_SHOWN_BYTES = 24


class _Broken(Exception):
    """The packets did not cross as they were sent."""


@dataclass(frozen=True)
class _Way:
    name: str
    sender: Link
    receiver: Link


def check_loopback(session: Session) -> Iterator[Finding]:
    """Stops at the first fault, so nothing but one correct message is sent until the loop is proven."""
    bench, cable = session.bench, _Cable(session.bench, session.tester)
    session.close()  # It may hold the link that is opened below.
    is_brick = bench.link.scheme == "star"
    subject = "link"
    try:
        with ExitStack() as opened:
            ways = _open_ways(bench, is_brick, opened)
            yield ok("link", f"{bench.link.url} is open{', with links 1 and 2' if is_brick else ''}.")
            for way in ways:
                subject = way.name
                yield from cable.check(way)
            if is_brick:
                subject = "time-codes"
                yield cable.check_channel_0(ways[0])
    except _Broken as broken:
        needs = (
            "a cable between links 1 and 2" if is_brick else "a far end that sends each packet straight back"
        )
        yield fix(subject, str(broken), f"This check needs {needs}, and no device.")
    except (LinkError, BenchLostError) as error:
        yield fix(subject, str(error))
    else:
        reason = ": both links share one counter" if is_brick else ""
        yield note("time-codes", f"Time-codes were not checked{reason}.")
    if is_brick:
        yield from cable.inferences.findings()


def _open_ways(bench: Bench, is_brick: bool, opened: ExitStack) -> list[_Way]:
    if not is_brick:
        link = opened.enter_context(open_link(bench))
        return [_Way("loop", link, link)]
    one, two = (opened.enter_context(open_link(_on_link(bench, number))) for number in (1, 2))
    return [_Way("1 to 2", one, two), _Way("2 to 1", two, one)]


def _on_link(bench: Bench, number: int) -> Bench:
    brick, _, query = bench.link.url.strip().partition("?")
    others = [option for option in query.split("&") if option and not re.match(r"(?i)\s*link\s*=", option)]
    url = f"{brick}?{'&'.join([*others, f'link={number}'])}"
    return replace(bench, link=replace(bench.link, url=url))


class _Cable:
    def __init__(self, bench: Bench, tester: Tester) -> None:
        self.inferences = Inferences()
        self._tester = tester
        self._path, self._strip = bytes(bench.link.path), bench.link.strip

    def check(self, way: _Way) -> Iterator[Finding]:
        _await_running(way.sender)
        with self.inferences.relying_on(Inference.CHANNELS, Inference.ROUTING):
            trips_ns = [self._cross(way, [self._message()]) for _ in range(_TRIPS)]
        times = f"median {format_ms(median_low(trips_ns))}, longest {format_ms(max(trips_ns))}"
        yield ok(way.name, f"{_TRIPS} small packets crossed: {times}.")
        sized = [Packet(data) for data in self._tester.harmless_packets(every_size=True)]
        for packet in sized:
            self._cross(way, [packet])
        sizes = ", ".join(map(str, sorted({len(packet.data) for packet in sized})))
        yield ok(way.name, f"Packets of {sizes} bytes crossed unchanged.")
        self._cross(way, [self._message() for _ in range(_IN_A_ROW)])
        yield ok(way.name, f"{_IN_A_ROW} packets in a row crossed in order.")
        if Capability.EEP in way.sender.capabilities:
            self._cross(way, [Packet(self._message().data, eep=True), self._message()])
            yield ok(way.name, "An EEP arrived as an EEP, and the next packet was whole.")
        if Capability.RESTART in way.sender.capabilities:
            with self.inferences.relying_on(Inference.STOP):
                self._restart(way)
            yield ok(way.name, "After a link restart, a packet crossed again.")

    def check_channel_0(self, way: _Way) -> Finding:
        began_ns = way.sender.now_ns()
        with self.inferences.relying_on(Inference.CHANNEL_0):
            way.sender.send(ControlCode(0))
            took_ns = way.sender.now_ns() - began_ns
            self._cross(way, [self._message()])
            echoed = any(isinstance(item, ControlCode) for item in _news(way.sender))
            self.inferences.record(Inference.NO_ECHO, not echoed)
            self._restart(way)
        return ok("time-codes", f"Their channel opened in {format_ms(took_ns)}, and packets still crossed.")

    def _restart(self, way: _Way) -> None:
        way.sender.restart()
        _await_running(way.sender)
        noticed = any(isinstance(item, Disturbance) for item in _news(way.receiver))
        if way.receiver is not way.sender and not noticed:
            raise _Broken("The link was restarted, but its other end saw no disconnection.")
        self._cross(way, [self._message()], restarted=True)

    def _message(self) -> Packet:
        return Packet(self._tester.harmless_packets(every_size=False)[0])

    def _cross(self, way: _Way, packets: list[Packet], restarted: bool = False) -> int:
        """How long they took. Raises _Broken."""
        began_ns = way.sender.now_ns()
        for packet in packets:
            way.sender.send(Packet(self._path + packet.data, packet.eep))
        for packet in packets:
            self._compare(packet, _next_packet(way.receiver, len(packet.data), restarted))
        return way.sender.now_ns() - began_ns

    def _compare(self, sent: Packet, got: Packet) -> None:
        # A router takes the path off, and a plain cable leaves it on.
        if got.data[self._strip :] != sent.data and got.data != self._path + sent.data:
            raise _Broken(f"Sent {_shown(sent.data)}, but got {_shown(got.data)}.")
        if got.eep != sent.eep:
            markers = ("EEP", "EOP") if sent.eep else ("EOP", "EEP")
            raise _Broken("A packet ended by {} arrived ended by {}.".format(*markers))


def _await_running(link: Link) -> None:
    if not runs(link):
        raise _Broken("The SpaceWire link does not run.")


def _news(link: Link) -> list[Item]:
    deadline_ns, items = link.now_ns() + _NEWS_NS, []
    while link.now_ns() < deadline_ns and (item := link.receive(deadline_ns)):
        items.append(item)
    return items


def _next_packet(link: Link, size: int, restarted: bool) -> Packet:
    patience_ns = PATIENCE_NS + 2 * _IN_A_ROW * link.latency_ns + 2 * size * link.byte_ns
    deadline_ns = link.now_ns() + patience_ns
    while item := link.receive(deadline_ns):
        if isinstance(item, Packet):
            return item
        # The far end of a restarted link sees a disconnection.
        if isinstance(item, Disturbance) and not restarted:
            raise _Broken(f"The link was disturbed: {item.cause}.")
        if link.now_ns() > deadline_ns:
            break
    raise _Broken(f"A packet of {count_bytes(size)} did not arrive in {format_ms(patience_ns)}.")


def _shown(data: bytes) -> str:
    return f"{data[:_SHOWN_BYTES].hex()}{'...' * (len(data) > _SHOWN_BYTES)} ({count_bytes(len(data))})"
