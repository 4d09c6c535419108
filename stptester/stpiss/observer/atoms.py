"""The atoms that label a state, and the view of the device that each one needs."""

from stptester.logic.formula import Formula, conjunctions
from stptester.protocol import Atom, Vocabulary
from stptester.records import View
from stptester.stpiss.node.semantics import KIND_ATOM
from stptester.stpiss.rules import KNOCK_ONS

_ON_THE_LINK = {
    "start": "the initial state",
    "end": "the end of the observation",
    "tester": "a step of the tester",
    "cc": "the packet is a control command",
    "um": "the packet is an urgent message",
    "gm": "the packet is a general message",
    "qos_g": "the packet is guaranteed",
    "qos_ng": "the packet is not guaranteed",
    "snd": "a packet other than an ack was sent to the link",
    "snd_ack": "a well-formed ack was sent to the link",
    "rcv": "a packet was received from the link",
    "ack": "the step sends or receives an ack; it carries the kind and guarantee of the packet answered",
    "err_snd": "the packet sent is faulty or foreign",
    "err_rcv": "the tester treats the received packet as lost, on purpose",
    "faulty": "the packet is faulty",
    "foreign": "the packet is foreign",
    "cc_err": "the command is faulty",
    "msg_crc_dpd": "the message's CRC or length is wrong",
    "msg_err": "the message has another fault",
    "wrong_size": "the payload's size differs from the length field, or lies outside the allowed range",
    "unusual_size": "the correct packet's payload has another size than the usual one",
    "bad_header": "the header's own CRC is wrong, so the device may drop the packet",
    "repeated": "the tester sends a guaranteed packet again, byte for byte",
    "fixed_id": "the packet id is one that an earlier run may have used",
    "reused_id": "the packet id was used lately, so the device may take the packet for a duplicate",
    "recovering": "the first correct packet after a faulty or foreign one, a burst or a link restart",
    "held": "the step was taken while the device's transmitter was held",
    "behind": "sent while the device may still be busy with earlier packets",
    "stray": "the tester sends an ack while no packet waits for one",
    "bad_ack": "the device's ack is faulty, or wrong in an address, the application or the packet id",
    "wrong_ack": "the tester's ack is faulty or wrong in one field, on purpose",
    "wait": "the tester has asked the device for a packet, or has chosen one of its telemetry",
    "requested": "the packet received is one that was asked for, or chosen",
    "excused": "the packet need not come: it was flushed, or refused by a buffer that may have been full",
    "outlived": "a hold may have kept the packet back until its lifetime ended",
    "intact": "what arrived is well formed and is what was sent, or asked for",
    "malformed": "the packet from the device is faulty, misaddressed, or not what was asked for",
    "resent": "the device sent this packet before",
    "altered": "the resent packet differs from its first sending, outside `resend_may_change`",
    "early": "the resend or the expiry came before its timer could have run out",
    "late": "the resend came after its timer had run out, and nothing had held it up",
    "last_chance": "no further resend is certain, or this ack may be too late to count",
    "exhausted": "the packet has now been sent as often as `max_sendings` allows",
    "stopped_early": "the resends of a telemetry packet stopped before a whole lifetime had passed",
    "gave_up": "three or more unacknowledged packets of its kind all stopped within half a lifetime",
    "overdue": "the packet was sent after its lifetime had ended",
    "after_ack": "the packet was sent again after its ack",
    "id_clash": "another packet with the same id still waits for its ack",
    "mistakable": "`ids` or `ack-match` is waived, so the device may take one packet's ack for another's",
    "alone": "no other telemetry is known to have waited with this packet, so its id shows nothing",
    "surplus": "a second ack or delivery, a code passed on twice or, in a capture, a resend too many",
    "restart": "the tester restarts the link",
    "link_down": "the link stopped",
    "link_up": "the link runs",
    "snd_code": "the tester sent a control code",
    "rcv_code": "the tester received a control code",
    "time_code": "the control code is a time-code",
    "interrupt": "the control code is an interrupt code",
    "unexpected": "what arrived belongs to nothing that was sent or asked for",
    "ambiguous": "the observer cannot tell what this belongs to, so a failure here is inconclusive",
    "probe": "part of the search for a sign of life",
    "opening": "the probe comes before the steps",
    "closing": "the probe comes after the steps",
    "alive": "the device answered a probe",
    "background": "the device's own traffic",
    "other_traffic": "an empty packet, or one of another protocol or another node",
    "unjudged": "the bench file's settings leave this unjudged, and the report counts it",
    "stale": "left over from before this scenario",
    "burst": "part of a burst longer than the device's buffer",
    "priming": "the time-code that only sets the counter",
}
_ON_THE_CONSOLE = {
    "iut": "a step of the device",
    "msg_ind": "the device handed the packet to its application (STP_Message.ind)",
    "delivered": "the console says so, with an `ind` line",
    "marked": "the delivery is marked faulty",
    "status_sent": "the console says that a non-guaranteed packet has left its buffer",
    "status_acked": "the console says that the packet was acknowledged",
    "status_expired": "the console says that the packet's lifetime ended",
    "ms_lt": "the device told its application that the lifetime ended (STP_MessageStatus.ind)",
    "false_status": "the traffic contradicts the status, or it is the packet's second",
    "refused": "the device answered the request with `full`",
    "had_room": "the refused packet's buffer cannot have been full",
    "seemed_free": "the refused packet's buffer was full only if background traffic filled it",
    "crowded_out": "background traffic explains the refusal",
    "overfilled": "the device accepted a request although the buffer must have been full",
    "queued": "the packet waited at the release, and another that waited with it was sent first",
    "overtaken": "a packet that had to wait for this one was sent before it",
    "flushed": "a flush, a reset or a link restart came while the packet was in its buffer",
    "after_flush": "the packet was sent, or its status reported, after a flush or reset had dropped it",
    "simulated": "the device says that it is `stptester simulate`",
    "code_req": "the tester asked the device to send a control code",
    "code_ind": "the device passed a control code to its application",
}
_INSIDE = {
    "msg_req": "the device took a packet from its application (STP_Message.req)",
    "disc": "the packet was discarded",
    "rxb_wr": "the packet was stored in the receive buffer",
    "rxb_del": "the packet was deleted from the receive buffer",
    "cb_del": "the packet was deleted from the transmit buffer for commands",
    "ub_del": "the packet was deleted from the transmit buffer for urgent messages",
    "gb_del": "the packet was deleted from the transmit buffer for general messages",
    "mb": "the application was told that a buffer's free space changed (STP_MessageBuffer.ind)",
    "rt": "the resend timer ran out",
    "lt": "the lifetime timer ran out",
}
_BY_VIEW: dict[View, dict[str, str]] = {"link": _ON_THE_LINK, "console": _ON_THE_CONSOLE, "inside": _INSIDE}

