"""The pins with no SpaceWire on this side: the caller plays timed edges, and gets the design's."""

from collections.abc import Sequence

from spwlink.hdl.link import HdlLink
from spwlink.hdl.model import BusModel, format_us
from spwlink.hdl.settings import HdlSettings
from spwlink.items import Item, Outgoing
from spwlink.link import LinkLostError, UnsupportedError

#: A time in ns, a name and a value. `design` is the level of its pins: 2 for data, plus 1 for strobe.
Signal = tuple[int, str, int]
#: The level of pins of which one is X, U or Z.
UNKNOWN = 4


class EdgeLink(HdlLink):
    def __init__(self, model: BusModel, settings: HdlSettings, simulator: str) -> None:
        super().__init__(model, settings, simulator)
        #: In simulated time, how long the design may take to come out of its reset.
        self.start_within_ns = settings.start_within_ns
        self.capabilities = frozenset()
        self._level = 0

    def start(self) -> None:
        if self._model.attachment != "pins":
            raise LinkLostError("the link is tested at its pins, but this test bench has spw_stream")
        if self._model.version < 2:
            raise LinkLostError(
                "the test bench has an older spw_pins, which cannot drive single edges; get the new one"
                " with `stptester init --hdl`"
            )

    def send(self, item: Outgoing) -> None:
        raise UnsupportedError("this link drives only pin edges, and cannot send packets")

    def receive(self, deadline_ns: int) -> Item | None:
        """Nothing arrives here, and time passes only in `play`."""
        self._require_open()
        return None

    def play(self, edges: Sequence[tuple[int, int]], ns: int, for_host: bytes = b"") -> list[Signal]:
        """Runs for `ns`. An edge is its time from now in ps, and a level. `for_host` goes to spw_link."""
        self._require_open()
        model, numbers, reached_ps = self._model, [], 0
        # Any other test bench would take this for a line of its console.
        if for_host and len(for_host) <= model.console_chars:
            model.tell("L", len(for_host), *for_host)
        self._level = edges[-1][1] if edges else self._level
        for at_ps, level in (*edges, (ns * 1000, self._level)):
            numbers += [at_ps - reached_ps, level]
            reached_ps = at_ps
        model.tell("E", len(edges) + 1, *numbers)
        due_ns = model.now_ns + ns
        try:
            model.answer(ns, self.on_long_wait)
            if model.now_ns != due_ns:
                raise LinkLostError(f"the bus model stopped short of {format_us(due_ns)}")
        except LinkLostError as error:
            self._lost = str(error)
            raise
        model.console.clear()
        return self._settled_signals()

    def _settled_signals(self) -> list[Signal]:
        """Of the pins' changes at one instant only the last counts, so those of this instant must wait."""
        model = self._model
        done = [each for each in model.signals if each[0] < model.now_ns]
        model.signals = [each for each in model.signals if each[0] >= model.now_ns]
        levels = {t: value for t, name, value in done if name == "design"}
        others = [each for each in done if each[1] != "design"]
        return [*((t, "design", level) for t, level in levels.items()), *others]
