"""Whether a capture shows enough of the device, in a form that the bench can read, to bear a verdict."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from spwlink import Packet
from stptester.judge.reasons import NO_REASON, Reason, ReasonCode
from stptester.protocol import suite_for
from stptester.records import Direction, Identity, Record
from stptester.settings import Bench

_SAMPLES = 16
#: So many faulty packets to the device, and no correct one, speak against the layout.
_TOO_MANY_FOR_CHANCE = 3
_MOST_LEADING_BYTES = 32
#: A longer packet is not taken for an ack in another layout.
_LONGEST_ANSWER_BYTES = 32
_MOST_TRAILING_BYTES = 8
#: Below this, a SpaceWire address is a router's port.
_FIRST_LOGICAL_ADDRESS = 32
_WAYS: tuple[Direction, ...] = ("out", "in")


class Gap(NamedTuple):
    reason: Reason
    #: The rules whose failures stand all the same.
    sound_rules: Collection[str] = ()


def gap_in(records: Iterable[Record], bench: Bench) -> Gap | None:
    """Reads only until a packet has fitted in each direction, and an answer has."""
    coverage = Coverage(bench)
    for record in records:
        coverage.take(record)
        if coverage.complete:
            break
    return coverage.gap()


class Coverage:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._describer = suite_for(bench).describer
        self._fitting: set[Direction | None] = set()
        self._judged: set[Direction | None] = set()
        #: Under None are those left out, whose direction may be a guess from misplaced addresses.
        self._misfits: dict[Direction | None, list[bytes]] = {"out": [], "in": [], None: []}
        self._stated_ways: dict[bytes, Direction | None] = {}
        self._answers = _Answers(bench.timings().answer_within_ns) if self._describer.has_layout else None

    @property
    def complete(self) -> bool:
        return len(self._fitting) == len(_WAYS) and (self._answers is None or self._answers.one_fits)

    def take(self, record: Record) -> None:
        if not record.bytes or self.complete or record.dir not in self._misfits:
            return
        with suppress(ValueError):
            data = bytes.fromhex(record.bytes)
            identity = self._describer.dissect(data, False, record.dir).identity
            if self._answers and not record.eep:
                self._answers.take(record, data, identity)
            if identity.judged:
                self._judged.add(record.dir)
            if identity.fits:
                self._fitting.add(record.dir)
            elif len(samples := self._misfits[record.dir if identity.judged else None]) < _SAMPLES:
                samples.append(data)
                self._stated_ways[data] = record.dir

    def gap(self) -> Gap | None:
        if wrapping := next(self._wrappings(), None):
            return Gap(wrapping)
        if not self._fitting:
            return Gap(Reason(ReasonCode.NOTHING_FITS, diagnosis=self._why()))
        if self._answers and (suspect := self._answers.suspect()):
            return Gap(Reason(ReasonCode.NO_ANSWER_FITS, diagnosis=self._diagnosis([suspect])))
        if "out" not in self._judged:
            return Gap(Reason(ReasonCode.ONE_WAY), self._describer.one_way_rules)
        if "out" not in self._fitting and len(set(self._misfits["out"])) >= _TOO_MANY_FOR_CHANCE:
            reason = Reason(ReasonCode.NO_STIMULUS_FITS, diagnosis=self._why())
            return Gap(reason, self._describer.one_way_rules)
        return None

    def _wrappings(self) -> Iterator[Reason]:
        """A direction in which nothing fits may just be faulty, unless extra bytes explain it."""
        for way in _WAYS:
            if way not in self._fitting:
                samples = self._misfits[way] + self._misfits[None]
                yield from filter(None, (self._wrapping(data, way) for data in samples))

    def _wrapping(self, data: bytes, way: Direction) -> Reason:
        # Bytes after a packet, with none before it, are as likely the sender's fault.
        for leading in range(1, min(_MOST_LEADING_BYTES + 1, len(data))):
            for trailing in range(_MOST_TRAILING_BYTES + 1):
                inner = data[leading : max(leading, len(data) - trailing)]
                if self._describer.dissect(inner, False, way).identity.fits:
                    return self._advice(data[:leading], trailing, way)
        return NO_REASON

    def _advice(self, leading: bytes, trailing: int, way: Direction) -> Reason:
        side = "to" if way == "out" else "from"
        found = Reason(ReasonCode.FITS_LATER, way=side, count=len(leading), leading=leading.hex(" "))
        if trailing:
            return Reason(ReasonCode.WRAPPED, found=found, trailing=trailing)
        code = ReasonCode.PATH_ADDRESS if max(leading) < _FIRST_LOGICAL_ADDRESS else ReasonCode.LEADING_BYTES
        strip = self._bench.link.strip + len(leading)
        return Reason(
            code, found=found, setting=f"path = {list(leading)}" if way == "out" else f"strip = {strip}"
        )

    def _why(self) -> Reason:
        for data, way in self._stated_ways.items():
            if settings := self._describer.settings_for(data, way):
                return Reason(ReasonCode.WOULD_FIT, packet=_shown(data), settings=tuple(settings))
        assumed = Reason(ReasonCode.ASSUMED_ADDRESS, address=self._bench.device.address)
        return self._diagnosis([data for each in self._misfits.values() for data in each]) or assumed

    def _diagnosis(self, samples: list[bytes]) -> Reason:
        # The diagnosis takes a packet as it arrives, before `strip`.
        stripped = bytes(self._bench.link.strip)
        for data in samples:
            if findings := self._describer.diagnose_once(Packet(stripped + data)):
                return Reason(ReasonCode.MISFIT, packet=_shown(data), findings=tuple(findings))
        return NO_REASON


class _Answers:
    """A layout may be right for messages and wrong for acks. Then no ack fits, whoever sent it."""

    def __init__(self, within_ns: int) -> None:
        self._within_ns = within_ns
        self.one_fits = False
        self._misfit = self._stand_in = b""
        #: By direction: until when the last packet awaits its answer, and how many have asked for one.
        self._due_ns: dict[Direction | None, int] = {}
        self._asked: Counter[Direction | None] = Counter()
        #: How many of those were followed by a short packet that may be an answer in another layout.
        self._followed: Counter[Direction | None] = Counter()

    def take(self, record: Record, data: bytes, identity: Identity) -> None:
        if identity.answer:
            self.one_fits |= not identity.misfit
            self._misfit = self._misfit or (data if identity.judged else b"")
        elif identity.fits and identity.exchange:
            self._due_ns[record.dir] = record.t + self._within_ns
            self._asked[record.dir] += 1
        elif not identity.fits and len(data) <= _LONGEST_ANSWER_BYTES:
            for way, due_ns in self._due_ns.items():
                if way != record.dir and record.t <= due_ns and self._followed[way] < self._asked[way]:
                    self._followed[way] += 1
                    self._stand_in = self._stand_in or data

    def suspect(self) -> bytes:
        """Other traffic may follow a packet by chance, but hardly most of them."""
        if self.one_fits:
            return b""
        regular = any(2 * self._followed[way] > asked for way, asked in self._asked.items())
        return self._misfit or (self._stand_in if regular else b"")


def _shown(data: bytes) -> str:
    return f"{data[:24].hex()}..." if len(data) > 24 else data.hex()
