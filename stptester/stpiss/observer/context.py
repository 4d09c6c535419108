"""What all parts of the observer share."""

from stptester.records import Start
from stptester.stpiss.node.semantics import AckMatcher, id_bits
from stptester.stpiss.observer.labeller import Labeller
from stptester.stpiss.observer.windows import Backlog, Delays, Transmitter, Windows
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind


class Setup:
    """The facts about a recording that hold from its first record to its last."""

    def __init__(self, start: Start) -> None:
        self.bench = Bench.of(start.bench)
        self.profile = self.bench.device.profile
        self.codec = codec_for(self.bench.layout)
        self.matcher = AckMatcher(self.codec)
        #: How many packet ids an ack can tell apart.
        self.id_count = 1 << id_bits(self.codec)
        self.driven_by = start.driven_by
        self.has_console = "console" in (start.observable or ())
        #: Whether a script drives the unit, which may then answer with messages of its own.
        self.scripted = bool(start.scenario and start.scenario.scripted)

    def steady(self, data: bytes) -> bytes:
        """A packet from the device, in a form that is the same for each of its legal resends."""
        return self.codec.blanked(data, self.profile.resend_may_change)


class Context(Setup):
    """With what the traffic changes. `slack_ns` is by how much the time between two records may be wrong."""

    def __init__(self, start: Start, slack_ns: int) -> None:
        super().__init__(start)
        self.slack_ns = slack_ns
        self.delays = Delays(start, self.bench, self.codec.shape(Kind.GENERAL))
        self.transmitter = Transmitter(self.bench.timing)
        self.backlog = Backlog(self.bench)
        self.windows = Windows(self.bench, self.delays, self.transmitter, self.backlog, slack_ns)
        self.labeller = Labeller()
