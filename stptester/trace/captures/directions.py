"""Which way each frame went: as its file says or, where that cannot be right, as its addresses say."""

from collections import Counter, defaultdict

from stptester.errors import InputError
from stptester.protocol import Describer
from stptester.settings import Bench
from stptester.trace.captures.capture import OPPOSITE, Capture, Frame, Way

MAX_PORTS = 1024

#: How many frames have each pair of a stated way and a way by address.
_Votes = Counter[tuple[Way | None, Way | None]]


class Directions:
    """Give it every frame with `count`, then call `settle`, and then ask `way_of`."""

    def __init__(self, capture: Capture, bench: Bench, describer: Describer) -> None:
        self._capture, self._bench, self._describer = capture, bench, describer
        self._path = bytes(bench.link.path)
        self._votes: dict[str, _Votes] = defaultdict(Counter)
        self._overruled: set[str] = set()
        self._one_way_ports: dict[str, Way] = {}

    def without_path(self, frame: Frame, way: Way | None) -> bytes:
        if frame.bare or way is None:
            return frame.data
        return frame.data.removeprefix(self._path) if way == "out" else frame.data[self._bench.link.strip :]

    def count(self, frame: Frame) -> None:
        way = self._by_address(frame)
        contrary = frame.way and way and way != frame.way
        if contrary and not self._describer.dissect(self.without_path(frame, way), False, way).identity.fits:
            # Path bytes or another protocol can put an address in either place by chance.
            way = None
        self._votes[frame.port][frame.way, way] += 1
        if len(self._votes) > MAX_PORTS:
            raise self._capture.error(f"past the limit of {MAX_PORTS:,} ports", frame.number, frame.file)

    def settle(self) -> None:
        self._refuse_reversed_log()
        for port, votes in self._votes.items():
            if port and _is_contradicted(votes):
                self._overruled.add(port)
            if len(ways := {way for _, way in votes if way}) == 1 and port:
                self._one_way_ports[port] = ways.pop()
        if self._overruled:
            ports = ", ".join(sorted(self._overruled))
            self._capture.warnings.append(
                f"the directions recorded on port {ports} contradict the packets' addresses, so the"
                " addresses are used"
            )
        if len(self._votes) == 2 and len(self._one_way_ports) == 1:
            # One port of a tap shows one direction, so the other port shows the other.
            (way,) = self._one_way_ports.values()
            for port, votes in self._votes.items():
                if not any(by_address for _, by_address in votes):
                    self._one_way_ports[port] = OPPOSITE[way]

    def way_of(self, frame: Frame) -> Way | None:
        """None if nothing tells, as for a packet between other nodes."""
        if frame.way and frame.port not in self._overruled:
            return frame.way
        return self._by_address(frame) or self._one_way_ports.get(frame.port)

    def _by_address(self, frame: Frame) -> Way | None:
        """The way under which more of the packet's addresses are right."""
        dissect = self._describer.dissect
        lead = (
            dissect(self.without_path(frame, "out"), False, "out").right_addresses
            - dissect(self.without_path(frame, "in"), False, "in").right_addresses
        )
        return None if lead == 0 else "out" if lead > 0 else "in"

    def _refuse_reversed_log(self) -> None:
        """A log with no ports is its author's word, so either it or the bench file has to be put right."""
        agreeing, contrary = _tally(self._votes.get("", Counter()))
        if contrary > agreeing:
            raise InputError(
                f"the directions contradict the addresses in {contrary} of {agreeing + contrary} packets:"
                f" 'out' means to the device (0x{self._bench.device.address:02x}). --swap-directions is for a"
                " recording made from the device's side; --bench gives other addresses",
                self._capture.path,
            )


def _tally(votes: _Votes) -> tuple[int, int]:
    return votes["out", "out"] + votes["in", "in"], votes["out", "in"] + votes["in", "out"]


def _is_contradicted(votes: _Votes) -> bool:
    """Mostly wrong, or the same mark on packets that go both ways."""
    agreeing, contrary = _tally(votes)
    return contrary > agreeing or (contrary > 0 and len({stated for stated, _ in votes}) == 1)
