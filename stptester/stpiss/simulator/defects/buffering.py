"""Defects of the transmit buffers: their order, their size, flush and reset."""

from stptester.stpiss.node.lifecycle import Entry, State
from stptester.stpiss.node.primitives import Outcome
from stptester.stpiss.node.profile import PriorityName
from stptester.stpiss.simulator.firmware import Firmware, defect
from stptester.stpiss.wire.packet import Kind


@defect("no-priority", "priority")
class NoPriority(Firmware):
    """Sends in the order of the requests."""

    def rank(self, entry: Entry) -> tuple[int, int]:
        return 0, entry.turn


@defect("last-in-first-out", "priority", subtle=True)
class LastInFirstOut(Firmware):
    """Sends the newest urgent message first."""

    def rank(self, entry: Entry) -> tuple[int, int]:
        priority, turn = super().rank(entry)
        return priority, -turn if priority == self.profile.place(Kind.URGENT) else turn


class _Swaps(Firmware):
    pair: tuple[PriorityName, PriorityName]

    def rank(self, entry: Entry) -> tuple[int, int]:
        priority, turn = super().rank(entry)
        places = [self.profile.priority.index(name) for name in self.pair]
        return sum(places) - priority if priority in places else priority, turn


@defect("resent-command-first", "priority", subtle=True)
class ResentCommandFirst(_Swaps):
    """Sends a resent command before a new one."""

    pair = ("command", "resent-command")


@defect("resent-general-last", "priority", subtle=True)
class ResentGeneralLast(_Swaps):
    """Sends a new general message before a resent one."""

    pair = ("resent-general", "general")


@defect("ack-after-command", "priority", subtle=True)
class AckAfterCommand(Firmware):
    """Sends a new command before a waiting ack."""

    def transmit(self, now_ns: int) -> bytes | None:
        if not any(entry.state is State.QUEUED for entry in self.buffers[Kind.COMMAND]):
            return super().transmit(now_ns)
        acks = list(self.acks)
        self.acks.clear()
        data = super().transmit(now_ns)
        self.acks.extend(acks)
        return data


@defect("never-full", "full")
class NeverFull(Firmware):
    """Makes room in a full buffer by dropping its oldest packet."""

    def has_room(self, kind: Kind) -> bool:
        if not super().has_room(kind):
            self.drop(self.buffers[kind][0])
        return True


@defect("full-one-early", "full", subtle=True)
class FullOneEarly(Firmware):
    """Its command buffer holds one packet too few."""

    def has_room(self, kind: Kind) -> bool:
        return len(self.buffers[kind]) < self.profile.room.of(kind) - (kind is Kind.COMMAND)


@defect("full-one-late", "full", subtle=True)
class FullOneLate(Firmware):
    """Its urgent buffer takes one packet too many."""

    def has_room(self, kind: Kind) -> bool:
        return len(self.buffers[kind]) < self.profile.room.of(kind) + (kind is Kind.URGENT)


@defect("full-ignores-sent", "full", subtle=True)
class FullIgnoresSent(Firmware):
    """Does not count packets that wait for an ack."""

    def has_room(self, kind: Kind) -> bool:
        return sum(entry.state is State.QUEUED for entry in self.buffers[kind]) < self.profile.room.of(kind)


@defect("shared-buffer", "full")
class SharedBuffer(Firmware):
    """The three kinds share the room of one buffer."""

    def has_room(self, kind: Kind) -> bool:
        return len(self.entries()) < self.profile.room.of(kind)


@defect("flush-does-nothing", "flush")
class FlushDoesNothing(Firmware):
    """A flush only releases the transmitter."""

    def flush(self) -> None:
        self.held = False

    def reset(self) -> None:
        super().flush()
        super().reset()


@defect("flush-spares-commands", "flush", "reset", subtle=True)
class FlushSparesCommands(Firmware):
    """Flush and reset leave the command buffer alone."""

    def flush(self) -> None:
        commands = list(self.buffers[Kind.COMMAND])
        super().flush()
        for entry in commands:
            self.store(entry)


@defect("flush-reports", "flush", "reset", subtle=True)
class FlushReports(Firmware):
    """Reports what flush and reset drop as expired."""

    def flush(self) -> None:
        for entry in self.entries():
            self.report(entry, Outcome.EXPIRED)
        super().flush()


@defect("flush-stays-held", "flush", subtle=True)
class FlushStaysHeld(Firmware):
    """A flush does not release the transmitter."""

    def flush(self) -> None:
        held = self.held
        super().flush()
        self.held = held

    def reset(self) -> None:
        super().reset()
        self.held = False


@defect("flush-resets", "flush")
class FlushResets(Firmware):
    """A flush also restores the settings."""

    def flush(self) -> None:
        super().flush()
        self.timers = self.timing.timers()


@defect("reset-keeps-settings", "reset")
class ResetKeepsSettings(Firmware):
    """A reset is only a flush."""

    def reset(self) -> None:
        self.flush()


@defect("reset-keeps-one-lifetime", "reset", subtle=True)
class ResetKeepsOneLifetime(Firmware):
    """A reset restores every setting but the urgent lifetime."""

    def reset(self) -> None:
        lifetime_ns = self.timers["lifetime_urgent"]
        super().reset()
        self.timers["lifetime_urgent"] = lifetime_ns


@defect("reset-keeps-packets", "reset")
class ResetKeepsPackets(Firmware):
    """A reset restores the settings, and leaves the buffers alone."""

    def reset(self) -> None:
        self.held = False
        self.timers = self.timing.timers()
