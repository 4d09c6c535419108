"""Keeps from an observer the overheard packets that say nothing about the device."""

from stptester.protocol import Describer, suite_named
from stptester.records import Record, Start
from stptester.station.traffic import Observer


def observer_for(start: Start, slack_ns: int = 0) -> Observer:
    """The protocol's observer, with its tolerances widened by the clock's resolution too."""
    protocol = suite_named(start.protocol)
    suite = protocol(start.bench or protocol.settings())
    observer = suite.observer(start, slack_ns + start.clock_error_ns)
    return _Selective(observer, suite.describer) if start.overheard else observer


class _Selective:
    """What is left out stays in the trace as a `log` record, so that another bench file can claim it."""

    def __init__(self, observer: Observer, describer: Describer) -> None:
        self._observer, self._describer = observer, describer

    def observe(self, record: Record, /) -> list[Record]:
        if (
            record.bytes is None
            or self._describer.dissect(bytes.fromhex(record.bytes), False, record.dir).identity.judged
        ):
            return self._observer.observe(record)
        return [record]

    def deadline_ns(self) -> int:
        return self._observer.deadline_ns()
