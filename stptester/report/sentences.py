"""Every reason in words.

In a sentence, `{at_ns:ms}` shows a time. `{passed:check}` counts a noun, as in "3 checks", or gives its
singular or plural for a tuple. Any other format of a tuple goes between its items: `{rules: and }`.
"""

from string import Formatter
from typing import Any

from stptester.judge.reasons import Reason
from stptester.judge.reasons import ReasonCode as Code
from stptester.text import counted, format_ms, plural

SENTENCES = {
    Code.NONE: "",
    Code.HELD: "Held.",
    Code.HELD_WHEN_TRIGGERED: "Held for {triggers:trigger}.",
    Code.WRONG_PACKET: "Packet {packet}, at {at_ns:ms}: {step}. {fault}",
    Code.WRONG_STEP: "At {at_ns:ms}: {step}. {fault}",
    Code.MISSING_STEP: "{occasion}; no {what} had come by {by_ns:ms}. {fault}",
    Code.WRONG_NEXT_STEP: "{occasion}; its next step was no {what}. {fault}",
    Code.NEVER_CAME: "No {what} had come by {by_ns:ms}. {fault}",
    Code.FALSE_AT_START: "The formula is false in the initial state. {fault}",
    Code.HUNG: "The device hung. The last packet that it answered was {last}. The first that it did not"
    " answer was packet {first}{sent}. It had answered no probe by {end_ns:ms}.",
    Code.CRASHED: "{note}",
    Code.DESIGN_ERROR: "{note}",
    Code.NO_TRIGGER: "Its trigger never occurred: {triggers: or }.",
    Code.TOO_SOON: "{occasion}; the observation ended at {end_ns:ms}, too soon to tell. {fault}",
    Code.CUT_TOO_SOON: "{occasion}; the trace is cut at {end_ns:ms}, too soon to tell. {fault}",
    Code.ENDED_EARLY: "The observation ended at {end_ns:ms}, too soon to tell. {fault}",
    Code.CUT_EARLY: "The trace is cut at {end_ns:ms}, too soon to tell. {fault}",
    Code.COARSE_CLOCK: "The times cannot tell whether the deadline at {deadline_ns:ms} was met. {clock}",
    Code.AMBIGUOUS: "{failure} The observer cannot be sure what this belongs to.",
    Code.DOUBTED: "{failure} {doubt}",
    Code.STALL_MAY_EXPLAIN: "{failure} The tester's host stalled for {stalled_ns:ms}, which may explain it.",
    Code.KNOCK_ON: "Not judged, because the device breaks the {rules:rule} {rules: and }, and that can"
    " cause the failure seen here.",
    Code.SKIPPED: "{note}",
    Code.RULED_OUT_BY_SETTINGS: "{note}",
    Code.NEEDS_INSIDE_VIEW: "needs a view inside the device, which only the simulator gives",
    Code.NEEDS_CONSOLE: "needs the device's console",
    Code.NEEDS_LINK_VIEW: "needs a view of the link",
    Code.WAIVED: "waived by the bench file",
    Code.EXCUSED: "waived by the bench file: {waivers:; }",
    Code.PARTLY_EXCUSED: "{rest} The rest is waived by the bench file: {waivers:; }.",
    Code.BENCH_ERROR: "{note}",
    Code.UNPLAYABLE: "{note}",
    Code.UNREADABLE: "The trace cannot be read: {cause}.",
    Code.DAMAGED: "Line {line} of the trace is damaged: {cause}.",
    Code.DISTURBED: "The bench was disturbed: {note}.",
    Code.STALLED: "The tester's host stalled for {stalled_ns:ms}.",
    Code.NO_SIGN_OF_LIFE: "No sign of life: the device answered no probe before the scenario. Check its"
    " power, link, address and layout; `stptester doctor` helps.",
    Code.STILL_HUNG: "Not run: the device has not answered since it hung in {scenario}.",
    Code.NOT_REVIVED: "Not run: the device showed no sign of life after {cycles} power cycles in a row.",
    Code.SILENT_AFTER_HANG: "The device hung during this scenario, so its silence shows nothing about this"
    " rule.",
    Code.INTERRUPTED: "The run was interrupted at {end_ns:ms}.",
    Code.CUT: "The trace is cut at {end_ns:ms}.",
    Code.NOTHING_FROM_DEVICE: "No sign of life: nothing in the capture came from the device.",
    Code.ONE_WAY: "The capture shows nothing that went to the device, so it can fail, but not pass.",
    Code.NOTHING_FITS: "Nothing in the capture fits the bench's layout and addresses. {diagnosis}",
    Code.NO_STIMULUS_FITS: "No packet to the device fits the bench's layout. {diagnosis}",
    Code.NO_ANSWER_FITS: "No ack in either direction has the size and CRC that the bench's layout gives it,"
    " so the layout is more likely wrong than the device. {diagnosis}",
    Code.SPOILED: "The capture is disturbed at {at_ns:ms}: {note}. The exchanges that a disturbance touches"
    " are not judged.",
    Code.WRAPPED: "{found} and before {trailing:byte} more. Remove that wrapper, and import it again.",
    Code.PATH_ADDRESS: "{found}, which may be a path address. Import it again with a bench file that has"
    " under [link]: {setting}",
    Code.LEADING_BYTES: "{found}, which may be a wrapper or a path address. Import it again with a bench"
    " file that has under [link]: {setting}",
    Code.CHECKS_PASSED: "{passed:check} passed{excused}{skipped}",
    Code.NOT_CHECKED: "no scenario that was run checks it",
    Code.NO_EVIDENCE: "No evidence for {selectors:, }.",
    Code.NOT_MAPPED: "It is mapped to nothing.",
    Code.COMMON_FAILURE: "Fails {scenarios:scenario}{traits}. Expected: {expected}",
    Code.COMMON_HANG: "In {scenarios:scenario}, the device hung. {first}",
    Code.COMMON_CRASH: "In {scenarios:scenario}, the simulation failed. {first}",
    Code.RUN_INTERRUPTED: "The run was interrupted.",
    Code.STOPPED_EARLY: "The run stopped after {played} of {planned} scenarios.",
    Code.REQUIRED_NOT_JUDGED: "Required, but not judged: {rules:, }.",
    Code.NOTHING_JUDGED: "Nothing was judged.",
    Code.STILL_RUNNING: "The run was still going when this was written.",
    Code.SEVERAL: "{reasons: }",
    Code.FROM_REPORT: "{note}",
    Code.NOT_TESTABLE: "{note}",
    Code.NOT_TESTED: "Not tested: {why:; }",
    Code.PARTLY_TESTED: "Tested only in part, without {checks:, }: {why:; }",
    Code.FAILURE_WAIVED: "{failure} The bench file waives this: {waivers:; }.",
    Code.PACKET_TRIGGERED: "Packet {packet} {verb} at {at_ns:ms}",
    Code.STEP_TRIGGERED: "At {at_ns:ms} {step}",
    Code.TRIGGERED: "The trigger occurred at {at_ns:ms}",
    Code.INJECTED_FAULT: "The injected fault was {fault}.",
    Code.LAST_ANSWER: "packet {packet}, at {at_ns:ms}",
    Code.SENT_AT: ", sent at {at_ns:ms}",
    Code.RESOLUTION: "The clock's resolution is {tick:g} {unit}.",
    Code.NO_CLOCK: "The times are all equal or missing, so no deadline can be judged.",
    Code.FITS_LATER: "No packet {way} the device fits the layout, but one does after {count:byte}"
    " ({leading})",
    Code.MISFIT: "Of the packet {packet}: {findings: }",
    Code.WOULD_FIT: "The packet {packet} would fit a bench file that has {settings:, and }",
    Code.ASSUMED_ADDRESS: "The device is taken to have the address 0x{address:02x}.",
    Code.SOME_EXCUSED: "; waivers excused {count:,}",
    Code.SOME_SKIPPED: "; {count:,} skipped ({first})",
    Code.ONLY: ", only {trait}",
}


def sentence(reason: Reason) -> str:
    text = _Formatter().vformat(SENTENCES[reason.code], (), reason.values).rstrip(" ")
    return f"{reason.values['found_in']}: {text}" if "found_in" in reason.values else text


class _Formatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Reason):
            return sentence(value)
        if isinstance(value, tuple):
            if format_spec.isalpha():
                return plural(format_spec, len(value))
            return format_spec.join(self.format_field(each, "") for each in value)
        if format_spec == "ms":
            return format_ms(value)
        if isinstance(value, int) and format_spec.isalpha():
            return counted(value, format_spec)
        return format(value, format_spec)
