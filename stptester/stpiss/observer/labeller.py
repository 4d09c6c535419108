"""Numbers the packet histories, and makes the states that the observer gives back, with their notes."""

from collections.abc import Iterable
from dataclasses import dataclass

from stptester.records import Measured, Record
from stptester.text import count_bytes

#: Atoms, each with what a reader should know about it.
Facts = dict[str, str]


@dataclass(eq=False)
class PacketHistory:
    """One packet's branch of the trace. Each state carries `number`, and `atoms` beside its own."""

    number: int
    atoms: tuple[str, ...]


class Labeller:
    def __init__(self) -> None:
        # Until the device has answered a probe, what it sends may belong to an earlier scenario.
        self._in_preamble = True
        self._histories = 0
        self._output: list[Record] = []

    def begin(self, record: Record) -> list[Record]:
        """The output for this record, to which `derive` adds until the next one begins."""
        self._output = output = [record]
        return output

    def next_number(self) -> int:
        self._histories += 1
        return self._histories

    def new_history(self, *atoms: str) -> PacketHistory:
        return PacketHistory(self.next_number(), atoms)

    def probe_answered(self) -> None:
        self._in_preamble = False

    def label(
        self,
        record: Record,
        history: PacketHistory | None,
        *atoms: str,
        note: str = "",
        facts: Facts | None = None,
        measured: Measured | None = None,
    ) -> None:
        """Makes the record a state of that packet, or of none. `facts` add atoms, and give the note."""
        if facts:
            atoms, note = (*atoms, *facts), "; ".join(filter(None, facts.values()))
        record.event, record.note, record.measured = "state", note, measured
        if history is None:
            record.atoms = atoms
        else:
            record.packet, record.atoms = history.number, atoms + history.atoms

    def derive(self, t: int, history: PacketHistory, *atoms: str, note: str = "") -> None:
        """Adds a state that follows from a record without being that record."""
        self._output.append(Record("state", t, history.number, atoms + history.atoms, note=note))

    def derive_before(self, t: int, history: PacketHistory, *atoms: str) -> None:
        """Adds a state that must have led to the record."""
        self._output.insert(0, Record("state", t, history.number, atoms + history.atoms))

    def unmatched(self, record: Record, *atoms: str, note: str) -> PacketHistory:
        """Labels what belongs to no known packet: `stale` if its cause may predate the recording."""
        if record.role == "stale" or self._in_preamble:
            self.label(record, history := self.new_history("stale"), *atoms)
        else:
            self.label(record, history := self.new_history(), *atoms, "unexpected", note=note)
        return history


def differing_fields(compared: Iterable[tuple[str, object, object]]) -> str:
    """Each item has a field's name, its value and the expected value."""
    return "; ".join(
        f"{name} is {_shown(name, got)}, expected {_shown(name, due)}"
        for name, got, due in compared
        if None not in (got, due) and got != due
    )


def _shown(name: str, value: object) -> str:
    return f"0x{value:02X}" if name in ("destination", "source") else str(value)


def differing_byte(got: bytes, due: bytes) -> str:
    if len(got) != len(due):
        return f"the size is {count_bytes(len(got))}, expected {len(due)}"
    places = (at for at in range(len(got)) if got[at] != due[at])
    return next((f"byte {at} is 0x{got[at]:02x}, expected 0x{due[at]:02x}" for at in places), "")
