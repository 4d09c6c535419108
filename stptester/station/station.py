"""The bench's link and console as one stream of arrivals, with the host's own stalls among them."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import spwlink
from spwlink import Capability, DesignStoppedError, Item, LinkError, Packet, Text, UrlError
from stptester.errors import BenchLostError, DeviceStopped, InputError, Unsupported
from stptester.records import View
from stptester.settings import Bench, Driver
from stptester.station.console_port import ConsolePort
from stptester.station.lines import LineSplitter
from stptester.text import MILLISECOND

# Waiting in short slices keeps the console read, and shows up a host that stood still.
_SLICE_NS = MILLISECOND
_SHORTEST_STALL_NS = MILLISECOND
_SLICES_PER_TIMING = 5


@dataclass(frozen=True, slots=True)
class Line:
    text: str


@dataclass(frozen=True, slots=True)
class Stall:
    ns: int


@dataclass(frozen=True)
class LinkTraits:
    """What a bench's link can do, and what lies behind it."""

    capabilities: frozenset[Capability]
    observable: tuple[View, ...]
    driven_by: Driver
    #: Whether the link leads to a simulation.
    simulated: bool
    #: Whether hardware can come to harm, through the link or through a console port beside it.
    hardware: bool
    #: Whether these are the most that the link may have, since it was not opened.
    assumed: bool = False
    #: The program that simulates the device, if each opening of the link starts it anew.
    simulator: str = ""
    #: Whether time is simulated, so that any number of such links can be open at once.
    virtual_time: bool = False
    #: Those of the simulator's build, which only the first opening of the link runs.
    warnings: tuple[str, ...] = ()

    @property
    def fresh_each_scenario(self) -> bool:
        """Whether each scenario meets a new device, and so owes nothing to those before it."""
        return bool(self.simulator)

    @classmethod
    def of_link(cls, bench: Bench, link: spwlink.Link) -> Self:
        traits = cls.of(bench, link.capabilities, link.simulated)
        warnings = tuple(str(each) for each in link.simulator_messages() if not each.error)
        return replace(traits, simulator=link.simulator, virtual_time=link.virtual, warnings=warnings)

    @classmethod
    def of(
        cls, bench: Bench, capabilities: frozenset[Capability], simulated: bool = False, assumed: bool = False
    ) -> Self:
        # The built-in simulator has a console of its own, so a bench file can be tried on it unchanged.
        has_port = bool(bench.application().console) and not bench.has_built_in_device
        has_console = has_port or Capability.CONSOLE in capabilities
        seen: dict[View, bool] = {
            "link": True,
            "console": has_console,
            "inside": Capability.INSIGHT in capabilities,
        }
        driven_by = bench.application().driven_by or "console"
        if driven_by == "console" and not has_console:
            driven_by = "nothing"
        views = tuple(view for view in seen if seen[view])
        return cls(capabilities, views, driven_by, simulated, has_port or not simulated, assumed)


def open_link(bench: Bench) -> spwlink.Link:
    """Leaves the console closed: opening a serial port raises DTR, which resets some boards."""
    try:
        return spwlink.open_link(bench.link.url, bench)
    except UrlError as error:
        raise InputError(str(error)) from error
    except LinkError as error:
        raise BenchLostError(f"cannot open the link: {error}") from error


def open_console(bench: Bench) -> ConsolePort | None:
    application = bench.application()
    if not application.console or bench.has_built_in_device:
        return None
    try:
        return ConsolePort(application.console, application.console_baud)
    except OSError as error:
        raise BenchLostError(f"cannot open the console: {error}") from error