#: The observer has already compared times, counts or bytes, so a formula only reads its verdict.
VERDICTS = frozenset(
    {
        *("bad_ack", "intact", "malformed", "altered", "early", "late", "overdue", "after_ack", "id_clash"),
        *("surplus", "unexpected", "false_status", "had_room", "overfilled", "overtaken", "after_flush"),
        *("stopped_early", "gave_up"),
    }
)

ATOMS = {name: Atom(view, meaning) for view, atoms in _BY_VIEW.items() for name, meaning in atoms.items()}

_LINK_STEPS = frozenset({"snd", "snd_ack", "rcv", "ack"})
_FAULTS = frozenset({"cc_err", "msg_crc_dpd", "msg_err"})
_DEVICE_STEPS = frozenset({"iut", "msg_ind", "ms_lt"})


_CONCERNS = {
    "ack-format": ("bad_ack",),
    "deliver": ("unexpected & delivered",),
    "deliver-faulty": ("unexpected & marked",),
    "sizes": ("unusual_size", "fixed_id"),
    "repeat": ("repeated",),
    "recover": ("recovering",),
    "send": ("malformed",),
    "stop": ("after_ack",),
    "ack-match": ("wrong_ack", "mistakable"),
    "lifetime": ("overdue", "status_expired & early"),
    "ids": ("id_clash", "mistakable"),
    "full": ("had_room",),
}


def _further_views(formula: Formula) -> set[View]:
    """`iut & rcv` needs the inside view, although each of its atoms can be seen without it."""
    views: set[View] = set()
    for plain, negated in conjunctions(formula):
        if plain & _LINK_STEPS and (plain & _DEVICE_STEPS or "tester" in negated):
            views.add("inside")
        if plain & _FAULTS and plain & _DEVICE_STEPS:
            views.add("inside")
    return views


VOCABULARY = Vocabulary(
    ATOMS,
    asides=frozenset({"probe", "background", "stale", "burst", "priming"}),
    nouns={
        "ack": "ack",
        "resent": "resend",
        "intact": "unchanged and unmarked delivery",
        "delivered": "delivery",
        "status_expired": "`expired` status",
        "status_acked": "`acked` status",
        "status_sent": "`sent` status",
        "crowded_out": "background traffic to explain it",
        "code_ind": "`code` line",
        "rcv_code": "control code",
        "requested": "packet",
        "rcv": "packet",
    },
    verbs={
        "refused": "was refused",
        "wait": "was asked for",
        "snd_ack": "was acknowledged",
        "wrong_ack": "was given a wrong ack",
        "snd": "was sent",
        "snd_code": "(a control code) was sent",
        "code_req": "(a control code) was asked for",
        "rcv": "was received",
    },
    offences={
        "surplus": "for the second time",
        "overtaken": "it came after a packet that had to wait for it",
        "resent": "sent again",
    },
    # A label reads: who, what happened, to what kind of packet.
    places={"tester": -1, "iut": -1, "cc": 1, "um": 1, "gm": 1, "qos_g": 2, "qos_ng": 2},
    atom_of_word={kind.value: atom for kind, atom in KIND_ATOM.items()},
    lost_in_export={"held": "the console held the device's transmitter, so acks look late in the capture"},
    further_views=_further_views,
    actors=frozenset({"tester", "iut"}),
    traits={
        "cc": "commands",
        "um": "urgent",
        "gm": "general",
        "qos_g": "guaranteed",
        "qos_ng": "non-guaranteed",
        "faulty": "faulty",
        "foreign": "foreign",
        "repeated": "repeated",
        "reused_id": "with an id used lately",
        "recovering": "straight after a fault, a burst or a restart",
        "held": "while the transmitter is held",
        "behind": "behind other packets",
        "err_rcv": "with an ack withheld or wrong",
        "wrong_ack": "after a wrong ack",
        "flushed": "when flushed",
    },
    concerns={
        rule: tuple(frozenset(atoms.split(" & ")) for atoms in marks) for rule, marks in _CONCERNS.items()
    },
    knock_ons=KNOCK_ONS,
    never_knock_on=frozenset({"overtaken", "overfilled"}),
    upheavals=("restart", "reset", "flush"),
    warnings={"crowded_out": "The rule full did not judge refusals that background_applications explain."},
)
