"""Recorded traffic through the observer again, under other settings or wider tolerances."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from stptester.judge.overhearing import observer_for
from stptester.records import Record, Start


def label_anew(start: Start, records: Iterable[Record], slack_ns: int = 0) -> Iterator[Record]:
    """The same traffic, with the states that `start` gives it."""
    observer = observer_for(start, slack_ns)
    for record in records:
        if record.dir is not None:
            yield from observer.observe(
                replace(record, event="log", packet=None, atoms=(), note="", measured=None)
            )
        elif record.event not in ("state", "delay"):
            yield record
