"""When each direction was being recorded, in a capture of several files."""

from collections import defaultdict

from stptester.trace.captures.capture import OPPOSITE, Capture, Frame, Way


class Listening:
    """Recorders are started and stopped one by one, and a file shows that its own ran only within its span.

    Give it every frame with `count`, and then ask `lacks_other_half` in time order.
    """

    def __init__(self, capture: Capture, answer_within_ns: int) -> None:
        self._capture, self._within_ns = capture, answer_within_ns
        self._files: dict[Way | None, set[str]] = defaultdict(set)
        self._lacking = False

    def count(self, frame: Frame, way: Way | None) -> None:
        self._files[way].add(frame.file)

    def lacks_other_half(self, frame: Frame, way: Way, *, is_answer: bool) -> bool:
        """Whether this packet's answer, or what it answers, may have passed unrecorded."""
        t, files = frame.time_ns, self._files[OPPOSITE[way]]
        if not frame.file or not files:
            return False
        margin_ns = self._within_ns + self._capture.resolution_ns
        # After a stretch that one recorder missed, its first packet may not be the first answer that was due.
        before_ns = 0 if self._lacking else margin_ns
        after_ns = margin_ns if is_answer else 0
        self._lacking = not any(
            first_ns - before_ns <= t < last_ns + after_ns + (file != frame.file)
            for file, (first_ns, last_ns) in self._capture.spans.items()
            if file in files
        )
        return self._lacking
