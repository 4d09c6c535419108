"""The atoms that label a state of an RMAP trace. All of them show on the link."""

from stptester.protocol import Atom, Vocabulary
from stptester.rmap.rules import KNOCK_ONS
from stptester.rmap.wire.packet import STATUS_WORDS

_STEPS = {
    "start": Atom("the initial state"),
    "end": Atom("the end of the observation"),
    "tester": Atom("a step of the initiator"),
    "snd": Atom("a packet was sent to the target", verb="was sent"),
    "rcv": Atom("a packet came from the target", verb="was answered", failure_text="expected no reply"),
    "answer": Atom("it is meant as a reply to this command, however damaged", noun="reply"),
    "reply": Atom("it is a reply whose header can be read", noun="reply"),
    "junk": Atom("it is no RMAP reply, and came while the target owed silence"),
    "read_back": Atom("a later read shows the memory that this command named", noun="read of its memory"),
    "changed": Atom("it shows that an RMW changed memory, which one with no `rmw_formula` need not do"),
    "swallowed": Atom("a damaged reply to an earlier command came late, and may hold this one's reply"),
    "returned": Atom("that later read is the command itself, and this is the data in its reply"),
    "restart": Atom("the tester restarts the link"),
    "link_down": Atom("the link stopped"),
    "link_up": Atom("the link runs"),
}
#: Every state of a transaction carries these.
_OF_A_COMMAND = {
    "command": Atom("the packet has a whole, right header of packet type 01"),
    "correct": Atom("the command has no error that the bench file knows of"),
    "faulty": Atom("the packet is not correct", trait="faulty"),
    "read": Atom("a read", trait="reads"),
    "write": Atom("an unverified write", trait="unverified writes"),
    "verified_write": Atom("a verified write", trait="verified writes"),
    "rmw": Atom("a read-modify-write", trait="read-modify-writes"),
    "single_address": Atom("the increment bit is clear", trait="to a single address"),
    "zero_length": Atom("the length is 0", trait="of length 0"),
    "wants_reply": Atom("the reply bit is set", trait="with the reply bit set"),
    "reply_due": Atom(
        "it is set, the logical address is the target's or `wrong_address`, and `depth` is kept"
    ),
    "reply_address": Atom("the command has a reply address", trait="with a reply address"),
    "padded_reply_address": Atom("the reply address has leading zeros that the reply must drop"),
    "zero_reply_address": Atom("the reply address is all zeros", trait="with a reply address of zeros"),
    "unknown_formula": Atom(
        "an RMW, and the bench file names no `rmw_formula`",
        warning="The value that an RMW stores was not judged. To judge it, set `rmw_formula` under [rmap].",
    ),
    "behind": Atom(
        "sent while an earlier command may still have been under way", trait="behind another command"
    ),
    "overlapping": Atom(
        "sent while `depth` commands may still have been under way",
        warning=(
            "More commands were outstanding at once than `depth` under [rmap] allows, so the extra commands"
            " did not need a reply."
        ),
    ),
    "recovering": Atom(
        "one of the first two correct commands after a faulty one or a link restart",
        trait="straight after a fault or a restart",
    ),
    "register": Atom("a scenario's own `read` or `write` step"),
    "foreign": Atom("another protocol id"),
    "extended_id": Atom("that is the extended protocol id 0x0001"),
    "short_header": Atom("the packet ends inside its header"),
    "header_crc": Atom("the header CRC is wrong"),
    "header_eep": Atom("EEP comes straight after the header"),
    "reserved_type": Atom("packet type 10 or 11"),
    "stray_reply": Atom("packet type 00"),
    "like_write": Atom("an RMAP packet that must be dropped has the command code of a write"),
    "like_read": Atom("it has that of a read"),
    "like_rmw": Atom("it has that of an RMW"),
    "invalid_code": Atom("an invalid command code"),
    "wrong_key": Atom("the bench file's `wrong_key`"),
    "wrong_address": Atom("the bench file's `wrong_address`"),
    "forbidden": Atom("the bench file's `forbidden` address"),
    "failing": Atom("the bench file's `failing` address"),
    "unsupported": Atom("a kind of command that `commands` lacks"),
    "over_limit": Atom("a length outside one of the bench file's `max_` or `_lengths` keys"),
    "overrun": Atom("a verified write beyond `verify_buffer`"),
    "rmw_length": Atom("an RMW length other than 0, 2, 4, 6 or 8"),
    "data_crc": Atom("the data CRC is wrong"),
    "early_eop": Atom("EOP comes before the data and its CRC are whole"),
    "too_much": Atom("bytes follow the data CRC"),
    "eep": Atom("EEP ends the packet, in or after its data"),
    "read_extra": Atom("bytes follow a read's header"),
    "several": Atom("the command has more than one error", trait="with several errors"),
    "after_data_crc": Atom("all its errors come after a right data CRC"),
    "probe": Atom("part of the search for a sign of life", ignored=True),
    "opening": Atom("the probe comes before the steps"),
    "closing": Atom("the probe comes after the steps"),
}
_OF_AN_ANSWER = {
    **{
        f"status_{status}": Atom(f"the status is {status}, {words}") for status, words in STATUS_WORDS.items()
    },
    "reserved_status": Atom("the status is a reserved one"),
    "optional_refusal": Atom("the status is one with which the target is free to refuse this command"),
    "unadvised": Atom(
        "an RMW with EEP straight after its header got a refusal",
        warning="The target answered an RMW with EEP straight after its header. That is allowed, but clause"
        " 5.5.3.4.3b recommends silence.",
    ),
    "unspecific": Atom(
        "status 1 stands in for the status of an error",
        warning=(
            "The target answered a faulty command with status 1 (general error), not with the status for"
            " that error."
        ),
    ),
    "unstated_limit": Atom(
        "a long command was refused, and the bench file states no limit",
        warning=(
            "The target refused a long command. That was not counted as a failure, because the bench file"
            " states no limit. Set the limit under [rmap]: verify_buffer, max_read or max_write."
        ),
    ),
    "leaks": Atom("a refusal carries data other than zeros"),
    "refusal_length": Atom(
        "a refusal's length field is not 0",
        warning="The target refused a command, and the length field of its reply was not 0.",
    ),
    "of_scratch": Atom("a well-formed reply with status 0 returns data of scratch"),
    "short_data": Atom("a well-formed reply with status 0 has less data than was asked for, or ends in EEP"),
    "excused_short": Atom(
        "it does so outside scratch, or beyond `max_read`",
        warning="The target answered with status 0 and fewer bytes than asked for. Outside scratch or"
        " beyond max_read that is allowed (clause 5.4.2.12b), but an initiator must check the length.",
    ),
    "other_target": Atom(
        "the reply's logical address is not the command's or the target's, and `other_addresses` is not given"
    ),
    "surplus": Atom(
        "the command has been answered before", failure_text="this is a second reply to the same command"
    ),
    "differs": Atom("the data is not what a `read` step expects"),
    "wrong_path": Atom("the bytes before the reply are not the command's reply path (direct link only)"),
    "kept_zeros": Atom("they are that path behind zeros"),
    "alive": Atom("the target answered a probe"),
    "ambiguous": Atom("the observer cannot tell what this belongs to, so a failure here is inconclusive"),
    "unexpected": Atom("what arrived belongs to nothing that was sent"),
    "background": Atom("an empty packet, or other traffic", ignored=True),
    "other_traffic": Atom(
        "a packet of another protocol, or for another node",
        warning=(
            "The device sent packets that are not RMAP replies to the tester. They were not judged, because"
            " `other_traffic` is true."
        ),
    ),
    "stale": Atom("left over from before the recording", ignored=True),
    "spoiled": Atom("in a capture, a disturbance touched this exchange, so no check judges it"),
    "not_kept": Atom(
        "in a capture, a read outside `scratch` differs from what was written there",
        warning=(
            "A read returned other data than was written to that address. This was not judged, because the"
            " address is outside `scratch`."
        ),
    ),
    "no_scratch": Atom("the bench file has no `scratch` that would tell memory from registers"),
}
#: The observer's own comparisons: each is itself the verdict of the checks that read it.
_VERDICTS = {
    "fitting_status": Atom("the status is that of an error present, or optional, or 0 with no error"),
    "malformed": Atom("the reply's layout, packet type, reserved byte, length, CRCs or end is wrong"),
    "wrong_echo": Atom(
        "its initiator, transaction id or instruction bits 5 to 0 are not the command's, or its logical"
        " address is ruled out by `other_addresses`"
    ),
    "right_path": Atom(
        "the bytes before the reply are the command's reply path, or what `implicit_return` allows"
        " (direct link only)"
    ),
    "as_expected": Atom("the memory read back is what the model of scratch allows"),
    "matches": Atom("the data is what a `read` step expects"),
}
#: Each tells which requirement a reply with `malformed` or `wrong_echo` breaks.
_FLAWS = {
    "wrong_layout": Atom("a field is missing or in surplus, or the reserved byte is not 0"),
    "wrong_protocol": Atom("the protocol id is not 1"),
    "wrong_type": Atom("the packet type is not 00"),
    "wrong_header_crc": Atom("the header CRC is wrong"),
    "wrong_length": Atom("the length field does not fit the data or the command"),
    "long_rmw_reply": Atom("the length field of an RMW's reply is over 4"),
    "wrong_data_crc": Atom("the data CRC is wrong or missing"),
    "wrong_end": Atom("no EOP ends the reply"),
    "wrong_initiator": Atom("the initiator's logical address is not the command's"),
    "wrong_transaction": Atom("the transaction id is not the command's"),
    "wrong_code": Atom("the command code is not the command's"),
    "wrong_address_length": Atom("the reply address length is not the command's"),
    "wrong_target": Atom("`other_addresses` rules out the target's logical address"),
}
GROUPS = {
    "Steps": _STEPS,
    "Commands": _OF_A_COMMAND,
    "Answers": _OF_AN_ANSWER,
    "Comparisons": _VERDICTS,
    "Flaws": _FLAWS,
}

VOCABULARY = Vocabulary(_STEPS | _OF_A_COMMAND | _OF_AN_ANSWER | _VERDICTS | _FLAWS, KNOCK_ONS)
