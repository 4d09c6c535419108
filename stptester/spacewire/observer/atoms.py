"""The atoms of the link suite."""

from stptester.protocol import Atom, Vocabulary

GROUPS = {
    "The design's state, as far as the wire makes it certain": {
        "error_reset": Atom("it is in ErrorReset"),
        "error_wait": Atom("it is in ErrorWait"),
        "ready": Atom("it is in Ready"),
        "started": Atom("it is in Started"),
        "connecting": Atom("it is in Connecting"),
        "run": Atom("it is in Run", noun="connection"),
        "provoked": Atom("the tester has given it a reason to reset"),
        "after_junk": Atom("the tester has sent bits that it must ignore"),
    },
    "On the wire": {
        "snd": Atom("the tester sends this", verb="the tester sent"),
        "rcv": Atom("the design sends this"),
        "null": Atom("a NULL, and the first of several"),
        "fct": Atom("an FCT", failure_text="the design has not received a NULL yet"),
        "nchar": Atom("a data character, EOP or EEP"),
        "time_code": Atom("a time-code", noun="time-code", failure_text="the link is not in Run yet"),
        "parity_error": Atom("a wrong parity bit"),
        "escape_error": Atom("ESC before ESC, EOP or EEP"),
        "credit_error": Atom("an N-Char with no credit, or an FCT that takes the credit past 56"),
        "possible_error": Atom("an FCT that may take the credit past 56, while the design is using it"),
        "out_of_turn": Atom("a character that this state does not allow"),
        "gap": Atom("a pause that is too short for a disconnect; from the design, one too long for a bit"),
        "disconnect": Atom("a pause of more than 1 us"),
        "lone_edge": Atom("one edge, with none before it, and then a pause"),
        "both_edges": Atom("both pins change at once"),
        "junk": Atom("bits that hold no NULL"),
        "false_null": Atom("a NULL with one wrong parity bit"),
        "handshake": Atom("the tester sets out to connect"),
        "again": Atom("the link has run before, and has stopped since"),
        "starts": Atom(
            "the design's first edge after a silence",
            noun="first NULL from the design",
            failure_text="neither LinkStart, nor AutoStart and a NULL, allowed this start",
        ),
        "stops": Atom(
            "the design's pins have been still for 1 us",
            noun="link drop",
            failure_text="the tester had sent nothing that allows the design to stop",
        ),
        "first_bits": Atom("the first eight bits after a start"),
        "rests": Atom("the design's pins have come to rest after a stop"),
        "low": Atom("both pins are low"),
        "slow_fall": Atom("the second pin fell too long after the first"),
        "starved": Atom("the tester waited in vain for credit"),
        "overtaken": Atom("N-Chars went out ahead of a time-code that was due"),
    },
    "Times": {
        "paced": Atom("the bit period before Run is measured"),
        "waited": Atom("the silence before a start is measured"),
        "timeout": Atom("the time in Started or Connecting is measured"),
        "reset_timer": Atom("the time in ErrorReset is measured"),
        "wait_timer": Atom("the time in ErrorWait is measured"),
        "disconnect_timer": Atom("the disconnect time is measured"),
        "on_time": Atom("that time is within its limits"),
    },
    "On the host side": {
        "compared": Atom("an N-Char has crossed the codec, or all of them should have"),
        "tick_compared": Atom("the host got a tick, or should have got them all"),
        "as_sent": Atom("what came out is what went in"),
        "from_host": Atom("it goes from the host to the wire"),
        "unchecked": Atom("it reached the host although its parity was wrong"),
        "premature": Atom("it reached the host although it came before Run"),
        "from_error_wait": Atom("it came in ErrorWait or Ready"),
        "from_connecting": Atom("it came in Connecting"),
        "repeated": Atom("the host got a tick although the time-code repeats the last one"),
        "stalled": Atom("the host has not read for a while, now or earlier"),
        "tick": Atom("the host asks for a time-code"),
        "disable": Atom("the host disables the link"),
        "auto_start": Atom("the host has set AutoStart alone"),
        "enabled": Atom("the host's controls let it start"),
    },
    "The frame, and notes": {
        "probe": Atom("the tester looks for a sign of life"),
        "opening": Atom("before the steps"),
        "closing": Atom("after the steps"),
        "alive": Atom("the design gave a sign of life", noun="connection"),
        "unexpected": Atom("never set, since each stop and each character has a rule of its own"),
        "unhurried": Atom(
            "it started late, and may not hold LinkStart",
            warning="The design started again later than its timers allow. If it holds LinkStart all the"
            " time, say link_start = true under [spacewire], and this is judged.",
        ),
        "discarded": Atom(
            "a whole packet that waited while the link was down was not sent",
            warning="The codec discarded whole packets that its host had given it while the link was down, or"
            " just before. The standard asks only that the rest of a packet under way is discarded.",
        ),
        "stale_time_code": Atom(
            "a time-code that was asked for before Run went out later",
            warning="The codec kept a time-code that was asked for before Run, and sent it later. Rev.1"
            " recommends discarding it (5.5.9a).",
        ),
    },
}

VOCABULARY = Vocabulary(
    {name: atom for group in GROUPS.values() for name, atom in group.items()}, in_microseconds=True
)
