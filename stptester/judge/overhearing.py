"""Keeps from an observer the overheard packets that say nothing about the device."""

from stptester.protocol import Describer, Observer, protocol_named
from stptester.records import Record, Start


def observer_for(start: Start, slack_ns: int = 0) -> Observer:
    """The protocol's observer, with its tolerances widened by the clock's resolution too."""
    protocol = protocol_named(start.protocol)
    observer = protocol.observer(start, slack_ns + start.clock_error_ns)
    if not start.overheard:
        return observer
    return _Selective(observer, protocol.describer(start.bench or protocol.settings()))


class _Selective:
    """What is left out stays in the trace as a `log` record, so that another bench file can claim it."""

    def __init__(self, observer: Observer, describer: Describer) -> None:
        self._observer, self._describer = observer, describer

    def observe(self, record: Record, /) -> list[Record]:
        if record.bytes is None or self._describer.identify(bytes.fromhex(record.bytes), record.dir).judged:
            return self._observer.observe(record)
        return [record]

    def deadline_ns(self) -> int:
        return self._observer.deadline_ns()
