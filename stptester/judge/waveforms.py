"""The parts of the wire that a failure is shown with."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from stptester.judge.results import CheckResult, Waveform
from stptester.protocol import Lane

_BEFORE_NS, _AFTER_NS = 4000, 4000
_STEPS_INSIDE_KEPT = 4


def with_waveforms(check: CheckResult, lanes: Sequence[Lane]) -> CheckResult:
    """They take the place of the counterexample's long way there."""
    if not (waveforms := tuple(_waveforms(check, lanes))):
        return check
    from_ns, last_ns = waveforms[0].from_ns, waveforms[-1].marks[-1]
    inside = [
        each for each in check.counterexample if each.direction == "inside" and from_ns <= each.t <= last_ns
    ]
    kept = (each for each in check.counterexample if each.marked or each in inside[-_STEPS_INSIDE_KEPT:])
    return replace(check, counterexample=tuple(kept), waveforms=waveforms)


def _waveforms(check: CheckResult, lanes: Sequence[Lane]) -> Iterator[Waveform]:
    """One around each marked moment of the counterexample, unless the one before shows it too."""
    marks = tuple(entry.t for entry in check.counterexample if entry.marked)
    to_ns = -1
    for t in marks:
        if t > to_ns:
            from_ns = max(t - _BEFORE_NS, to_ns, 0)
            to_ns = from_ns + _BEFORE_NS + _AFTER_NS
            shown = tuple(each for each in marks if from_ns <= each <= to_ns)
            yield Waveform(from_ns, to_ns, tuple(_cut(lane, from_ns, to_ns) for lane in lanes), shown)


def _cut(lane: Lane, from_ns: int, to_ns: int) -> Lane:
    pins = {}
    for name, levels in lane.pins.items():
        earlier = [(0, 0), *(each for each in levels if each[0] < from_ns)]
        pins[name] = (earlier[-1], *(each for each in levels if from_ns <= each[0] <= to_ns))
    return Lane(
        lane.direction,
        pins,
        tuple(each for each in lane.spans if each.to_ns > from_ns and each.from_ns < to_ns),
    )
