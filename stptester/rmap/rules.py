"""The rules that an RMAP target is judged by, with the clauses of ECSS-E-ST-50-52C that state them."""

from stptester.protocol import KnockOn, Rule


def _standard(name: str, shall: str, clause: str, caveat: str = "") -> Rule:
    """`5.x` stands for 5.3 (write), 5.4 (read) and 5.5 (RMW)."""
    return Rule(name, shall, "standard", caveat, clause)


RULES = {
    rule.name: rule
    for rule in (
        _standard("write", "store the data of a correct write, and change no other memory", "5.3.3.6.1a"),
        _standard(
            "write-verified",
            "store the data of a correct verified write, up to its verify buffer's size, and change no"
            " other memory",
            "5.3.3.6.4a",
        ),
        _standard(
            "read",
            "return the memory's contents on a read, and not change them",
            "5.4.3.6a, 5.4.3.8b",
            "this assumes that scratch is plain RAM",
        ),
        _standard(
            "rmw",
            "return the old bytes on a read-modify-write, and store the result",
            "5.5.3.6, 5.5.3.7, 5.5.3.9b",
            "the bench file gives the formula",
        ),
        _standard(
            "single-address",
            "read or write the same address repeatedly when the increment bit is clear",
            "5.3.3.6.14a, 5.4.3.6b",
            "we assume that one address holds 1, 2, 4 or 8 bytes",
        ),
        _standard(
            "zero-length",
            "change no memory on a command of length 0, and answer with status 0 or 10",
            "5.3.2.6b, 5.4.2.7b, 5.5.2.7b, 5.6.1c",
            "for a read, length 0 is described only in a note to 5.4.1.12",
        ),
        _standard(
            "reply-once",
            "send exactly one reply, in time, to a command with the reply bit",
            "5.3.3.8a, 5.4.3.8a, 5.5.3.9a",
            "the bench file sets the deadline",
        ),
        _standard(
            "no-reply",
            "send no reply to a command without the reply bit, whether it is correct or faulty",
            "5.3.3.8b",
        ),
        _standard(
            "reply-format",
            "send replies with the correct layout, packet type, reserved byte, length, CRCs and EOP",
            "5.x.2, 5.2",
        ),
        _standard(
            "reply-echo",
            "repeat the command's initiator, transaction id and instruction bits 5 to 0, and name the"
            " command's logical address or its own",
            "5.x.2, 5.1.8b",
        ),
        _standard(
            "reply-path",
            "put the reply address before the reply, without its leading zeros",
            "5.1.6c, 5.1.6e, 5.1.16a",
        ),
        _standard(
            "reply-path-zero",
            "put one zero byte before the reply if the reply address is all zeros",
            "5.1.6d",
        ),
        _standard(
            "foreign",
            "not execute a packet with another protocol id, or with the extended id 0x0001",
            "5.2.3b, 5.2.3d, 5.2.4a of ECSS-E-ST-50-51C",
        ),
        _standard("short-header", "drop a packet that ends inside its header", "5.x.3.4.2a"),
        _standard("header-crc", "drop a packet whose header is damaged", "5.x.3.4.5a"),
        _standard(
            "header-eep",
            "drop a packet with EEP straight after its header; it may answer such an RMW with status 7",
            "5.x.3.4.3a, 5.5.3.4.14a",
        ),
        _standard(
            "packet-type",
            "not execute a reserved packet type, and stay silent or, if a reply is asked for, answer with"
            " status 2",
            "5.x.3.4.6a, 5.x.3.4.6c",
        ),
        _standard(
            "stray-reply",
            "neither execute nor answer a packet that is marked as a reply",
            "5.7.1.3b",
            "for a node that is an initiator too, this is our own reading",
        ),
        _standard(
            "command-code", "not execute an invalid command code, and answer 0x58 with status 2", "5.x.3.4.7a"
        ),
        _standard("key", "refuse a wrong key with status 3", "5.x.3.5.2a"),
        _standard("logical-address", "refuse a wrong target logical address with status 12", "5.x.3.5.3a"),
        _standard("authorise", "refuse a forbidden address with status 10", "5.x.3.5.4a"),
        _standard(
            "unsupported",
            "refuse a command, option or length that it does not support with status 10",
            "5.7.2b, 5.7.2c, 5.x.3.5.4a",
        ),
        _standard(
            "verify-buffer",
            "refuse a verified write that is longer than its verify buffer with status 9",
            "5.3.3.6.3a",
        ),
        _standard(
            "data-crc", "report a wrong data CRC with status 4", "5.3.3.6.5a, 5.3.3.6.10a, 5.5.3.4.10a"
        ),
        _standard("early-eop", "report missing data with status 5", "5.3.3.6.6a, 5.3.3.6.11a, 5.5.3.4.11a"),
        _standard(
            "too-much",
            "report too much data with status 6, and store only the declared length of an unverified write",
            "5.3.3.6.7a, 5.3.3.6.12a, 5.5.3.4.12a",
        ),
        _standard(
            "eep", "report an EEP in or after the data with status 7", "5.3.3.6.8a, 5.3.3.6.13a, 5.5.3.4.14a"
        ),
        _standard(
            "verify-protects",
            "store nothing from a verified write or RMW with a wrong data CRC or incomplete data",
            "5.3.3.6.5a, 5.3.3.6.6a, 5.3.3.6.8a, 5.5.3.4.10a, 5.5.3.4.11a, 5.5.3.4.14a",
        ),
        _standard(
            "verify-end",
            "store nothing from a verified write or RMW with too much data or a final EEP",
            "5.3.3.6.7a, 5.3.3.6.8a, 5.5.3.4.12a, 5.5.3.4.14a",
        ),
        _standard("read-extra", "refuse a read with bytes after its header with status 6", "5.4.3.4.8a"),
        _standard(
            "rmw-length",
            "refuse an RMW length other than 0, 2, 4, 6 or 8 with status 11, or with status 9 if it is"
            " over 8",
            "5.5.3.4.13a, 5.5.3.4.9a",
        ),
        _standard(
            "several-errors",
            "answer a command that has several errors with the status of one of them",
            "5.6.1c, 5.6.1d",
        ),
        _standard(
            "memory-failure",
            "answer a write to failing memory with status 1, and not report a read or RMW of that memory"
            " as complete",
            "5.3.3.10c, 5.4.3.10c, 5.5.3.11c, 5.6.1c",
        ),
        Rule("short-read", "return all the bytes of scratch that are asked for, up to max_read", "assumed"),
        Rule("refusal-data", "send no data but zeros when it refuses a faulty read or RMW", "assumed"),
        Rule("recover", "execute the next correct command properly after any faulty one", "assumed"),
    )
}

