"""The tester's traffic in one scenario: commands out, and waiting for what they are owed."""

from collections.abc import Iterator
from threading import Event

from msgspec.structs import replace

from spwlink import Packet
from stptester.errors import BenchError
from stptester.records import Record, Role
from stptester.rmap.observer.observer import Observer
from stptester.rmap.observer.transaction import Transaction
from stptester.rmap.tester.commands import Commands
from stptester.rmap.tester.guard import Guard
from stptester.rmap.wire.codec import echoes_transaction, encode_command
from stptester.rmap.wire.packet import MAX_IMPLICIT_BYTES, Command, Operation
from stptester.station.station import Station
from stptester.station.traffic import Recording, Traffic

# A late reply is waited for, so that the next command does not overtake it.
_PATIENCE = 3


class Unanswered(Exception):
    """A good command got no reply, so there is no point in sending more."""


class Initiator(Traffic[Observer]):
    def __init__(
        self,
        station: Station,
        recording: Recording,
        stop: Event,
        commands: Commands,
        guard: Guard,
        ids: Iterator[int],
    ) -> None:
        super().__init__(station, Observer(recording.start), recording, stop)
        self.commands = commands
        self.guard = guard
        self.ids = ids
        self._newest_arrival = b""

    def send(
        self, packet: Packet, role: Role | None = None, expected: tuple[str, ...] = (), fault: str = ""
    ) -> Transaction:
        self._transmit(self._harmless(packet, role), role, expected, fault)
        return self.observer.recent[-1]

    def begin(
        self, command: Command, role: Role | None = None, expected: tuple[str, ...] = ()
    ) -> Transaction:
        return self.send(Packet(encode_command(replace(command, transaction=next(self.ids)))), role, expected)

    def finish(self, transaction: Transaction) -> bool:
        """Waits for an answer or, if none is due, until none can be. Gives whether one came."""
        window_ns = transaction.deadline_ns - transaction.sent_ns
        self.wait(
            window_ns * (_PATIENCE if transaction.reply_due else 1) + 1,
            lambda: transaction.answered or (transaction.is_over and not transaction.reply_due),
        )
        return transaction.answered

    def transact(
        self, command: Command, role: Role | None = None, expected: tuple[str, ...] = ()
    ) -> Transaction:
        """Raises Unanswered."""
        transaction = self.begin(command, role, expected)
        if not self.finish(transaction):
            raise Unanswered
        return transaction

    def poll(self, command: Command, count: int, expected: tuple[str, ...]) -> None:
        """A scenario's own command, so many times and as fast as the target answers. Raises Unanswered."""
        first = self.transact(command, "register", expected)
        patience_ns = _PATIENCE * (first.deadline_ns - first.sent_ns) + 1
        sent: Command | None = None
        # Labelling a read takes longer than the read itself.
        with self.labelling_later(expected_records=2 * count):
            for _ in range(count - 1):
                # Made while the target is still busy with the one before.
                command = replace(command, transaction=next(self.ids))
                packet = self._harmless(Packet(encode_command(command)), "register")
                self._await_reply(sent, patience_ns)
                self._transmit(packet, "register", expected)
                sent = command
            self._await_reply(sent, patience_ns)

    def read(self, span: range, role: Role | None = None) -> bytes | None:
        """In as many commands as it takes. None if any of them was refused, or its data was not whole."""
        parts = []
        for piece in _pieces(span, self.commands.read_sizes):
            reply = self.transact(self.commands.sample(Operation.READ, len(piece), piece.start), role).reply
            parts.append(reply.data if reply and not reply.status and len(reply.data) == len(piece) else b"")
        return b"".join(parts) if all(parts) else None

    def write(self, offset: int, data: bytes, role: Role | None = None) -> None:
        """A target that the bench file calls read-only may still have taken a write, which must be undone."""
        for piece in _pieces(range(offset, offset + len(data)), self.commands.write_sizes):
            part = data[piece.start - offset : piece.stop - offset]
            self.transact(self.commands.at(self.commands.writer or Operation.WRITE, piece.start, part), role)

    def known(self, span: range) -> bytes | None:
        origin = self.commands.origin
        return self.observer.scratch.model.known(range(span.start + origin, span.stop + origin))

    def _await_reply(self, command: Command | None, patience_ns: int) -> None:
        """Only for pacing: the observer judges the reply."""
        implicit_bytes = MAX_IMPLICIT_BYTES if self.commands.declared.implicit_return else 0
        if command and not self.wait(
            patience_ns, lambda: echoes_transaction(self._newest_arrival, command, implicit_bytes)
        ):
            raise Unanswered

    def _harmless(self, packet: Packet, role: Role | None) -> Packet:
        if reason := self.guard.why_harmful(packet.data, register=role in ("register", "addressed")):
            raise BenchError(f"refused to send {packet.data[:32].hex()}: {reason}")
        return packet

    def _transmit(
        self, packet: Packet, role: Role | None, expected: tuple[str, ...], fault: str = ""
    ) -> None:
        """The packet has passed the guard."""
        t = self.now_ns()
        self.station.send(packet)
        self._newest_arrival = b""
        self.observe(
            Record(
                "log",
                t,
                dir="out",
                bytes=packet.data.hex(),
                eep=packet.eep,
                role=role,
                expected=expected,
                fault=fault,
            )
        )

    def _serve_packet(self, t: int, arrived: Packet) -> None:
        self._newest_arrival = arrived.data
        self.observe(Record("log", t, dir="in", bytes=arrived.data.hex(), eep=arrived.eep))


def _pieces(span: range, sizes: list[int]) -> Iterator[range]:
    """`sizes` are the powers of two that the target takes, the largest first."""
    at = span.start
    while at < span.stop:
        left = span.stop - at
        # Where several sizes are taken, any whole number of words between them is too.
        size = (
            left
            if sizes[-1] * 16 <= sizes[0] >= left
            else next((each for each in sizes if each <= left), left)
        )
        yield range(at, at + size)
        at += size