class Station:
    def __init__(self, bench: Bench, link: spwlink.Link, console: ConsolePort | None = None) -> None:
        self.link = link
        self.now_ns = link.now_ns
        self.traits = LinkTraits.of_link(bench, link)
        self.console = console
        #: Sees each arriving packet before `strip`, so that `doctor` can recognise a wrong one.
        self.tap: Callable[[Packet], None] | None = None
        self._path, self._strip = bytes(bench.link.path), bench.link.strip
        self._lines = LineSplitter()
        self._virtual_slice_ns = max(
            min(filter(None, bench.timings().by_name.values())) // _SLICES_PER_TIMING, 1
        )
        self._ready: deque[Item | Line | Stall] = deque()
        self._looked_ns = self._console_read_ns = link.now_ns()

    @classmethod
    def open(cls, bench: Bench, link: spwlink.Link | None = None) -> Self:
        """Opens the link too, unless it is given."""
        link = link or open_link(bench)
        try:
            return cls(bench, link, open_console(bench))
        except BaseException:
            link.close()
            raise

    def start_watching(self) -> None:
        """The time between two scenarios is no stall."""
        self._looked_ns = self.now_ns()

    def send(self, item: Packet | spwlink.ControlCode | Text) -> None:
        if self._path and isinstance(item, Packet):
            item = Packet(self._path + item.data, item.eep)
        try:
            self.link.send(item)
        except LinkError as error:
            raise bench_error("link", error) from error

    def send_all(self, packets: list[Packet]) -> None:
        if self._path:
            packets = [Packet(self._path + each.data, each.eep) for each in packets]
        try:
            self.link.send_all(packets)
        except LinkError as error:
            raise bench_error("link", error) from error

    def restart_link(self) -> None:
        try:
            self.link.restart()
        except LinkError as error:
            raise bench_error("link", error) from error
        # The adapter's own time over a restart hides nothing that is judged.
        self.start_watching()

    def expect_time_codes(self) -> None:
        try:
            self.link.expect_time_codes()
        except spwlink.UnsupportedError as error:
            raise Unsupported(str(error)) from error
        except LinkError as error:
            raise bench_error("link", error) from error

    def write_line(self, text: str) -> None:
        data = text.encode() + b"\n"
        if self.console is None:
            self.send(Text(data))
            return
        try:
            self.console.write(data)
        except OSError as error:
            raise bench_error("console", error) from error

    def receive(self, deadline_ns: int) -> Item | Line | Stall | None:
        while not self._ready:
            if self.link.virtual:
                if not self._advance(deadline_ns):
                    return None
            elif not self._look(deadline_ns):
                return None
        return self._ready.popleft()

    def close(self) -> None:
        with suppress(LinkError):
            self.link.close()
        if self.console is not None:
            self.console.close()

    def _advance(self, deadline_ns: int) -> bool:
        """Virtual time, in slices if a console has to be read meanwhile. False once the deadline has come."""
        if self.console is None:
            return self._take(deadline_ns)
        took = self._take(min(deadline_ns, self.now_ns() + self._virtual_slice_ns))
        self._read_console(self.console)
        return took or bool(self._ready) or self.now_ns() < deadline_ns

    def _read_console(self, console: ConsolePort) -> None:
        try:
            self._ready.extend(map(Line, self._lines.feed(console.read())))
        except OSError as error:
            raise bench_error("console", error) from error

    def _look(self, deadline_ns: int) -> bool:
        """One slice of real time. False once the deadline has come with nothing waiting."""
        began_ns = self.now_ns()
        waited_ns = 0 if deadline_ns <= began_ns else min(deadline_ns - began_ns, _SLICE_NS)
        took = self._take(began_ns + waited_ns)
        now_ns = self.now_ns()
        away_ns, self._looked_ns = now_ns - self._looked_ns, now_ns
        if away_ns - waited_ns > _SHORTEST_STALL_NS:
            self._ready.appendleft(Stall(away_ns))
        if self.console is not None and (not took or now_ns - self._console_read_ns > _SLICE_NS):
            self._console_read_ns = now_ns
            self._read_console(self.console)
        return bool(self._ready) or now_ns < deadline_ns

    def _take(self, deadline_ns: int) -> bool:
        try:
            item = self.link.receive(deadline_ns)
        except LinkError as error:
            raise bench_error("link", error) from error
        if self.tap and isinstance(item, Packet):
            self.tap(item)
        if isinstance(item, Text):
            self._ready.extend(map(Line, self._lines.feed(item.data)))
        elif self._strip and isinstance(item, Packet):
            self._ready.append(Packet(item.data[self._strip :], item.eep))
        elif item is not None:
            self._ready.append(item)
        return item is not None


def bench_error(what: str, error: Exception) -> BenchLostError:
    if isinstance(error, DesignStoppedError):
        return DeviceStopped(str(error))
    return BenchLostError(f"the {what} was lost: {error}")
