"""The atoms that label a state, and the view of the device that each one needs."""

from stptester.logic.formula import Formula, conjunctions
from stptester.protocol import Atom, Vocabulary
from stptester.records import View
from stptester.stpiss.rules import KNOCK_ONS

ATOMS = {
    "start": Atom("the initial state"),
    "end": Atom("the end of the observation"),
    "tester": Atom("a step of the tester"),
    "cc": Atom("the packet is a control command", word="command", trait="commands"),
    "um": Atom("the packet is an urgent message", word="urgent", trait="urgent"),
    "gm": Atom("the packet is a general message", word="general", trait="general"),
    "qos_g": Atom("the packet is guaranteed", trait="guaranteed"),
    "qos_ng": Atom("the packet is not guaranteed", trait="non-guaranteed"),
    "snd": Atom("a packet other than an ack was sent to the link", verb="was sent"),
    "snd_ack": Atom("a well-formed ack was sent to the link", verb="was acknowledged"),
    "rcv": Atom("a packet was received from the link", noun="answer", verb="was received"),
    "ack": Atom(
        "the step sends or receives an ack; it carries the kind and guarantee of the packet answered",
        word="ack",
        noun="ack",
    ),
    "err_snd": Atom("the packet sent is faulty or foreign"),
    "err_rcv": Atom(
        "the tester treats the received packet as lost, on purpose", trait="with an ack withheld or wrong"
    ),
    "faulty": Atom("the packet is faulty", trait="faulty"),
    "foreign": Atom("the packet is foreign", trait="foreign"),
    "cc_err": Atom("the command is faulty"),
    "msg_crc_dpd": Atom("the message's CRC or length is wrong"),
    "msg_err": Atom("the message has another fault"),
    "wrong_size": Atom("the payload's size differs from the length field, or lies outside the allowed range"),
    "unusual_size": Atom("the correct packet's payload has another size than the usual one"),
    "bad_header": Atom("the header's own CRC is wrong, so the device may drop the packet"),
    "repeated": Atom("the tester sends a guaranteed packet again, byte for byte", trait="repeated"),
    "fixed_id": Atom("the packet id is one that an earlier run may have used"),
    "reused_id": Atom(
        "the packet id was used lately, so the device may take the packet for a duplicate",
        trait="with an id used lately",
    ),
    "recovering": Atom(
        "the first correct packet after a faulty or foreign one, a burst or a link restart",
        trait="straight after a fault, a burst or a restart",
    ),
    "held": Atom(
        "the step was taken while the device's transmitter was held",
        trait="while the transmitter is held",
        lost_in_export="the console held the device's transmitter, so acks look late in the capture",
    ),
    "behind": Atom(
        "sent while the device may still be busy with earlier packets", trait="behind other packets"
    ),
    "stray": Atom("the tester sends an ack while no packet waits for one"),
    "bad_ack": Atom("the device's ack is faulty, or wrong in an address, the application or the packet id"),
    "wrong_ack": Atom(
        "the tester's ack is faulty or wrong in one field, on purpose",
        verb="was given a wrong ack",
        trait="after a wrong ack",
    ),
    "wait": Atom(
        "the tester has asked the device for a packet, or has chosen one of its telemetry",
        verb="was asked for",
    ),
    "requested": Atom("the packet received is one that was asked for, or chosen", noun="packet"),
    "excused": Atom(
        "the packet need not come: it was flushed, or refused by a buffer that may have been full"
    ),
    "outlived": Atom("a hold may have kept the packet back until its lifetime ended"),
    "malformed": Atom("the packet from the device is faulty, misaddressed, or not what was asked for"),
    "resent": Atom(
        "the device sent this packet before",
        noun="resend",
        failure_text="the device had already sent this packet",
    ),
    "altered": Atom("the resent packet differs from its first sending, outside `resend_may_change`"),
    "early": Atom("the resend or the expiry came before its timer could have run out"),
    "late": Atom("the resend came after its timer had run out, and nothing had held it up"),
    "last_chance": Atom("no further resend is certain, or this ack may be too late to count"),
    "exhausted": Atom("the packet has now been sent as often as `max_sendings` allows"),
    "stopped_early": Atom("the resends of a telemetry packet stopped before a whole lifetime had passed"),
    "gave_up": Atom("three or more unacknowledged packets of its kind all stopped within half a lifetime"),
    "overdue": Atom("the packet was sent after its lifetime had ended"),
    "after_ack": Atom("the packet was sent again after its ack"),
    "id_clash": Atom("another packet with the same id still waits for its ack"),
    "mistakable": Atom(
        "`ids` or `ack-match` is waived, so the device may take one packet's ack for another's"
    ),
    "alone": Atom("no other telemetry is known to have waited with this packet, so its id shows nothing"),
    "surplus": Atom(
        "a second ack or delivery, a code passed on twice or, in a capture, a resend too many",
        failure_text="this is the second time",
    ),
    "restart": Atom(
        "the tester restarts the link", lost_in_export="the link was restarted, which may have lost packets"
    ),
    "link_down": Atom("the link stopped", lost_in_export="the link stopped, which may have lost packets"),
    "link_up": Atom("the link runs"),
    "snd_code": Atom("the tester sent a control code", verb="(a control code) was sent"),
    "rcv_code": Atom("the tester received a control code", noun="control code"),
    "time_code": Atom("the control code is a time-code"),
    "interrupt": Atom("the control code is an interrupt code"),
    "unexpected": Atom("what arrived belongs to nothing that was sent or asked for"),
    "ambiguous": Atom("the observer cannot tell what this belongs to, so a failure here is inconclusive"),
    "probe": Atom("part of the search for a sign of life", ignored=True),
    "opening": Atom("the probe comes before the steps"),
    "closing": Atom("the probe comes after the steps"),
    "alive": Atom("the device answered a probe"),
    "background": Atom("the device's own traffic", ignored=True),
    "other_traffic": Atom("an empty packet, or one of another protocol or another node"),
    "unjudged": Atom("the bench file's settings leave this unjudged, and the report counts it"),
    "stale": Atom(
        "left over from before this scenario",
        ignored=True,
        lost_in_export="some packets were left over from an earlier scenario",
    ),
    "burst": Atom("part of a burst longer than the device's buffer", ignored=True),
    "priming": Atom("the time-code that only sets the counter", ignored=True),
    "own": Atom("in a capture, a packet other than an ack that the device sent"),
    "traceable": Atom("in a capture, payloads are declared distinct, so a resend would be known"),
    "untimed": Atom("in a capture, the clock is coarser than the tolerance of this resend"),
    "crowded": Atom("in a capture, sent while the device's buffer may have been full"),
    "spoiled": Atom("in a capture, a disturbance touched this exchange, so no check judges it"),
    "not_resent": Atom(
        "in a capture, the packet got no ack and no resend, though the device went on sending"
    ),
    "never_resends": Atom(
        "in a capture, that holds for three or more packets, with no resend of their kinds between"
    ),
    "iut": Atom("a step of the device", "console"),
    "msg_ind": Atom("the device handed the packet to its application (STP_Message.ind)", "console"),
    "delivered": Atom("the console says so, with an `ind` line", "console", noun="delivery"),
    "marked": Atom("the delivery is marked faulty", "console"),
    "intact": Atom(
        "what arrived is well formed and is what was sent, or asked for",
        noun="correct delivery to the application",
    ),
    "status_sent": Atom(
        "the console says that a non-guaranteed packet has left its buffer", "console", noun="`sent` status"
    ),
    "status_acked": Atom(
        "the console says that the packet was acknowledged", "console", noun="`acked` status"
    ),
    "status_expired": Atom(
        "the console says that the packet's lifetime ended", "console", noun="`expired` status"
    ),
    "ms_lt": Atom(
        "the device told its application that the lifetime ended (STP_MessageStatus.ind)", "console"
    ),
    "false_status": Atom("the traffic contradicts the status, or it is the packet's second", "console"),
    "refused": Atom("the device answered the request with `full`", "console", verb="was refused"),
    "had_room": Atom("the refused packet's buffer cannot have been full", "console"),
    "seemed_free": Atom(
        "the refused packet's buffer was full only if background traffic filled it", "console"
    ),
    "crowded_out": Atom(
        "background traffic explains the refusal",
        "console",
        noun="background traffic to explain it",
        warning=(
            "The device's own traffic (background_applications) shares its buffers with the tester's. So"
            ' an early "buffer full" was not counted as a failure where that traffic explains it.'
        ),
    ),
    "overfilled": Atom(
        "the device accepted a request although the buffer must have been full", "console", stands_alone=True
    ),
    "queued": Atom(
        "the packet waited at the release, and another that waited with it was sent first", "console"
    ),
    "overtaken": Atom(
        "a packet that had to wait for this one was sent before it",
        "console",
        stands_alone=True,
        failure_text="this packet should have been sent before a packet that the device sent earlier",
    ),
    "flushed": Atom(
        "a flush, a reset or a link restart came while the packet was in its buffer",
        "console",
        trait="when flushed",
        lost_in_export="the device was made to drop its packets, so their ids look reused too soon",
    ),
    "by_reset": Atom("it was a reset that dropped the packet", "console"),
    "after_flush": Atom(
        "the packet was sent, or its status reported, after a flush or reset had dropped it", "console"
    ),
    "simulated": Atom("the device says that it is `stptester simulate`", "console"),
    "code_req": Atom(
        "the tester asked the device to send a control code", "console", verb="(a control code) was asked for"
    ),
    "code_ind": Atom(
        "the device passed a control code to its application",
        "console",
        noun="report of it on the device's console",
    ),
    "msg_req": Atom("the device took a packet from its application (STP_Message.req)", "inside"),
    "disc": Atom("the packet was discarded", "inside"),
    "rxb_wr": Atom("the packet was stored in the receive buffer", "inside"),
    "rxb_del": Atom("the packet was deleted from the receive buffer", "inside"),
    "cb_del": Atom("the packet was deleted from the transmit buffer for commands", "inside"),
    "ub_del": Atom("the packet was deleted from the transmit buffer for urgent messages", "inside"),
    "gb_del": Atom("the packet was deleted from the transmit buffer for general messages", "inside"),
    "mb": Atom(
        "the application was told that a buffer's free space changed (STP_MessageBuffer.ind)", "inside"
    ),
    "rt": Atom("the resend timer ran out", "inside"),
    "lt": Atom("the lifetime timer ran out", "inside"),
}

#: The observer has already compared times, counts or bytes, so a formula only reads its verdict.
VERDICTS = frozenset(
    {
        *("bad_ack", "intact", "malformed", "altered", "early", "late", "overdue", "after_ack", "id_clash"),
        *("surplus", "unexpected", "false_status", "had_room", "overfilled", "overtaken", "after_flush"),
        *("stopped_early", "gave_up"),
    }
)

_LINK_STEPS = frozenset({"snd", "snd_ack", "rcv", "ack"})
_FAULTS = frozenset({"cc_err", "msg_crc_dpd", "msg_err"})
_DEVICE_STEPS = frozenset({"iut", "msg_ind", "ms_lt"})


def _further_views(formula: Formula) -> set[View]:
    """`iut & rcv` needs the inside view, although each of its atoms can be seen without it."""
    views: set[View] = set()
    for plain, negated in conjunctions(formula):
        if plain & _LINK_STEPS and (plain & _DEVICE_STEPS or "tester" in negated):
            views.add("inside")
        if plain & _FAULTS and plain & _DEVICE_STEPS:
            views.add("inside")
    return views


VOCABULARY = Vocabulary(ATOMS, KNOCK_ONS, _further_views)
