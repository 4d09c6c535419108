"""How a reply compares with what was expected."""

from collections.abc import Iterator

from stptester.rmap.observer.answers import Answer
from stptester.rmap.observer.transaction import Transaction
from stptester.rmap.settings import Bench
from stptester.rmap.wire.codec import DecodedReply, Fault, crc, decode_reply, find_reply, reply_header_size
from stptester.rmap.wire.packet import (
    COMMAND_CODE,
    REPLY_ADDRESS_WORDS,
    RMW_LENGTHS,
    STATUS_WORDS,
    WRITE,
    Command,
    Operation,
    Reply,
    Status,
    status_text,
)
from stptester.rmap.wire.wording import OFFSETS
from stptester.text import first_bytes

_SHOWN_BYTES = 32

#: Atoms, each with what a reader should know about it.
Facts = dict[str, str]

_FLAW_OF = {
    Fault.PROTOCOL: "wrong_protocol",
    Fault.HEADER_CRC: "wrong_header_crc",
    Fault.PACKET_TYPE: "wrong_type",
    Fault.RESERVED: "wrong_layout",
    Fault.DATA_CRC: "wrong_data_crc",
    Fault.TOO_MUCH: "wrong_layout",
    Fault.EEP: "wrong_end",
}


def facts_of(answer: Answer, transaction: Transaction, data: bytes, bench: Bench, usual_path: bytes) -> Facts:
    """`usual_path` is what came before the last reply to a command with no reply address."""
    shown = first_bytes(data, _SHOWN_BYTES)
    if answer.decoded is None:
        flaw, words = _header_flaw(data, transaction.expectation.command)
        return {"answer": "", "malformed": f"{words}; the bytes are {shown}", flaw: ""}
    reply, command = answer.decoded.reply, transaction.expectation.command
    facts = {"answer": "", "reply": "", **_status_facts(reply, transaction)}
    if problems := list(_format_problems(answer.decoded, transaction, data[len(answer.path) :])):
        facts["malformed"] = f"{', '.join(words for _, words in problems)}; the bytes are {shown}"
        facts |= {flaw: "" for flaw, _ in problems}
    if command and not transaction.expectation.dropped:
        facts |= _echo_facts(reply, command, bench)
        if reply.carries_data and not (reply.status or problems):
            facts |= _amount_facts(answer.decoded, command, transaction)
        if bench.link.direct:
            facts |= _path_facts(answer.path, command, bench, usual_path)
    if transaction.expected:
        facts |= _data_facts(reply.data, *transaction.expected)
    return facts


def _header_flaw(data: bytes, command: Command | None) -> tuple[str, str]:
    """For an answer whose header cannot be decoded: its flaw as an atom, and in words."""
    rest = data.removeprefix(command.reply_path) if command else data
    if command:
        is_write, size = command.instruction & WRITE, reply_header_size(command.instruction ^ WRITE)
        if (len(rest) > size if is_write else len(rest) == size) and not crc(rest[:size]):
            return "wrong_layout", (
                f"the reply has a {'read' if is_write else 'write'} reply's layout, but the command was"
                f" {'a write' if is_write else 'a read or an RMW'}"
            )
    faults = decoded.faults if (decoded := decode_reply(rest)) else ()
    for fault in (Fault.HEADER_CRC, Fault.PROTOCOL, Fault.PACKET_TYPE):
        if fault in faults:
            return _FLAW_OF[fault], fault.value
    return "wrong_layout", "the reply's header is incomplete or damaged"


def _status_facts(reply: Reply, transaction: Transaction) -> Facts:
    expectation, status = transaction.expectation, reply.status
    facts = {f"status_{status}" if status in STATUS_WORDS else "reserved_status": ""}
    if status in expectation.statuses:
        facts["fitting_status"] = ""
    elif "wants_reply" in transaction.atoms:
        expected = " or ".join(map(status_text, sorted(expectation.statuses)))
        facts[next(iter(facts))] = f"expected status {expected}"
    if status in expectation.optional:
        facts["optional_refusal"] = ""
        if expectation.dropped == "header_eep":
            facts["unadvised"] = ""
        if expectation.may_pass_a_limit and not expectation.errors:
            facts["unstated_limit"] = ""
    if status == Status.GENERAL_ERROR and not expectation.correct:
        facts |= {"unspecific": ""} if expectation.dropped or "fitting_status" not in facts else {}
    if status and reply.carries_data and "failing" not in expectation.errors:
        facts |= (
            {"leaks": "the reply refuses the command, but carries data other than zeros"}
            if any(reply.data)
            else {}
        )
        facts |= {"refusal_length": ""} if reply.length else {}
    return facts


def _memory_may_have_failed(reply: Reply, transaction: Transaction) -> bool:
    """Scratch is plain RAM, and does not fail. A command that is refused never reaches memory."""
    expectation = transaction.expectation
    if "failing" in expectation.errors:
        return True
    refused = reply.status > Status.GENERAL_ERROR or not expectation.correct
    return transaction.span is None and not refused


