"""The facts about a recording that hold from its first record to its last."""

from dataclasses import dataclass

from stptester.records import Start
from stptester.settings import Driver
from stptester.stpiss.node.profile import Profile
from stptester.stpiss.node.semantics import AckMatcher
from stptester.stpiss.settings import Bench
from stptester.stpiss.wire.codec import Codec, codec_for


@dataclass(frozen=True)
class Setup:
    bench: Bench
    codec: Codec
    matcher: AckMatcher
    driven_by: Driver
    has_console: bool
    profile: Profile
    #: Whether a script drives the unit, which may then answer with messages of its own.
    scripted: bool

    @classmethod
    def of(cls, start: Start) -> "Setup":
        bench = Bench.of(start.bench)
        codec = codec_for(bench.layout)
        return cls(
            bench,
            codec,
            AckMatcher(codec),
            start.driven_by,
            has_console="console" in (start.observable or ()),
            profile=bench.device.profile,
            scripted=bool(start.scenario and start.scenario.scripted),
        )

    def steady(self, data: bytes) -> bytes:
        """A packet from the device, in a form that is the same for each of its legal resends."""
        return self.codec.blanked(data, self.profile.resend_may_change)
