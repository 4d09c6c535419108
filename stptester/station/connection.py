"""A bench that is opened when it is first needed, and again after it was lost."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

import spwlink
from spwlink import Capability, Link, LinkError, LinkUrl, UrlError
from spwlink.hdl.settings import Commands, HdlSettings
from stptester.errors import BenchLostError, InputError
from stptester.settings import Bench
from stptester.station.station import LinkTraits, Station, open_link

_OF_ANY_LINK = frozenset(Capability) - {Capability.CONSOLE, Capability.INSIGHT}

OpenStation = Callable[[Bench, Link | None], Station]


class Connection:
    """Knows the bench's traits without touching hardware. Raises InputError for a bad URL.

    With `only_looking` it starts no program and opens no port, and so may have to assume the traits.
    """

    def __init__(
        self, bench: Bench, open_station: OpenStation = Station.open, only_looking: bool = False
    ) -> None:
        self.station: Station | None = None
        #: Once its design has been built, without the commands that build it.
        self.bench = bench
        self._open_station = open_station
        self._link: Link | None = None
        self.traits = self._traits(only_looking)

    def open(self, wave_file: Path | None = None) -> Station:
        if self.station is None:
            bench, commands = self.bench, self.bench.simulator
            if wave_file and commands:
                self.close()
                wave = (each.replace("{file}", str(wave_file.absolute())) for each in commands.wave)
                bench = bench.with_simulator(replace(commands, run=(*commands.run, *wave)))
            link, self._link = self._link, None
            self.station = self._open_station(bench, link)
        return self.station

    def leads_to_simulation(self) -> bool:
        """Only an open link can tell that `stptester simulate` serves it."""
        if not (self.traits.simulated or self._link):
            with suppress(BenchLostError):
                self._link = open_link(self.bench)
        return self.traits.simulated or bool(self._link and self._link.reports_stalls)

    def close(self) -> None:
        for opened in (self.station, self._link):
            if opened is not None:
                with suppress(LinkError):
                    opened.close()
        self.station = self._link = None

    def _traits(self, only_looking: bool) -> LinkTraits:
        """Some links tell them only once they are open. Such a link is kept for the first scenario."""
        try:
            known = spwlink.capabilities_of(self.bench.link.url)
            if known is None and only_looking and not self.bench.has_built_in_device:
                return self._assumed_traits()
        except UrlError as error:
            raise InputError(str(error)) from error
        if known is not None:
            return LinkTraits.of(self.bench, known)
        try:
            self._link = open_link(self.bench)
        except BenchLostError:
            # A simulator would fail again, and a run that skipped everything would hide why.
            if self.bench.link.scheme == "hdl":
                raise
            return LinkTraits.of(self.bench, frozenset())
        if commands := self.bench.simulator:
            self.bench = self.bench.with_simulator(replace(commands, build=()))
        return LinkTraits.of_link(self.bench, self._link)

    def _assumed_traits(self) -> LinkTraits:
        url = LinkUrl.parse(self.bench.link.url)
        if url.scheme != "hdl":
            return LinkTraits.of(self.bench, _OF_ANY_LINK, assumed=True)
        HdlSettings.from_url(url)
        Commands.of(url, self.bench.simulator)
        return LinkTraits.of(self.bench, _OF_ANY_LINK | {Capability.CONSOLE}, simulated=True, assumed=True)
