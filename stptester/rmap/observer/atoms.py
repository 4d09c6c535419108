"""The atoms that label a state of an RMAP trace. All of them show on the link."""

from stptester.protocol import Atom, Vocabulary
from stptester.rmap.wire.packet import STATUS_WORDS

_STEPS = {
    "start": "the initial state",
    "end": "the end of the observation",
    "tester": "a step of the initiator",
    "snd": "a packet was sent to the target",
    "rcv": "a packet came from the target",
    "answer": "it is meant as a reply to this command, however damaged",
    "reply": "it is a reply whose header can be read",
    "junk": "it is no RMAP reply, and came while the target owed silence",
    "read_back": "a later read shows the memory that this command named",
    "restart": "the tester restarts the link",
    "link_down": "the link stopped",
    "link_up": "the link runs",
}
#: Every state of a transaction carries these.
_OF_A_COMMAND = {
    "command": "the packet has a whole, right header of packet type 01",
    "correct": "the command has no error that the bench file knows of",
    "faulty": "the packet is not correct",
    "read": "a read",
    "write": "an unverified write",
    "verified_write": "a verified write",
    "rmw": "a read-modify-write",
    "single_address": "the increment bit is clear",
    "zero_length": "the length is 0",
    "wants_reply": "the reply bit is set",
    "reply_due": "it is set, the logical address is the target's or `wrong_address`, and `depth` is kept",
    "reply_address": "the command has a reply address",
    "zero_reply_address": "the reply address is all zeros",
    "unknown_formula": "an RMW, and the bench file names no `rmw_formula`",
    "behind": "sent while an earlier command may still have been under way",
    "overlapping": "sent while `depth` commands may still have been under way",
    "recovering": "one of the first two correct commands after a faulty one or a link restart",
    "register": "a scenario's own `read` or `write` step",
    "foreign": "another protocol id",
    "short_header": "the packet ends inside its header",
    "header_crc": "the header CRC is wrong",
    "header_eep": "EEP comes straight after the header",
    "reserved_type": "packet type 10 or 11",
    "stray_reply": "packet type 00",
    "invalid_code": "an invalid command code",
    "wrong_key": "the bench file's `wrong_key`",
    "wrong_address": "the bench file's `wrong_address`",
    "forbidden": "the bench file's `forbidden` address",
    "unsupported": "a kind of command that `commands` lacks",
    "over_limit": "a length outside `max_read`, `max_write`, `rmw_lengths` or `verified_lengths`",
    "overrun": "a verified write beyond `verify_buffer`",
    "rmw_length": "an RMW length other than 0, 2, 4, 6 or 8",
    "data_crc": "the data CRC is wrong",
    "early_eop": "EOP comes before the data and its CRC are whole",
    "too_much": "bytes follow the data CRC",
    "eep": "EEP ends the packet, in or after its data",
    "read_extra": "bytes follow a read's header",
    "several": "the command has more than one error",
    "after_data_crc": "all its errors come after a right data CRC",
    "probe": "part of the search for a sign of life",
    "opening": "the probe comes before the steps",
    "closing": "the probe comes after the steps",
}
_OF_AN_ANSWER = {
    **{f"status_{status}": f"the status is {status}, {words}" for status, words in STATUS_WORDS.items()},
    "reserved_status": "the status is a reserved one",
    "optional_refusal": "the status is one with which the target is free to refuse this command",
    "unspecific": "status 1 stands in for the status of an error",
    "unstated_limit": "a long command was refused, and the bench file states no limit",
    "leaks": "a refusal carries data other than zeros",
    "refusal_length": "a refusal's length field is not 0",
    "other_target": "the reply's logical address is not the command's, the target's or 0xFE",
    "surplus": "the command has been answered before",
    "differs": "the data is not what a `read` step expects",
    "wrong_path": "the bytes before the reply are not the command's reply path (direct link only)",
    "alive": "the target answered a probe",
    "ambiguous": "the observer cannot tell what this belongs to, so a failure here is inconclusive",
    "unexpected": "what arrived belongs to nothing that was sent",
    "background": "an empty packet, or other traffic",
    "other_traffic": "a packet of another protocol, or for another node",
    "stale": "left over from before the recording",
}
#: The observer's own comparisons: each is itself the verdict of the checks that read it.
_VERDICTS = {
    "fitting_status": "the status is that of an error present, or optional, or 0 with no error",
    "malformed": "the reply's layout, packet type, reserved byte, length, CRCs or end is wrong",
    "wrong_echo": "its initiator, transaction id or instruction bits 5 to 0 are not the command's",
    "right_path": "the bytes before the reply are the command's reply path (direct link only)",
    "as_expected": "the memory read back is what the model of scratch allows",
    "matches": "the data is what a `read` step expects",
}
GROUPS = {"Steps": _STEPS, "Commands": _OF_A_COMMAND, "Answers": _OF_AN_ANSWER, "Comparisons": _VERDICTS}

VOCABULARY = Vocabulary(
    {name: Atom("link", meaning) for group in GROUPS.values() for name, meaning in group.items()},
    asides=frozenset({"probe", "background", "stale"}),
    nouns={"answer": "reply", "reply": "reply", "read_back": "read of its memory"},
    verbs={"snd": "was sent", "rcv": "was answered"},
    offences={"surplus": "a second reply", "rcv": "the target had to be silent"},
    places={"tester": -2, **dict.fromkeys(_STEPS.keys() - {"tester"}, -1), **dict.fromkeys(_OF_A_COMMAND, 1)},
    warnings={
        "unspecific": "The target answered an error with status 1, general error, not the error's own.",
        "refusal_length": "The target refused a read or an RMW with a length field that is not 0.",
        "other_target": "A reply's logical address was not the command's, the target's or 0xFE.",
        "unstated_limit": "The target refused a long command, which was not held against it. State its limit"
        " under [rmap]: verify_buffer, max_read or max_write.",
        "unknown_formula": "What an RMW stores was not judged: the bench file names no rmw_formula.",
        "overlapping": "More commands were under way at once than depth under [rmap] allows for, so no"
        " reply to the further ones was demanded.",
        "other_traffic": "The device sent packets that are no RMAP replies to this initiator. They were not"
        " judged, since other_traffic is true.",
    },
)
