"""The commands for a scenario's own addresses."""

from msgspec.structs import replace

from stptester.rmap.tester.commands import Commands
from stptester.rmap.tester.steps import Read, Write
from stptester.rmap.wire.packet import Command, Operation


def register_command(step: Read | Write, commands: Commands) -> Command:
    if isinstance(step, Read):
        operation, address, data = Operation.READ, step.read, bytes(step.length or 0)
    else:
        operation = Operation.VERIFIED_WRITE if step.verify else Operation.WRITE
        address, data = step.write, bytes(step.data)
    return replace(commands.at(operation, 0, data, increment=step.increment), address=address)


def expected_of(step: Read | Write) -> tuple[str, ...]:
    """The data and the mask in hex, for the record's `expected`."""
    if isinstance(step, Write) or step.expect is None:
        return ()
    return step.expect.hex(), (step.mask or b"\xff" * len(step.expect)).hex()
