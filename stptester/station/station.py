"""The bench's link and console as one stream of arrivals, with the host's own stalls among them."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import spwlink
from spwlink import Capability, Item, LinkError, Packet, Text, UrlError
from stptester.errors import BenchError, InputError
from stptester.records import View
from stptester.station.console_port import ConsolePort
from stptester.stpiss.node.console import LineSplitter
from stptester.stpiss.settings import Bench, Driver
from stptester.text import MILLISECOND

# Waiting in short slices keeps the console read, and shows up a host that stood still.
_SLICE_NS = MILLISECOND
_SHORTEST_STALL_NS = MILLISECOND


class BenchLostError(BenchError):
    """The link or the console has to be opened again."""


@dataclass(frozen=True, slots=True)
class Line:
    text: str


@dataclass(frozen=True, slots=True)
class Stall:
    ns: int


@dataclass(frozen=True)
class Abilities:
    capabilities: frozenset[Capability]
    observable: tuple[View, ...]
    driven_by: Driver

    @classmethod
    def of(cls, bench: Bench, capabilities: frozenset[Capability]) -> Self:
        # A simulated device has a console of its own, so a bench file can be tried on it unchanged.
        has_console = Capability.CONSOLE in capabilities or (
            bool(bench.device.console) and not bench.simulated
        )
        seen: dict[View, bool] = {
            "link": True,
            "console": has_console,
            "inside": Capability.INSIGHT in capabilities,
        }
        driven_by = bench.device.driven_by or "console"
        if driven_by == "console" and not has_console:
            driven_by = "nothing"
        return cls(capabilities, tuple(view for view in seen if seen[view]), driven_by)

    @classmethod
    def foreseen(cls, bench: Bench) -> Self:
        """Without touching hardware. Raises InputError for a bad URL."""
        try:
            capabilities = spwlink.capabilities_of(bench.link.url)
            if capabilities is None:
                with spwlink.open_link(bench.link.url, bench) as link:
                    capabilities = link.capabilities
        except UrlError as error:
            raise InputError(str(error)) from error
        except LinkError:
            capabilities = frozenset()
        return cls.of(bench, capabilities)


class Station:
    def __init__(self, bench: Bench, link: spwlink.Link, console: ConsolePort | None = None) -> None:
        self.link = link
        self.now_ns = link.now_ns
        self.abilities = Abilities.of(bench, link.capabilities)
        self._console = console
        self._path, self._strip = bytes(bench.link.path), bench.link.strip
        self._lines = LineSplitter()
        self._ready: deque[Item | Line | Stall] = deque()
        self._looked_ns = self._console_read_ns = link.now_ns()

    @classmethod
    def open(cls, bench: Bench) -> Self:
        try:
            link = spwlink.open_link(bench.link.url, bench)
        except UrlError as error:
            raise InputError(str(error)) from error
        except LinkError as error:
            raise BenchLostError(f"cannot open the link: {error}") from error
        if not bench.device.console or bench.simulated:
            return cls(bench, link)
        try:
            return cls(bench, link, ConsolePort(bench.device.console, bench.device.console_baud))
        except OSError as error:
            link.close()
            raise BenchLostError(f"cannot open the console: {error}") from error

    def start_watching(self) -> None:
        """The time between two scenarios is no stall."""
        self._looked_ns = self.now_ns()

    def send(self, item: Packet | spwlink.ControlCode | Text) -> None:
        if self._path and isinstance(item, Packet):
            item = Packet(self._path + item.data, item.eep)
        try:
            self.link.send(item)
        except LinkError as error:
            raise _lost("link", error) from error

    def restart_link(self) -> None:
        try:
            self.link.restart()
        except LinkError as error:
            raise _lost("link", error) from error
        # The adapter's own time over a restart hides nothing that is judged.
        self.start_watching()

    def write_line(self, text: str) -> None:
        data = text.encode() + b"\n"
        if self._console is None:
            self.send(Text(data))
            return
        try:
            self._console.write(data)
        except OSError as error:
            raise _lost("console", error) from error

    def receive(self, deadline_ns: int) -> Item | Line | Stall | None:
        while not self._ready:
            if self.link.virtual:
                if not self._take(deadline_ns):
                    return None
            elif not self._look(deadline_ns):
                return None
        return self._ready.popleft()

    def close(self) -> None:
        with suppress(LinkError):
            self.link.close()
        if self._console is not None:
            self._console.close()

    def _look(self, deadline_ns: int) -> bool:
        """One slice of real time. False once the deadline has come with nothing waiting."""
        began_ns = self.now_ns()
        waited_ns = max(min(deadline_ns - began_ns, _SLICE_NS), 0)
        took = self._take(began_ns + waited_ns)
        now_ns = self.now_ns()
        away_ns, self._looked_ns = now_ns - self._looked_ns, now_ns
        if away_ns - waited_ns > _SHORTEST_STALL_NS:
            self._ready.appendleft(Stall(away_ns))
        if self._console is not None and (not took or now_ns - self._console_read_ns > _SLICE_NS):
            self._console_read_ns = now_ns
            try:
                self._ready.extend(map(Line, self._lines.feed(self._console.read())))
            except OSError as error:
                raise _lost("console", error) from error
        return bool(self._ready) or now_ns < deadline_ns

    def _take(self, deadline_ns: int) -> bool:
        try:
            item = self.link.receive(deadline_ns)
        except LinkError as error:
            raise _lost("link", error) from error
        if isinstance(item, Text):
            self._ready.extend(map(Line, self._lines.feed(item.data)))
        elif self._strip and isinstance(item, Packet):
            self._ready.append(Packet(item.data[self._strip :], item.eep))
        elif item is not None:
            self._ready.append(item)
        return item is not None


def _lost(what: str, error: Exception) -> BenchLostError:
    return BenchLostError(f"the {what} was lost: {error}")
