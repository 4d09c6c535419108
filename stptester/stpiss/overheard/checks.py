"""The checks that need no stimulus, and the atoms that only they use."""

from stptester.records import Check, ScenarioHeader

#: With so many packets before it, a packet has no deadline that a formula could state.
LONGEST_QUEUE = 8

_CORRECT = "tester & snd & qos_g & !err_snd"
_NO_ANSWER = "AG !(tester & rcv)"
_ACKED = "AF[<=ack_within] (tester & rcv & ack)"
_ACKED_IN_TURN = f"AF[<={LONGEST_QUEUE}*ack_within] (tester & rcv & ack & !late)"


def _check(rule: str, says: str, trigger: str, duty: str, doubt: str = "") -> Check:
    return Check(rule, says, f"AG({trigger} -> {duty})", doubt=doubt, optional=True)


_CHECKS = (
    _check(
        "ack",
        "A correct guaranteed packet is acknowledged in time.",
        f"{_CORRECT} & !repeated & !behind",
        _ACKED,
    ),
    _check(
        "ack",
        "A packet sent close behind others is acknowledged in its turn.",
        f"{_CORRECT} & behind & !crowded",
        _ACKED_IN_TURN,
    ),
    _check(
        "ack",
        "So is a packet in a long burst.",
        f"{_CORRECT} & crowded",
        _ACKED_IN_TURN,
        doubt="The device's buffer may have been full.",
    ),
    _check("ack", "No sending is acknowledged twice.", _CORRECT, "AG !surplus"),
    _check(
        "ack-format",
        "Each ack is well formed, and names a packet.",
        "(ack | bad_ack) & rcv & tester",
        "!bad_ack",
    ),
    _check("repeat", "A repeated packet is acknowledged again.", f"{_CORRECT} & repeated & !behind", _ACKED),
    _check(
        "no-ack",
        "A non-guaranteed packet is not acknowledged.",
        "tester & snd & qos_ng & !foreign",
        _NO_ANSWER,
    ),
    _check(
        "discard",
        "A faulty guaranteed packet is not acknowledged.",
        "tester & snd & qos_g & faulty",
        _NO_ANSWER,
    ),
    _check("foreign", "A foreign packet is not acknowledged.", "tester & snd & foreign", _NO_ANSWER),
    _check("send", "What the device sends is well formed.", "own", "!malformed"),
    _check("send-once", "A non-guaranteed packet is sent once.", "own & qos_ng & traceable", "!resent"),
    _check(
        "resend",
        "Each resend comes one resend period after the last sending, byte for byte, up to max_sendings.",
        "own & resent & qos_g",
        "!early & !late & !altered & !surplus",
    ),
    _check(
        "resend",
        "The clock is fine enough to time each resend.",
        "own & untimed",
        "false",
        doubt="The clock is too coarse to time it.",
    ),
    _check("stop", "An acknowledged packet is not sent again.", "snd_ack & traceable", "AG !after_ack"),
    _check(
        "lifetime", "A packet is never sent after its lifetime has ended.", "own & resent & qos_g", "!overdue"
    ),
    _check(
        "ids", "Packets that wait for an ack at the same time have different ids.", "own & qos_g", "!id_clash"
    ),
)


def overheard() -> ScenarioHeader:
    shall = "Acknowledge each correct guaranteed packet and nothing else, and send its own by the rules."
    return ScenarioHeader("", device_shall=shall, checks=_CHECKS)
