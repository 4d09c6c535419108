"""Steps at the design's pins."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from stptester import protocol
from stptester.bench.steps import Wait, duration_ns
from stptester.errors import BenchLostError, Unsupported
from stptester.findings import Finding, fix, note, ok
from stptester.logic.parser import parse
from stptester.records import Check, Record
from stptester.spacewire.observer.host import TIME_VALUES
from stptester.spacewire.observer.link import ERROR_WAIT_NS, OVERDUE_NS, READY_NS
from stptester.spacewire.settings import PORT_OF_ATOM, Bench
from stptester.spacewire.tester.peer import Peer
from stptester.spacewire.tester.player import Player, payload
from stptester.spacewire.tester.steps import Enter, Host, Measure, Play, Until
from stptester.spacewire.tester.timers import Timers
from stptester.spacewire.wire.symbols import (
    Controls,
    Symbol,
)

#: A time-code that a design should not send has then shown.
_TICK_NS = 3500
_NO_START = (
    "The design's pins never moved. Check its clock and its reset, that LinkStart or AutoStart is set,"
    " and that d_in and s_in of the bus model are the design's outputs."
)


class PinConductor(protocol.Conductor):
    traffic: Peer

    def __init__(self, bench: Bench, peer: Peer, checks: Sequence[Check]) -> None:
        self._checked = {atom for each in checks if not each.invariant for atom in parse(each.formula).atoms}
        self.traffic = self._peer = peer
        self._bench, self._settings = bench, bench.spacewire
        self._link = peer.link
        self._timers = Timers(peer, self._settings.starts_by_itself)
        self._player = Player(peer, self._settings.max_rate)
        self._from_host = payload()
        self._host_time = 0
        #: Whether the link is not where the steps need it, so that they are left out until the next `enter`.
        self._astray = False

    def open(self, greet: bool, revive: bool) -> bool:
        peer, pins = self._peer, self._link.pins
        if self._settings.connected:
            peer.mark("controls", self._settings.usual_controls)
        while not pins.starts and peer.now_ns() < peer.edges.start_within_ns:
            peer.call_out(lambda: pins.starts)
        if self._settings.connected and peer.driven is None:
            raise BenchLostError(
                "connected under [spacewire] names a host side, but the test bench has no spw_link with a"
                " running clk; connect that, or say connected = []"
            )
        if not pins.starts:
            raise BenchLostError(_NO_START)
        self._astray = not peer.connect(Enter("run"))
        return True

    def perform(self, planned: Iterable[Any]) -> None:
        for atom, port in PORT_OF_ATOM.items():
            if atom in self._checked and (why := self._why_undriven(port)):
                raise Unsupported(why)
        for step in planned:
            if isinstance(step, Enter):
                self._astray = not self._enter(step)
            elif not self._astray:
                self._perform(step)

    def finish_steps(self) -> None:
        self._peer.await_reaction()

    def close(self, alive: bool, cut_short: bool) -> None:
        peer, link = self._peer, self._link
        peer.set_controls(self._settings.usual_controls)
        if link.is_running and not link.is_provoked:
            peer.run_for(peer.drop_ns)  # A stop shows only after a while.
        if link.is_running and not link.is_provoked:
            peer.mark("handshake", True)
        else:
            peer.connect(Enter("run"), closing=True)
        peer.run_for(1)

    def examine(self, records: Sequence[Record]) -> Iterator[Finding]:
        self.open(greet=True, revive=False)
        if self._astray:
            advice = (
                "Check that data and strobe are not swapped, and the clock frequency that the codec is told."
            )
            yield fix("device", "The design sends, but the link does not reach Run.", advice)
            return
        rate = 1000 / max(self._link.pins.bit_ns, 1)
        yield ok(
            "device",
            f"The link runs. It sends at {rate:.0f} Mbit/s, and grants {self._link.granted} credits.",
        )
        if why := self._settings.why_unconnected("data") or self._why_undriven("data"):
            yield note("host", f"The rules about lost data are skipped: each {why}.")
            return
        self.perform([Play(("data", "data", "eop")), Host("offer"), Until("drained")])
        self._peer.run_for(1)
        if wrong := next((each for each in records if "compared" in each.atoms and each.note), None):
            advice = "Check the wiring of rx_* and tx_*, read_latency, and that EOP is 0x100 and EEP 0x101."
            yield fix("host", f"A packet did not cross the codec: {wrong.labels[0]}; {wrong.note}.", advice)
        else:
            yield ok("host", "A packet crossed the codec in each direction.")

    def _perform(self, step: protocol.Step) -> None:
        match step:
            case Play():
                if not self._player.play(step):
                    self._starve()
            case Host():
                self._act_as_host(step)
            case Until():
                self._until(step.until)
            case Measure():
                self._timers.measure(step.measure)
            case Wait("settled"):
                self._until("drained")
            case Wait():
                self._peer.run_for(duration_ns(step.wait, self._bench.timings().by_name))

    def _enter(self, step: Enter) -> bool:
        peer, pins = self._peer, self._link.pins
        if step.enter in ("connecting", "run"):
            return peer.connect(step)
        if step.enter == "error-wait":
            self._timers.require_prompt_start()
        peer.await_reaction()
        if not (pins.is_sending or pins.is_falling or peer.connect(Enter("run"))):
            return False
        peer.break_link()
        if pins.is_sending:
            return False
        if step.enter in ("error-wait", "ready"):
            wait_ns = ERROR_WAIT_NS if step.enter == "error-wait" else READY_NS
            return not peer.run_for(pins.last_edge_ns + wait_ns - peer.now_ns(), lambda: pins.is_sending)
        if self._await_start() or step.enter == "listening":
            return True
        if not self._settings.starts_by_itself:
            raise Unsupported("needs a design that starts by itself (LinkStart); this one waits for a NULL")
        return False

    def _await_start(self) -> bool:
        return self._peer.run_for(2 * OVERDUE_NS + 1, lambda: self._link.pins.is_sending)

    def _starve(self) -> None:
        self._astray = True
        if self._link.is_running:
            if why := self._settings.why_unconnected("data") or self._why_undriven("data"):
                raise Unsupported(
                    "the design granted no more credit, perhaps because its host did not read; to find out,"
                    f" this test {why}"
                )
            self._peer.mark("starved")

    def _why_undriven(self, port: str) -> str:
        """A test bench may leave open what the bench file names."""
        bit, name = (1, "rx_valid") if port == "data" else (2, "tick_out")
        is_undriven = port in self._settings.connected and not (self._peer.driven or 0) & bit
        return (
            f"needs the port {name} of spw_link, which the test bench does not drive" if is_undriven else ""
        )

    def _act_as_host(self, step: Host) -> None:
        peer, usual = self._peer, self._settings.usual_controls
        if why := self._why_undriven({"offer": "data", "stall": "data", "tick": "ticks"}.get(step.host, "")):
            raise Unsupported(why)
        if step.host == "offer":
            for _ in range(step.length):
                peer.mark("offered", next(self._from_host))
            peer.mark("offered", Symbol.EEP if step.eep else Symbol.EOP)
            peer.run_for(1)
        elif step.host == "tick":
            self._host_time = (self._host_time + 1) % TIME_VALUES
            peer.mark("tick", self._host_time)
            peer.run_for(_TICK_NS)
            peer.run_for(self._peer.host_ns, lambda: self._link.tick_ns is None)
        else:
            controls = {
                "stall": usual & ~Controls.READ,
                "idle": Controls.READ,
                "auto-start": Controls.READ | Controls.AUTO_START,
                "disable": usual | Controls.DISABLE,
            }
            peer.set_controls(controls.get(step.host, usual))

    def _until(self, event: str) -> None:
        peer, link = self._peer, self._link
        if event == "starts":
            self._await_start()
        elif event == "stops":
            peer.run_for(
                peer.drop_ns if link.is_provoked else OVERDUE_NS + 2000, lambda: not link.pins.is_sending
            )
        elif event == "full":
            self._player.fill()
        elif link.is_running:
            self._drain()

    def _drain(self) -> None:
        """Waits for as long as the codec makes progress, and then a little for what it should not give."""
        link = self._link

        def owed() -> int:
            to_send = len(link.transmitted.due) if link.credit > 0 else 0
            return len(link.received.due) + len(link.ticks.due) + to_send

        def is_done() -> bool:
            return not (
                link.received.due.owed()
                or link.ticks.due.owed()
                or (link.credit > 0 and link.transmitted.due)
            )

        before = None
        while before != (before := owed()) and not self._peer.run_for(self._peer.host_ns, is_done):
            pass
        self._peer.run_for(self._peer.drop_ns)
        self._peer.mark("drained")
