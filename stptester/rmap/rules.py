"""The rules that an RMAP target is judged by. Clause numbers come from an implementation's documents."""

from stptester.protocol import KnockOn, Rule

RULES = {
    rule.name: rule
    for rule in (
        Rule("write", "store the data of a good write, and nothing else", "published", clause="5.3.3.6.1"),
        Rule(
            "write-verified",
            "do the same for a verified write, up to its verify buffer's size",
            "published",
            clause="5.3.3.6.4",
        ),
        Rule("read", "return memory on a read, and leave it alone", "published", clause="5.4.3.6"),
        Rule(
            "rmw",
            "return the old bytes on a read-modify-write, and store the result",
            "published",
            clause="5.5.3.6, 5.5.3.7",
        ),
        Rule(
            "single-address",
            "use one place again and again when told not to increment",
            "published",
            clause="5.3.3.6.14, 5.4.3.6",
        ),
        Rule(
            "zero-length",
            "touch nothing at length 0, and answer 0 or 10",
            "published",
            clause="5.3.1.12, 5.4.1.12",
        ),
        Rule(
            "reply-once",
            "give one reply, in time, to a command with the reply bit",
            "published",
            "the deadline is the bench's",
            clause="5.3.3.8, 5.4.3.8, 5.5.3.9",
        ),
        Rule(
            "no-reply",
            "give no reply without the reply bit, to a good command or a bad one",
            "published",
            clause="5.3.3.8",
        ),
        Rule(
            "reply-format",
            "get a reply's layout, packet type, reserved byte, length, CRCs and EOP right",
            "published",
            clause="5.x.2, 5.2",
        ),
        Rule(
            "reply-echo",
            "repeat the command's initiator, transaction id and instruction bits 5 to 0",
            "published",
            clause="5.x.2, 5.1.8",
        ),
        Rule(
            "reply-path",
            "put the reply address before the reply, less its leading zeros",
            "published",
            clause="5.1.6, 5.1.16",
        ),
        Rule(
            "reply-path-zero",
            "put one zero byte before the reply if the reply address is all zeros",
            "published",
            "two implementations do this, and two do not",
            clause="5.1.6c-e",
        ),
        Rule("foreign", "not execute a packet with another protocol id", "published", clause="5.1.3"),
        Rule("short-header", "drop a packet that ends inside its header", "published", clause="5.x.3.4.2"),
        Rule("header-crc", "drop a packet whose header is damaged", "published", clause="5.x.3.4.5"),
        Rule(
            "header-eep", "drop a packet with EEP straight after its header", "published", clause="5.x.3.4.3"
        ),
        Rule(
            "packet-type",
            "not execute a reserved packet type, and answer it with 2 or not at all",
            "published",
            clause="5.x.3.4.6",
        ),
        Rule("stray-reply", "neither execute nor answer a reply", "published", clause="5.7.1.3b"),
        Rule(
            "command-code",
            "not execute an invalid command code, and answer 0x58 with 2",
            "published",
            clause="5.x.3.4.7",
        ),
        Rule("key", "refuse a wrong key with 3", "published", clause="5.x.3.5.2"),
        Rule(
            "logical-address",
            "refuse a wrong target logical address with 12",
            "published",
            clause="5.x.3.5.3",
        ),
        Rule("authorise", "refuse a forbidden address with 10", "published", clause="5.x.3.5.4"),
        Rule("unsupported", "refuse a command or option that it lacks with 10", "published", clause="5.7.2"),
        Rule(
            "verify-buffer",
            "refuse a verified write beyond its verify buffer with 9",
            "published",
            clause="5.3.3.6.3",
        ),
        Rule(
            "data-crc", "report a wrong data CRC with 4", "published", clause="5.3.3.6.5, 5.3.3.6.10, 5.5.3.4"
        ),
        Rule("early-eop", "report missing data with 5", "published", clause="5.3.3.6.6, 5.3.3.6.11, 5.5.3.4"),
        Rule(
            "too-much",
            "report surplus data with 6, and not store it",
            "published",
            clause="5.3.3.6.7, 5.3.3.6.12, 5.5.3.4",
        ),
        Rule(
            "eep",
            "report an EEP in or after the data with 7",
            "published",
            clause="5.3.3.6.8, 5.3.3.6.13, 5.5.3.4",
        ),
        Rule(
            "verify-protects",
            "store nothing of a verified write or RMW with a wrong data CRC or cut data",
            "published",
            clause="5.3.3.6.2, 5.5.3.4.8",
        ),
        Rule(
            "verify-end",
            "store nothing of a verified write or RMW with surplus data or a final EEP",
            "published",
            "contested: one maker's manual allows storing it",
            clause="5.3.3.6.7, 5.3.3.6.8",
        ),
        Rule(
            "read-extra",
            "refuse a read with bytes after its header with 6",
            "published",
            "one implementation executes it",
            clause="5.4.3.4.8",
        ),
        Rule(
            "rmw-length",
            "refuse an RMW length other than 0, 2, 4, 6 or 8 with 11",
            "published",
            clause="5.5.3.4.13",
        ),
        Rule(
            "several-errors",
            "answer with the status of an error that is present",
            "published",
            clause="5.6.1d",
        ),
        Rule("recover", "serve the next good command, and rightly, after any fault", "assumed"),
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
    KnockOn(("zero-length",), ("data-crc",), "zero_length"),
    # A target that is always late is late after a fault too.
    KnockOn(("reply-once",), ("recover",), "status_0 & !read_back & !probe"),
    KnockOn(("reply-once",), ("recover",), "status_0 & as_expected"),
    # A reply that has no end comes late, and takes the next one for its data.
    KnockOn(("reply-format",), packets="malformed & fitting_status"),
    KnockOn(("reply-format",), packets="reply_due & !answer & !probe"),
    # A target that cannot send along a reply path cannot send a refusal there either.
    KnockOn(("reply-once",), packets="reply_address & reply_due & !answer & !probe"),
    # A reply with a wrong id may be credited to another command, which leaves its own unanswered.
    KnockOn(("reply-echo",), ("reply-once",), "surplus"),
    KnockOn(("reply-echo",), ("reply-once",), "correct & !answer & !reply_address"),
    KnockOn(("reply-echo",), ("write", "read"), "wrong_echo & read_back"),
    # A command that is taken for another is answered as that one.
    KnockOn(("command-code",), ("reply-echo",), "invalid_code & status_0"),
)
