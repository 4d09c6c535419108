"""Traffic that was only overheard, and the checks that need no stimulus."""

from collections.abc import Iterable
from pathlib import Path

from stptester.records import FORMAT, Check, Record, ScenarioHeader, Start
from stptester.stpiss.observer.observer import Observer
from stptester.stpiss.settings import Bench
from stptester.trace.recorder import recording

_CORRECT = "tester & snd & qos_g & !err_snd"
_NO_ANSWER = "AG !(tester & rcv)"
_ACKED = "AF[<=ack_within] (tester & rcv & ack)"

PASSIVE_CHECKS = tuple(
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


def record_capture(
    path: Path,
    bench: Bench,
    traffic: Iterable[Record],
    *,
    name: str,
    clock: str,
    utc: str = "",
    both_ways: bool = True,
    simulated: bool = False,
) -> None:
    """Labels `log` records and writes them as a trace. What shows one direction only cannot be judged."""
    scenario = ScenarioHeader(
        name,
        title="Traffic that was overheard",
        tester_does="Nothing: the traffic was only recorded.",
        device_shall="Acknowledge each correct guaranteed packet, and nothing else.",
        checks=PASSIVE_CHECKS if both_ways else (),
    )
    start = Start(FORMAT, scenario, bench, observable=("link",), simulated=simulated, clock=clock, utc=utc)
    observer, last_ns = Observer(start), 0
    with recording(path, start) as recorder:
        for seen in traffic:
            last_ns = seen.t
            for record in observer.observe(seen) if seen.dir else [seen]:
                if record.event != "end":
                    recorder.write(record)
        recorder.write(Record("end", last_ns))
