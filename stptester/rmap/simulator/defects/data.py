"""Defects in the checks of a command's data."""

from stptester.rmap.simulator.defects.dropping import Overlooking
from stptester.rmap.simulator.defects.refusing import Misnaming
from stptester.rmap.simulator.device import Firmware, defect
from stptester.rmap.wire.codec import DecodedCommand, Fault
from stptester.rmap.wire.packet import Command, Operation, Status


@defect("no-data-crc", "data-crc", "verify-protects")
class NoDataCrc(Overlooking):
    """Does not check the data CRC."""

    overlooked = Fault.DATA_CRC


@defect("silent-on-data-errors", "data-crc", "early-eop", "too-much", "eep", "read-extra")
class SilentOnDataErrors(Firmware):
    """As SpaceWireRMAPLibrary: is silent on every error in the data."""

    def drops(self, decoded: DecodedCommand, command: Command) -> bool:
        return bool(decoded.faults) or super().drops(decoded, command)


@defect("early-eop-as-crc", "early-eop", subtle=True)
class EarlyEopAsCrc(Misnaming):
    """Answers missing data with 4."""

    statuses = Status.EARLY_EOP, Status.INVALID_DATA_CRC


@defect("silent-after-header", "early-eop", subtle=True)
class SilentAfterHeader(Firmware):
    """As the Shimafuji core: is silent on EOP straight after a write's header."""

    def drops(self, decoded: DecodedCommand, command: Command) -> bool:
        return super().drops(decoded, command) or (command.carries_data and not decoded.body_size)


@defect("ignores-surplus", "too-much", "verify-end")
class IgnoresSurplus(Firmware):
    """Ignores bytes after the data CRC."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        status = super().data_status(decoded, command)
        return Status.SUCCESS if status == Status.TOO_MUCH_DATA and command.carries_data else status


@defect("stores-surplus", "too-much", subtle=True)
class StoresSurplus(Firmware):
    """Reports surplus data, and stores a byte of it."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        status = super().data_status(decoded, command)
        if status == Status.TOO_MUCH_DATA and command.operation is Operation.WRITE:
            self.store(command, command.data + b"\xa5")
        return status


@defect("ignores-final-eep", "eep", "verify-end", subtle=True)
class IgnoresFinalEep(Firmware):
    """As librmap: ignores an EEP after a right data CRC."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        whole = decoded.body_size > command.length and decoded.faults == (Fault.EEP,)
        return Status.SUCCESS if whole else super().data_status(decoded, command)


@defect("eep-as-early-eop", "eep", subtle=True)
class EepAsEarlyEop(Misnaming):
    """Answers an EEP with 5."""

    statuses = Status.EEP, Status.EARLY_EOP


@defect("verifies-too-late", "verify-protects")
class VerifiesTooLate(Firmware):
    """Stores a verified write before it checks the data CRC."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        status = super().data_status(decoded, command)
        if status == Status.INVALID_DATA_CRC and command.operation is Operation.VERIFIED_WRITE:
            self.store(command, command.data)
        return status


@defect("cut-rmw-executes", "verify-protects", subtle=True)
class CutRmwExecutes(Firmware):
    """Executes an RMW that lacks its data CRC."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        status = super().data_status(decoded, command)
        if status == Status.EARLY_EOP and command.operation is Operation.RMW:
            self.modify(command)
        return status


@defect("stores-before-end", "verify-end", subtle=True)
class StoresBeforeEnd(Firmware):
    """Stores a verified write with surplus data, and reports the surplus."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        status = super().data_status(decoded, command)
        if decoded.faults == (Fault.TOO_MUCH,) and command.operation is Operation.VERIFIED_WRITE:
            self.store(command, command.data)
        return status


@defect("late-errors", "verify-end", subtle=True)
class LateErrors(Firmware):
    """Executes a verified command once its data CRC is right, and then reports surplus data or an EEP."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        status = super().data_status(decoded, command)
        whole = command.carries_data and decoded.body_size > command.length
        if status and whole and Fault.DATA_CRC not in decoded.faults:
            self.execute(command)
        return status


@defect("drops-surplus-write", "too-much", subtle=True)
class DropsSurplusWrite(Firmware):
    """Stores nothing of a faulty unverified write, even if its fault is surplus data."""

    def store_unverified(self, command: Command, status: int) -> None:
        pass


@defect("silent-single-unverified", "verify-protects", subtle=True)
class SilentSingleUnverified(Firmware):
    """Does not check the data CRC of a verified write with no reply and no increment."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        status = super().data_status(decoded, command)
        unchecked = not (command.wants_reply or command.increments)
        return Status.SUCCESS if unchecked and status == Status.INVALID_DATA_CRC else status


@defect("ignores-read-extra", "read-extra", subtle=True)
class IgnoresReadExtra(Firmware):
    """As librmap: executes a read with bytes after its header."""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        return super().data_status(decoded, command) if command.carries_data else Status.SUCCESS


@defect("refused-data-lingers", "recover", subtle=True)
class RefusedDataLingers(Firmware):
    """As the Shimafuji core: the write after a verified one with surplus data stores the refused data."""

    _refused = b""

    def data_status(self, decoded: DecodedCommand, command: Command) -> int:
        status = super().data_status(decoded, command)
        if status == Status.TOO_MUCH_DATA and command.operation is Operation.VERIFIED_WRITE:
            self._refused = command.data
        return status

    def store(self, command: Command, data: bytes) -> None:
        refused, self._refused = self._refused, b""
        super().store(command, (refused + data)[: len(data)])
