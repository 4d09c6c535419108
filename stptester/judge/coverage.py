"""Whether a capture shows enough of the device, in a form that the bench can read, to bear a verdict."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from spwlink import Packet
from stptester.judge.results import ScenarioResult, Verdict
from stptester.protocol import suite_for
from stptester.records import Direction, Record
from stptester.settings import Bench
from stptester.text import count_bytes

_SAMPLES = 16
#: So many faulty packets to the device, and no correct one, speak against the layout.
_TOO_MANY_FOR_CHANCE = 3
_MOST_LEADING_BYTES = 32
_MOST_TRAILING_BYTES = 8
#: Below this, a SpaceWire address is a router's port.
_FIRST_LOGICAL_ADDRESS = 32
_WAYS: tuple[Direction, ...] = ("out", "in")


class Gap(NamedTuple):
    reason: str
    #: The rules whose failures stand all the same.
    sound_rules: Collection[str] = ()

    def overrule(self, result: ScenarioResult) -> ScenarioResult:
        """Nothing passes, and nothing else fails."""
        doubt = {"verdict": Verdict.INCONCLUSIVE, "reason": self.reason, "packet": None, "counterexample": ()}
        checks = tuple(
            check
            if check.verdict is Verdict.SKIPPED
            or (check.verdict is Verdict.FAIL and check.rule in self.sound_rules)
            else replace(check, **doubt)
            for check in result.checks
        )
        if result.verdict is Verdict.ERROR:
            return result
        failure = next((check for check in checks if check.verdict is Verdict.FAIL), None)
        verdict, reason = (Verdict.FAIL, failure.reason) if failure else (Verdict.INCONCLUSIVE, self.reason)
        return replace(result, verdict=verdict, reason=reason, checks=checks)


def gap_in(records: Iterable[Record], bench: Bench) -> Gap | None:
    """Reads only until a packet has fitted in each direction."""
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

    @property
    def complete(self) -> bool:
        return len(self._fitting) == len(_WAYS)

    def take(self, record: Record) -> None:
        if not record.bytes or self.complete or record.dir not in self._misfits:
            return
        with suppress(ValueError):
            data = bytes.fromhex(record.bytes)
            identity = self._describer.dissect(data, False, record.dir).identity
            if identity.judged:
                self._judged.add(record.dir)
            if identity.fits:
                self._fitting.add(record.dir)
            elif len(samples := self._misfits[record.dir if identity.judged else None]) < _SAMPLES:
                samples.append(data)

    def gap(self) -> Gap | None:
        if wrapping := next(self._wrappings(), ""):
            return Gap(wrapping)
        if not self._fitting:
            return Gap(
                " ".join(["Nothing in the capture fits the bench's layout and addresses.", *self._why()])
            )
        if "out" not in self._judged:
            reason = "The capture shows nothing that went to the device, so it can fail, but not pass."
            return Gap(reason, self._describer.one_way_rules)
        if "out" not in self._fitting and len(set(self._misfits["out"])) >= _TOO_MANY_FOR_CHANCE:
            reason = " ".join(["No packet to the device fits the bench's layout.", *self._why()])
            return Gap(reason, self._describer.one_way_rules)
        return None

    def _wrappings(self) -> Iterator[str]:
        """A direction in which nothing fits may just be faulty, unless extra bytes explain it."""
        for way in _WAYS:
            if way not in self._fitting:
                samples = self._misfits[way] + self._misfits[None]
                yield from filter(None, (self._wrapping(data, way) for data in samples))

    def _wrapping(self, data: bytes, way: Direction) -> str:
        # Bytes after a packet, with none before it, are as likely the sender's fault.
        for leading in range(1, min(_MOST_LEADING_BYTES + 1, len(data))):
            for trailing in range(_MOST_TRAILING_BYTES + 1):
                inner = data[leading : max(leading, len(data) - trailing)]
                if self._describer.dissect(inner, False, way).identity.fits:
                    return self._advice(data[:leading], trailing, way)
        return ""

    def _advice(self, leading: bytes, trailing: int, way: Direction) -> str:
        nothing = f"No packet {'to' if way == 'out' else 'from'} the device fits the layout"
        is_path = not trailing and max(leading) < _FIRST_LOGICAL_ADDRESS
        found = f"{nothing}, but one does after {count_bytes(len(leading))} ({leading.hex(' ')})"
        if trailing:
            return (
                f"{found} and before {count_bytes(trailing)} more. Remove that wrapper, and import it again."
            )
        line = (
            f"path = {list(leading)}" if way == "out" else f"strip = {self._bench.link.strip + len(leading)}"
        )
        what = "a path address" if is_path else "a wrapper or a path address"
        return (
            f"{found}, which may be {what}. Import it again with a bench file that has under [link]: {line}"
        )

    def _why(self) -> list[str]:
        samples = [data for each in self._misfits.values() for data in each]
        # The diagnosis takes a packet as it arrives, before `strip`.
        stripped = bytes(self._bench.link.strip)
        for data in samples:
            if findings := self._describer.diagnose_once(Packet(stripped + data)):
                return [f"Of the packet {data[:24].hex()}{'...' * (len(data) > 24)}:", *findings]
        return [f"The device is taken to have the address 0x{self._bench.device.address:02x}."]
