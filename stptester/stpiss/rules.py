"""The rules that a device is judged by, and how well founded each one is."""

from stptester.protocol import KnockOn, Rule

_TIMER_START = "we assume when the timer starts"
_SPLIT = "we assume how a flush differs from a reset"

RULES = {
    rule.name: rule
    for rule in (
        Rule(
            "ack",
            "answer a correct guaranteed packet with one ack, in time",
            "published",
            "the bench file sets the deadline",
        ),
        Rule(
            "ack-format",
            "address an ack to the packet's source, with its application and packet id and a correct CRC",
            "assumed",
        ),
        Rule(
            "deliver",
            "deliver a correct packet to its application once, unchanged and not marked faulty",
            "published",
        ),
        Rule("no-ack", "never acknowledge a non-guaranteed packet, or an ack", "published"),
        Rule("discard", "neither acknowledge nor deliver a faulty guaranteed packet", "published"),
        Rule("discard-command", "not deliver a faulty non-guaranteed command", "published"),
        Rule(
            "deliver-faulty",
            "deliver a faulty non-guaranteed message, marked faulty (it may drop one with a wrong size or"
            " header CRC)",
            "published",
            "we assume which faults count",
        ),
        Rule(
            "foreign",
            "ignore a packet with an incomplete header, for another address, of another protocol or of an"
            " unknown kind",
            "published",
            "only the protocol id is published",
        ),
        Rule("sizes", "accept every payload size in the allowed range, and any packet id", "assumed"),
        Rule("repeat", "acknowledge a repeated guaranteed packet again", "assumed"),
        Rule(
            "recover",
            "handle the next correct packet normally after a faulty or foreign one, a burst or a link"
            " restart",
            "assumed",
        ),
        Rule(
            "send",
            "send what its application asks for, well formed, with that kind, guarantee and payload",
            "published",
        ),
        Rule("send-once", "send a non-guaranteed packet once", "published"),
        Rule(
            "resend",
            "resend an unacknowledged guaranteed packet, byte for byte, one resend period after each"
            " transmission",
            "published",
            _TIMER_START,
        ),
        Rule("stop", "stop resending on the ack, and free the packet", "published"),
        Rule("ack-match", "ignore a faulty ack, and an ack that matches no waiting packet", "assumed"),
        Rule(
            "lifetime",
            "drop a packet when its lifetime has passed, never send it again, and tell the application",
            "published",
            _TIMER_START,
        ),
        Rule("ids", "give different packet ids to packets that wait for an ack at the same time", "assumed"),
        Rule(
            "priority",
            "send waiting packets by priority, and first in, first out within one priority",
            "published",
            "the order is assumed",
        ),
        Rule(
            "full",
            "refuse a request when that kind's buffer is full, and lose nothing it accepted",
            "assumed",
        ),
        Rule(
            "flush",
            "on flush, empty its buffers and stop its timers, keeping its settings",
            "published",
            _SPLIT,
        ),
        Rule("reset", "on reset, do as on flush and restore its settings", "published", _SPLIT),
        Rule(
            "codes",
            "pass time-codes and interrupt codes between link and application, both ways",
            "published",
        ),
    )
}

_JUDGED_BY_ACKS = ("ack", "sizes", "repeat", "recover")

#: The packets that are one rule's own matter.
_OWN_PACKETS = (
    ("ack-format", "bad_ack"),
    ("deliver", "unexpected & delivered"),
    ("deliver-faulty", "unexpected & marked"),
    ("sizes", "unusual_size"),
    ("sizes", "fixed_id"),
    ("repeat", "repeated"),
    ("recover", "recovering"),
    ("send", "malformed"),
    ("stop", "after_ack"),
    ("ack-match", "wrong_ack"),
    ("ack-match", "mistakable"),
    ("lifetime", "overdue"),
    ("lifetime", "status_expired & early"),
    ("ids", "id_clash"),
    ("ids", "mistakable"),
    ("full", "had_room"),
)