def _format_problems(
    decoded: DecodedReply, transaction: Transaction, data: bytes
) -> Iterator[tuple[str, str]]:
    """Each as an atom, and in words."""
    reply, command = decoded.reply, transaction.expectation.command
    body = data[reply_header_size(reply.instruction) :]
    may_fail = reply.carries_data and _memory_may_have_failed(reply, transaction)
    is_cut = Fault.EARLY_EOP in decoded.faults
    # Data may break off, if an EEP or the CRC of what came ends it (5.4.2.12b, 5.4.3.10c, 5.5.3.11c).
    excused = {Fault.EARLY_EOP}
    if Fault.EEP in decoded.faults and (may_fail or (is_cut and not reply.status)):
        excused |= {Fault.EEP, Fault.DATA_CRC}
    elif is_cut and (not body or crc(body)):
        yield "wrong_data_crc", "the reply's data is incomplete, and does not end with a data CRC"
    yield from ((_FLAW_OF[fault], fault.value) for fault in decoded.faults if fault not in excused)
    if Fault.TOO_MUCH in decoded.faults and find_reply(body, False, OFFSETS):
        yield "wrong_end", "the reply has no EOP, and runs into the next reply"
    if command is None or not reply.carries_data:
        return
    if not reply.status and transaction.expectation.correct and reply.length > command.size:
        yield "wrong_length", f"the length field is {reply.length}, expected {command.size}"
    if command.operation is Operation.RMW:
        # Unlike a read's, an RMW's reply must count the data that it has (5.5.2.10b and c).
        if reply.status and reply.length > len(reply.data) and not may_fail:
            yield (
                "wrong_length",
                f"the length field is {reply.length}, but the reply has {len(reply.data)} bytes of data",
            )
        # A target that executes too long an RMW has that one defect.
        if 2 * reply.length not in RMW_LENGTHS and (reply.status or command.length in RMW_LENGTHS):
            yield "long_rmw_reply", f"the length field is {reply.length}, but an RMW returns at most 4 bytes"


def _amount_facts(decoded: DecodedReply, command: Command, transaction: Transaction) -> Facts:
    """Of a well-formed reply with status 0 and a data field."""
    expectation, returned = transaction.expectation, len(decoded.reply.data)
    facts = {} if transaction.span is None else {"of_scratch": ""}
    if Fault.EEP in decoded.faults:
        facts["short_data"] = "the reply ends with EEP before all the data has come"
    elif returned < command.size:
        facts["short_data"] = f"the reply has only {returned} of the {command.size} bytes that were asked for"
    if "short_data" in facts and (
        "over_limit" in expectation.errors or (expectation.correct and transaction.span is None)
    ):
        facts["excused_short"] = ""
    return facts


def _path_facts(path: bytes, command: Command, bench: Bench, usual_path: bytes) -> Facts:
    """A target's own path may stand before the command's, or in its place (5.1.6i)."""
    due = command.reply_path
    if path == due or (bench.rmap.implicit_return and (path.endswith(due) or path == usual_path)):
        return {"right_path": ""}
    facts = {
        "wrong_path": (
            f"the path address before the reply is {path.hex(' ') or 'missing'}, expected"
            f" {due.hex(' ') or 'none'}"
        )
    }
    return facts | {"kept_zeros": ""} if due and path.lstrip(b"\0") == due else facts


def _echo_facts(reply: Reply, command: Command, bench: Bench) -> Facts:
    got, due = reply.instruction, command.instruction
    compared = {
        "wrong_initiator": ("initiator", reply.initiator, command.initiator),
        "wrong_transaction": ("transaction id", reply.transaction, command.transaction),
        "wrong_code": ("command code", got & COMMAND_CODE, due & COMMAND_CODE),
        "wrong_address_length": (
            "reply address length",
            got & REPLY_ADDRESS_WORDS,
            due & REPLY_ADDRESS_WORDS,
        ),
    }
    facts = {
        flaw: f"the {name} is 0x{found:02X}, expected 0x{right:02X}"
        for flaw, (name, found, right) in compared.items()
        if found != right
    }
    if reply.target != command.target and reply.target not in bench.own_addresses:
        named = f"the logical address 0x{reply.target:02X} is neither the command's nor"
        own = ", ".join(f"0x{address:02X}" for address in bench.own_addresses)
        if bench.rmap.other_addresses is None:
            facts["other_target"] = f"{named} the one under [device], {own}"
        else:
            facts["wrong_target"] = f"{named} one of the target's ({own})"
    return facts | {"wrong_echo": ""} if facts.keys() - {"other_target"} else facts


def _data_facts(found: bytes, expected: bytes, mask: bytes) -> Facts:
    if len(found) == len(expected) and not (
        int.from_bytes(found) ^ int.from_bytes(expected)
    ) & int.from_bytes(mask):
        return {"matches": ""}
    under = "" if set(mask) == {0xFF} else f" under the mask {mask[:_SHOWN_BYTES].hex(' ')}"
    read = found[:_SHOWN_BYTES].hex(" ") or "nothing"
    return {"differs": f"read {read}, expected {expected[:_SHOWN_BYTES].hex(' ')}{under}"}
