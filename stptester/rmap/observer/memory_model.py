"""What the traffic so far proves about each byte of the scratch memory."""

_UNKNOWN, _KNOWN, _SEVERAL = 0, 1, 2


class MemoryModel:
    """A byte is known, one of several values, or unknown. Offsets count from the start of scratch."""

    def __init__(self, size: int) -> None:
        self._values = bytearray(size)
        self._states = bytearray(size)
        self._choices: dict[int, frozenset[int]] = {}

    def known(self, span: range) -> bytes | None:
        """None unless each of these bytes is."""
        whole = self._states.count(_KNOWN, span.start, span.stop) == len(span)
        return bytes(self._values[span.start : span.stop]) if whole else None

    def knows_any(self, span: range) -> bool:
        return self._states.count(_UNKNOWN, span.start, span.stop) < len(span)

    def choices(self, at: int) -> frozenset[int] | None:
        """None for an unknown byte."""
        if self._states[at] == _SEVERAL:
            return self._choices[at]
        return frozenset({self._values[at]}) if self._states[at] else None

    def contradictions(self, at: int, data: bytes) -> list[int]:
        """The offsets at which memory cannot hold this data."""
        span = range(at, at + len(data))
        if self.known(span) == data or not self.knows_any(span):
            return []
        return [
            offset for offset, value in enumerate(data, at) if value not in (self.choices(offset) or (value,))
        ]

    def learn(self, at: int, data: bytes) -> None:
        self._values[at : at + len(data)] = data
        self._states[at : at + len(data)] = bytes([_KNOWN]) * len(data)

    def admit(self, at: int, choices: frozenset[int] | None) -> None:
        """The byte is now one of these."""
        self._states[at] = _UNKNOWN if choices is None else _KNOWN if len(choices) == 1 else _SEVERAL
        if choices is not None:
            self._values[at], self._choices[at] = min(choices), choices

    def widen(self, at: int, data: bytes) -> None:
        """Each byte is as it was, or as in this data."""
        if self.knows_any(range(at, at + len(data))):
            for offset, value in enumerate(data, at):
                choices = self.choices(offset)
                self.admit(offset, choices and choices | {value})

    def forget(self, span: range | None = None) -> None:
        """By default, everything."""
        start, stop = (
            (0, len(self._states))
            if span is None
            else (max(span.start, 0), min(span.stop, len(self._states)))
        )
        self._states[start:stop] = bytes(max(stop - start, 0))
