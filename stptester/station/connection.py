"""A bench that is opened when it is first needed, and again after it was lost."""

from collections.abc import Callable
from contextlib import suppress

import spwlink
from spwlink import Link, LinkError, UrlError
from stptester.errors import BenchLostError, InputError
from stptester.settings import Bench
from stptester.station.station import Abilities, Station, open_link

OpenStation = Callable[[Bench, Link | None], Station]


class Connection:
    """Knows the bench's abilities without touching hardware. Raises InputError for a bad URL."""

    def __init__(self, bench: Bench, open_station: OpenStation = Station.open) -> None:
        self.station: Station | None = None
        self._bench = bench
        self._open_station = open_station
        self._link: Link | None = None
        self.abilities = self._abilities()

    def open(self) -> Station:
        if self.station is None:
            link, self._link = self._link, None
            self.station = self._open_station(self._bench, link)
        return self.station

    def close(self) -> None:
        for opened in (self.station, self._link):
            if opened is not None:
                with suppress(LinkError):
                    opened.close()
        self.station = self._link = None

    def _abilities(self) -> Abilities:
        """A plug-in's link tells them only once it is open, so it is kept for the first scenario."""
        try:
            known = spwlink.capabilities_of(self._bench.link.url)
        except UrlError as error:
            raise InputError(str(error)) from error
        if known is not None:
            return Abilities.of(self._bench, known)
        with suppress(BenchLostError):
            self._link = open_link(self._bench)
        if self._link is None:
            return Abilities.of(self._bench, frozenset())
        return Abilities.of(self._bench, self._link.capabilities, self._link.simulated)