KNOCK_ONS = (
    *(KnockOn((rule,), packets=atoms, own_matter=True) for rule, atoms in _OWN_PACKETS),
    # An ack with a wrong field may be credited to another packet, which leaves its own unanswered.
    KnockOn(("ack-format",), _JUDGED_BY_ACKS),
    KnockOn(("ack-format",), ("no-ack", "discard", "foreign"), "snd & ack"),
    KnockOn(("ack-format",), ("priority",), "bad_ack"),
    # An ack that should not have come looks like a stray one, or like another packet's second.
    KnockOn(("no-ack",), packets="unexpected & bad_ack"),
    KnockOn(("no-ack",), ("ack-format",), "bad_ack & behind"),
    KnockOn(("no-ack", "discard"), ("ack",), "surplus"),
    # A faulty message is delivered as a correct one is, and packets that were cut may look alike.
    KnockOn(("deliver",), ("deliver-faulty",)),
    KnockOn(("deliver", "deliver-faulty", "discard-command"), ("discard",), "wrong_size & !ack & !bad_ack"),
    # A payload that was changed because of its size cannot be recognised.
    KnockOn(("sizes",), packets="unexpected & delivered"),
    # The packet that a device misses after a fault may be an ack.
    KnockOn(("recover",), ("stop",), "after_ack & !status_expired"),
    KnockOn(("recover",), ("stop",), "after_ack", after="restart"),
    # A packet that never came, or cannot be recognised, shows nothing else.
    KnockOn(("send",), packets="wait & !requested"),
    KnockOn(("send",), packets="unexpected & rcv & !bad_ack"),
    # Packets that are never freed fill the buffer, and a buffer that is overfilled loses packets.
    KnockOn(("send", "stop", "lifetime"), packets="had_room"),
    KnockOn(("full",), ("send", "lifetime"), "wait & held & !requested"),
    KnockOn(("full",), ("lifetime",), "wait & !status_expired & !status_acked"),
    KnockOn(("full",), ("stop",), "wait & snd_ack & !status_expired & !status_acked"),
    # An ack may free the wrong packet, and then the right one is sent again.
    KnockOn(("ack-match", "ids"), packets="status_acked & false_status & !held"),
    KnockOn(("ack-match", "ids"), packets="status_acked & false_status & requested"),
    KnockOn(("ack-match", "ids"), ("stop",), "after_ack"),
    KnockOn(("resend",), ("stop",), "altered"),
    KnockOn(("send-once",), ("stop",), "qos_ng"),
    # How a packet ends, if no ack comes, is the matter of its lifetime.
    KnockOn(("lifetime",), ("stop", "ack-match"), "false_status & !snd_ack & !wrong_ack"),
    # A flush or a reset may leave the transmitter held, or the timers too short.
    *(KnockOn((control,), _JUDGED_BY_ACKS, "ack", after=control) for control in ("flush", "reset")),
    *(KnockOn((control,), ("resend", "lifetime"), "early", after=control) for control in ("flush", "reset")),
)

#: The common checks that every scenario makes.
INVARIANTS: tuple[str, ...] = (
    "ack-owed",
    "acked-once",
    "ack-well-formed",
    "delivery-owed",
    "delivered-once",
    "plain-not-acked",
    "faulty-not-acked",
    "faulty-not-delivered",
    "faulty-command-not-delivered",
    "faulty-message-delivered",
    "faulty-message-marked",
    "foreign-not-acked",
    "foreign-not-delivered",
    "repeat-acked",
    "recovers",
    "recovers-delivery",
    "sent",
    "sent-as-asked",
    "sent-once",
    "sent-reported",
    "resent",
    "resent-on-time",
    "telemetry-not-given-up",
    "telemetry-resent-to-the-end",
    "sendings-limited",
    "stops",
    "freed",
    "true-statuses",
    "wrong-ack-ignored",
    "never-overdue",
    "expires",
    "distinct-ids",
    "in-order",
    "never-overfilled",
    "refused-only-when-full",
    "codes-sent",
    "codes-delivered",
    "probe-acked",
    "probe-ack-well-formed",
    "probe-delivered",
    "probe-recovers",
    "probe-recovers-delivery",
)

#: The common checks that a capture gets.
CAPTURE_CHECKS = (
    "capture-acked",
    "capture-acked-in-turn",
    "capture-acked-in-burst",
    "acked-once",
    "ack-well-formed",
    "capture-repeat-acked",
    "plain-not-acked",
    "faulty-not-acked",
    "foreign-not-acked",
    "capture-well-formed",
    "capture-sent-once",
    "capture-resent-on-time",
    "capture-resends",
    "capture-resends-each",
    "capture-resend-timed",
    "capture-stops",
    "capture-stops-in-turn",
    "capture-never-overdue",
    "capture-distinct-ids",
)
