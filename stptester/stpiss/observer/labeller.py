"""Numbers the packet histories, and makes the states that the observer gives back."""

from stptester.records import Measured, Record
from stptester.stpiss.observer.history import PacketHistory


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

    def probe_answered(self) -> None:
        self._in_preamble = False

    def label(
        self,
        record: Record,
        history: PacketHistory | None,
        *atoms: str,
        note: str = "",
        measured: Measured | None = None,
    ) -> None:
        """Makes the record a state of that packet, or of none."""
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
        stale = record.role == "stale" or self._in_preamble
        history = PacketHistory(self.next_number(), ("stale",) if stale else ())
        self.label(record, history, *atoms, *(() if stale else ("unexpected",)), note="" if stale else note)
        return history
