"""Do no harm: judges each packet by its bits, as a target would that checks nothing."""

from stptester.rmap.settings import Bench, Region
from stptester.rmap.wire.codec import (
    command_header_size,
    encode_header,
    instruction_in,
    read_header,
    without_extended_id,
)
from stptester.rmap.wire.packet import (
    FIRST_LOGICAL_ADDRESS,
    PROTOCOL_ID,
    REPLY_ADDRESS_WORDS,
    Command,
    Operation,
)
from stptester.rmap.wire.wording import format_address
from stptester.station.permissions import Permissions
from stptester.station.station import LinkTraits


class Guard:
    def __init__(self, bench: Bench, scratch: Region, traits: LinkTraits) -> None:
        self._bench = bench
        self.permissions = Permissions(bench, traits)
        #: The part of scratch that commands may name: what has been, or is about to be, saved.
        self.reach = scratch

    def why_harmful(self, data: bytes, *, register: bool = False) -> str:
        """Empty if the packet may go out. With `register`, it may name the bench's further regions too."""
        if plain := without_extended_id(data):
            # Read as it stands, its instruction is 0x00, which is neither a read nor a write.
            return self.permissions.why_not("foreign") or self.why_harmful(plain)
        command = read_header(data) or self._completed(data)
        moved = max(
            command.length, len(data) - command_header_size(command.instruction) - command.carries_data
        )
        return self._why_not_route(command) or self._why_not_memory(command, moved, register)

    def _completed(self, data: bytes) -> Command:
        """A cut header, with the missing fields as the tester would have sent them."""
        bench, words = self._bench, (instruction_in(data) or 0) & REPLY_ADDRESS_WORDS
        reply_address = (
            bytes(bench.rmap.reply_address)[-4 * words :].rjust(4 * words, b"\0") if words else b""
        )
        usual = Command(
            bench.device.address, 0, 0, reply_address, bench.tester.address, 0, self.reach.start, 0
        )
        command = read_header(data + encode_header(usual)[len(data) :])
        assert command is not None
        return command

    def _why_not_route(self, command: Command) -> str:
        bench = self._bench
        if command.target < FIRST_LOGICAL_ADDRESS:
            return "a router would take the packet's first byte for a path address"
        if command.target not in (bench.device.address, bench.rmap.wrong_address) and not bench.link.direct:
            return (
                "the packet's logical address may belong to another unit; if there is no router, set direct"
                " = true under [link]"
            )
        usual_path = bytes(bench.rmap.reply_address).lstrip(b"\0") or bytes(bench.rmap.reply_address[:1])
        if (command.initiator, command.reply_path) != (
            bench.tester.address,
            usual_path,
        ) and not bench.link.direct:
            return "the reply could reach another unit; if there is no router, set direct = true under [link]"
        if command.target != bench.device.address or command.protocol != PROTOCOL_ID:
            return self.permissions.why_not("foreign")
        return ""

    def _why_not_memory(self, command: Command, moved: int, register: bool) -> str:
        declared, is_read = self._bench.rmap, command.operation is Operation.READ
        if command.address == declared.forbidden:
            if not is_read:
                return self.permissions.why_not("forbidden-write")
            return (
                ""
                if moved <= declared.alignment
                else "for safety, the tester only reads one word at the `forbidden` address"
            )
        if command.address == declared.failing:
            # The target accepts this address, so a longer command could reach working memory beside it.
            if moved > declared.alignment * (2 if command.operation is Operation.RMW else 1):
                return "for safety, the tester only accesses one word at the `failing` address"
            return "" if is_read else self.permissions.why_not("forbidden-write")
        key, listed = ("readable", declared.readable) if is_read else ("writable", declared.writable)
        regions = [self.reach, *listed] if register else [self.reach]
        if any(region.holds(command.address, moved, declared.address_unit) for region in regions):
            return ""
        further = f" and the regions listed as {key} under [rmap]" if register else ""
        return (
            f"the command would access memory at {format_address(command.address)}, outside scratch{further}"
        )
