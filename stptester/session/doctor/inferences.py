"""What the Brick's driver assumes (docs/reference/links.md), and what a loopback check showed of each."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from stptester.findings import Finding, note, ok


class Inference(StrEnum):
    CHANNELS = "Link n is on channel n or, on a Mk2 or Mk2S, behind a leading byte on channel 1"
    ROUTING = "The ports behind the channels count up from the one that port 0 is routed to"
    STOP = "Stopping a link drops it, and the status register keeps the error"
    CHANNEL_0 = "Channel 0 comes free within 10 s of configuring, and can be handed back"
    NO_ECHO = "Time-codes that the host sent do not come back"
    COUNTER = "A time-code out of sequence sets the counter and is not sent"
    CODES_IN = "Received time-codes reach channel 0"
    UNPLUGGED = "An unplugged Brick makes a call fail"


class Inferences:
    def __init__(self) -> None:
        self._held: dict[Inference, bool] = {}

    def record(self, inference: Inference, held: bool) -> None:
        self._held[inference] = held and self._held.get(inference, True)

    @contextmanager
    def relying_on(self, *inferences: Inference) -> Iterator[None]:
        """They held if the block ends well."""
        held = False
        try:
            yield
            held = True
        finally:
            for inference in inferences:
                self.record(inference, held)

    def findings(self) -> Iterator[Finding]:
        for inference in Inference:
            if inference not in self._held:
                yield note("inference", f"Not checked: {inference}.")
            elif self._held[inference]:
                yield ok("inference", f"Held: {inference}.")
            else:
                yield note(
                    "inference",
                    f"This assumption about the adapter may be wrong, because its check failed: {inference}.",
                )