_RULE_OF_ERROR = {
    "wrong_key": "key",
    "wrong_address": "logical-address",
    "forbidden": "authorise",
    "overrun": "verify-buffer",
    "rmw_length": "rmw-length",
    "data_crc": "data-crc",
    "early_eop": "early-eop",
    "too_much": "too-much",
    "eep": "eep",
    "read_extra": "read-extra",
}

KNOCK_ONS = (
    # A target that mishandles an error on its own does so beside another too.
    *(KnockOn((rule,), ("several-errors",), atom) for atom, rule in _RULE_OF_ERROR.items()),
    # Every other rule's memory is set up with plain writes, and compared with what they should have stored.
    KnockOn(
        ("write",), tuple(rule for rule in RULES if rule != "write-verified"), "read_back & !as_expected"
    ),
    KnockOn(
        ("write",), ("verify-buffer", "unsupported", "several-errors"), "read_back & fitting_status & !leaks"
    ),
    KnockOn(("write",), ("verify-buffer",), "read_back & !rcv"),
    # A write that goes wrong does so whether or not it asks for a reply.
    KnockOn(("write-verified",), ("no-reply",), "verified_write & correct & !rcv"),
    KnockOn(("single-address",), ("no-reply",), "single_address & correct & !rcv"),
    # A write with surplus data must store what the same write without it would.
    KnockOn(("no-reply",), ("too-much",), "read_back & !as_expected & !wants_reply"),
    KnockOn(("single-address",), ("too-much",), "read_back & !as_expected & single_address"),
    KnockOn(("zero-length",), ("data-crc",), "zero_length"),
    # A command that goes wrong does so after a fault too.
    KnockOn(("rmw",), ("recover",), "rmw"),
    KnockOn(("write-verified",), ("recover",), "verified_write"),
    KnockOn(("write",), ("rmw",), "read_back & changed"),
    # A command that waits behind others may be dropped for that, or lose its reply to one of them.
    KnockOn(("reply-once", "reply-format", "reply-echo"), packets="faulty & behind & !answer"),
    # A target that is always late is late after a fault too.
    KnockOn(("reply-once",), ("recover",), "status_0 & !read_back & !probe"),
    KnockOn(("reply-once",), ("recover",), "status_0 & as_expected"),
    # A reply that has no end comes late, and takes the next one for its data.
    KnockOn(("reply-format",), packets="malformed & fitting_status"),
    KnockOn(("reply-format",), packets="swallowed"),
    # The status of a reply whose header cannot be read may be the one that is allowed.
    KnockOn(("reply-format",), ("packet-type",), "malformed & !reply"),
    # A target that cannot send along a reply path cannot send a refusal there either.
    KnockOn(("reply-once",), packets="reply_address & reply_due & !answer & !probe"),
    # A reply with a wrong id may be credited to another command, which leaves its own unanswered.
    KnockOn(("reply-echo",), ("reply-once",), "surplus"),
    KnockOn(("reply-echo",), ("reply-once",), "correct & !answer & !reply_address"),
    KnockOn(("reply-echo",), ("write", "read"), "wrong_echo & read_back"),
    # A command that is taken for another is answered as that one.
    KnockOn(("command-code",), ("reply-echo",), "invalid_code & status_0"),
)
