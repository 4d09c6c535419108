"""The checks that need no stimulus, for traffic that was only overheard."""

from stptester.records import Check, ScenarioHeader

_CORRECT = "tester & snd & qos_g & !err_snd"
_NO_ANSWER = "AG !(tester & rcv)"
_ACKED = "AF[<=ack_within] (tester & rcv & ack)"

_CHECKS = tuple(
    Check(rule, says, f"AG({trigger} -> {duty})", optional=True)
    for rule, says, trigger, duty in (
        ("ack", "A correct guaranteed packet is acknowledged in time.", f"{_CORRECT} & !repeated", _ACKED),
        ("ack", "It is acknowledged once.", _CORRECT, "AG !surplus"),
        (
            "ack-format",
            "Each ack is well formed, and names a packet.",
            "(ack | bad_ack) & rcv & tester",
            "!bad_ack",
        ),
        ("repeat", "A repeated packet is acknowledged again.", f"{_CORRECT} & repeated", _ACKED),
        (
            "no-ack",
            "A non-guaranteed packet is not acknowledged.",
            "tester & snd & qos_ng & !foreign",
            _NO_ANSWER,
        ),
        (
            "discard",
            "A faulty guaranteed packet is not acknowledged.",
            "tester & snd & qos_g & faulty",
            _NO_ANSWER,
        ),
        ("foreign", "A foreign packet is not acknowledged.", "tester & snd & foreign", _NO_ANSWER),
    )
)


def overheard() -> ScenarioHeader:
    shall = "Acknowledge each correct guaranteed packet, and nothing else."
    return ScenarioHeader("", device_shall=shall, checks=_CHECKS)
