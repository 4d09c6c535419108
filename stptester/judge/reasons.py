"""Why a verdict is what it is, as data. `report.sentences` has the words."""

from enum import StrEnum, auto
from typing import Self


class ReasonCode(StrEnum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name.lower().replace("_", "-")

    NONE = ""
    # Of a check that was judged.
    HELD = auto()
    HELD_WHEN_TRIGGERED = auto()
    WRONG_PACKET = auto()
    WRONG_STEP = auto()
    MISSING_STEP = auto()
    WRONG_NEXT_STEP = auto()
    NEVER_CAME = auto()
    FALSE_AT_START = auto()
    HUNG = auto()
    CRASHED = auto()
    DESIGN_ERROR = auto()
    # Of a check that the trace does not settle.
    NO_TRIGGER = auto()
    TOO_SOON = auto()
    CUT_TOO_SOON = auto()
    ENDED_EARLY = auto()
    CUT_EARLY = auto()
    COARSE_CLOCK = auto()
    AMBIGUOUS = auto()
    DOUBTED = auto()
    STALL_MAY_EXPLAIN = auto()
    KNOCK_ON = auto()
    # Of a check that was not made, or was excused.
    SKIPPED = auto()
    RULED_OUT_BY_SETTINGS = auto()
    NEEDS_INSIDE_VIEW = auto()
    NEEDS_CONSOLE = auto()
    NEEDS_LINK_VIEW = auto()
    WAIVED = auto()
    EXCUSED = auto()
    PARTLY_EXCUSED = auto()
    # Of a whole scenario.
    BENCH_ERROR = auto()
    UNPLAYABLE = auto()
    UNREADABLE = auto()
    DAMAGED = auto()
    DISTURBED = auto()
    STALLED = auto()
    NO_SIGN_OF_LIFE = auto()
    STILL_HUNG = auto()
    NOT_REVIVED = auto()
    SILENT_AFTER_HANG = auto()
    INTERRUPTED = auto()
    CUT = auto()
    # Of a capture.
    NOTHING_FROM_DEVICE = auto()
    ONE_WAY = auto()
    NOTHING_FITS = auto()
    NO_STIMULUS_FITS = auto()
    NO_ANSWER_FITS = auto()
    SPOILED = auto()
    WRAPPED = auto()
    PATH_ADDRESS = auto()
    LEADING_BYTES = auto()
    # Of a rule, a requirement, a cause or a run.
    CHECKS_PASSED = auto()
    NOT_CHECKED = auto()
    NO_EVIDENCE = auto()
    NOT_MAPPED = auto()
    COMMON_FAILURE = auto()
    COMMON_HANG = auto()
    COMMON_CRASH = auto()
    RUN_INTERRUPTED = auto()
    STOPPED_EARLY = auto()
    REQUIRED_NOT_JUDGED = auto()
    NOTHING_JUDGED = auto()
    STILL_RUNNING = auto()
    SEVERAL = auto()
    FROM_REPORT = auto()
    # Of a requirement of the standard.
    NOT_TESTABLE = auto()
    NOT_TESTED = auto()
    PARTLY_TESTED = auto()
    FAILURE_WAIVED = auto()
    # Parts of other reasons.
    PACKET_TRIGGERED = auto()
    STEP_TRIGGERED = auto()
    TRIGGERED = auto()
    INJECTED_FAULT = auto()
    DEVICE_SENT = auto()
    SEEN_FROM_DEVICE = auto()
    CONSOLE_PRINTED = auto()
    CHECK_WORDING = auto()
    TRIGGER_FORMULA = auto()
    LAST_ANSWER = auto()
    EARLIER_ANSWER = auto()
    LATER_OUTPUT = auto()
    SENT_AT = auto()
    RESOLUTION = auto()
    NO_CLOCK = auto()
    FITS_LATER = auto()
    MISFIT = auto()
    WOULD_FIT = auto()
    ASSUMED_ADDRESS = auto()
    SOME_EXCUSED = auto()
    SOME_SKIPPED = auto()
    ONLY = auto()


#: Each of these is a cause of its own, whatever else failed.
FATAL = (ReasonCode.CRASHED, ReasonCode.HUNG)


class Reason:
    """A value is a number, another reason, text that the judge only passes on, or a tuple of these."""

    def __init__(self, code: ReasonCode, **values: object) -> None:
        self.code = code
        self.values = values

    def __bool__(self) -> bool:
        return self.code is not ReasonCode.NONE

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reason) and (self.code, self.values) == (other.code, other.values)

    def __hash__(self) -> int:
        return hash((self.code, frozenset(self.values.items())))

    def __repr__(self) -> str:
        return f"Reason({self.code.value!r}, {self.values})"

    def found_in(self, scenario_id: str) -> Self:
        return type(self)(self.code, **self.values, found_in=scenario_id)

    def without(self, name: str) -> Self:
        """With this value left out, here and in the reasons that it holds."""
        kept = ((key, value) for key, value in self.values.items() if key != name)
        values = {key: value.without(name) if isinstance(value, Reason) else value for key, value in kept}
        return type(self)(self.code, **values)


NO_REASON = Reason(ReasonCode.NONE)
