"""Every reason in words.

In a sentence, `{at_ns:ms}` shows a time. `{passed:check}` counts a noun, as in "3 checks", or gives its
singular or plural for a tuple. Any other format of a tuple goes between its items: `{rules: and }`.
`{note:sentence}` adds a note, if there is one, as a sentence of its own.
"""

from string import Formatter
from typing import Any

from stptester.judge.reasons import Reason
from stptester.judge.reasons import ReasonCode as Code
from stptester.text import capitalised, counted, format_ms, plural

SENTENCES = {
    Code.NONE: "",
    Code.HELD: "Held.",
    Code.HELD_WHEN_TRIGGERED: "Held for {triggers:trigger}.",
    Code.WRONG_PACKET: "Packet {packet}, at {at_ns:ms}: {step}.{note:sentence} {fault}",
    Code.WRONG_STEP: "At {at_ns:ms}: {step}.{note:sentence} {fault}",
    Code.MISSING_STEP: "{occasion}; no {what} had come by {by_ns:ms}. {fault}",
    Code.WRONG_NEXT_STEP: "{occasion}; the next step should have been a {what}, but was not. {fault}",
    Code.NEVER_CAME: "No {what} had come by {by_ns:ms}. {fault}",
    Code.FALSE_AT_START: "The formula is false in the initial state. {fault}",
    Code.HUNG: (
        "The device hung: it stopped answering, and had not answered the tester's probes by {end_ns:ms}."
        " The first packet that got no answer was packet {first}{sent}. {last}"
    ),
    Code.CRASHED: "{note}",
    Code.DESIGN_ERROR: "{note}",
    Code.NO_TRIGGER: "Nothing to check: {what}",
    Code.TOO_SOON: (
        "{occasion}, but the observation ended at {end_ns:ms}, before the result was known. {fault}"
    ),
    Code.CUT_TOO_SOON: (
        "{occasion}, but the trace breaks off at {end_ns:ms}, before the result was known. {fault}"
    ),
    Code.ENDED_EARLY: "The observation ended at {end_ns:ms}, before the result was known. {fault}",
    Code.CUT_EARLY: "The trace breaks off at {end_ns:ms}, before the result was known. {fault}",
    Code.COARSE_CLOCK: (
        "The timestamps are not exact enough to tell whether the deadline at {deadline_ns:ms} was met."
        " {clock}"
    ),
    Code.AMBIGUOUS: (
        "{failure} This is not counted as a failure, because the tester cannot tell which exchange the"
        " packet belongs to."
    ),
    Code.DOUBTED: "{failure} {doubt}",
    Code.STALL_MAY_EXPLAIN: (
        "{failure} The tester's computer stalled for {stalled_ns:ms}, which may be the cause. Close other"
        " programs and run the scenario again."
    ),
    Code.KNOCK_ON: (
        "Not judged: the device already fails the {rules:rule} {rules: and }, which can also cause the"
        " failure seen here. Fix that first, then run again."
    ),
    Code.SKIPPED: "{note}",
    Code.RULED_OUT_BY_SETTINGS: "{note}",
    Code.NEEDS_INSIDE_VIEW: (
        "needs to see the steps inside the device, which only the simulated device shows"
    ),
    Code.NEEDS_CONSOLE: "needs the device's test console (a serial port on which it"
    "s firmware takes orders and reports packets); name it under [device], such as"
    ' console = "/dev/ttyUSB1"',
    Code.NEEDS_LINK_VIEW: "needs the packets on the link, which this trace does not have",
    Code.WAIVED: "waived by the bench file",
    Code.EXCUSED: "waived by the bench file: {waivers:; }",
    Code.PARTLY_EXCUSED: "{rest} Other failures of this check are waived by the bench file: {waivers:; }.",
    Code.BENCH_ERROR: "{note}",
    Code.UNPLAYABLE: "{note}",
    Code.UNREADABLE: "The trace cannot be read: {cause}.",
    Code.DAMAGED: "Line {line} of the trace is damaged: {cause}.",
    Code.DISTURBED: "The bench was disturbed: {note}.",
    Code.STALLED: (
        "The tester's computer stalled for {stalled_ns:ms}. Close other programs and run the scenario again."
    ),
    Code.NO_SIGN_OF_LIFE: (
        "No sign of life: before the scenario, the device answered none of the tester's probes (correct"
        " packets that need an answer). Check its power, link, address and packet layout; `stptester"
        " doctor` helps."
    ),
    Code.STILL_HUNG: "Not run: the device has not answered since it hung in {scenario}.",
    Code.NOT_REVIVED: "Not run: the device showed no sign of life after {cycles} power cycles in a row.",
    Code.SILENT_AFTER_HANG: "The device hung during this scenario, so this rule could not be judged.",
    Code.INTERRUPTED: "The run was interrupted at {end_ns:ms}.",
    Code.CUT: "The trace breaks off at {end_ns:ms}, before the end of the scenario.",
    Code.NOTHING_FROM_DEVICE: "No sign of life: nothing in the capture came from the device.",
    Code.ONE_WAY: (
        "The capture has no packets to the device, so it can show a failure, but cannot prove a pass."
        " Record both directions."
    ),
    Code.NOTHING_FITS: (
        "No packet in the capture fits the layout and addresses in the bench file. {diagnosis}"
    ),
    Code.NO_STIMULUS_FITS: "No packet to the device fits the bench's layout. {diagnosis}",
    Code.NO_ANSWER_FITS: "No ack in either direction has the size and CRC that the bench's layout gives it,"
    " so the layout is more likely wrong than the device. {diagnosis}",
    Code.SPOILED: (
        "The capture has a link or recording error at {at_ns:ms}: {note}. The exchanges that such an error"
        " affects are not judged."
    ),
    Code.WRAPPED: "{found} and before {trailing:byte} more. Remove that wrapper, and import it again.",
    Code.PATH_ADDRESS: (
        "{found}, which may be a path address. Import the capture again, with this under [link] in the"
        " bench file: {setting}"
    ),
    Code.LEADING_BYTES: (
        "{found}, which may be a wrapper or a path address. Import the capture again, with this under"
        " [link] in the bench file: {setting}"
    ),
    Code.CHECKS_PASSED: "{passed:check} passed{excused}{skipped}",
    Code.NOT_CHECKED: "none of the scenarios in this run checks this rule",
    Code.NO_EVIDENCE: "This run judged nothing for {selectors:, }.",
    Code.NOT_MAPPED: "The bench file maps no rule or scenario to this requirement.",
    Code.COMMON_FAILURE: "Fails {scenarios:scenario}{traits}. Expected: {expected}",
    Code.COMMON_HANG: "In {scenarios:scenario}, the device hung. {first}",
    Code.COMMON_CRASH: "In {scenarios:scenario}, the simulation failed. {first}",
    Code.RUN_INTERRUPTED: "The run was interrupted.",
    Code.STOPPED_EARLY: "The run stopped after {played} of {planned} scenarios.",
    Code.REQUIRED_NOT_JUDGED: "These rules were required, but not judged: {rules:, }.",
    Code.NOTHING_JUDGED: "Nothing was judged.",
    Code.STILL_RUNNING: "The run was still going when this was written.",
    Code.SEVERAL: "{reasons: }",
    Code.FROM_REPORT: "{note}",
    Code.NOT_TESTABLE: "{note}",
    Code.NOT_TESTED: "Not tested: {why:; }",
    Code.PARTLY_TESTED: "Tested only in part. Not checked: {checks:, }. Reason: {why:; }",
    Code.FAILURE_WAIVED: "{failure} The bench file waives this: {waivers:; }.",
    Code.PACKET_TRIGGERED: "Packet {packet} {verb} at {at_ns:ms}",
    Code.STEP_TRIGGERED: "At {at_ns:ms} {step}",
    Code.TRIGGERED: "The check was triggered at {at_ns:ms}",
    Code.INJECTED_FAULT: "The tester had injected the fault '{fault}' on purpose.",
    Code.DEVICE_SENT: 'the device sent "{text}"',
    Code.SEEN_FROM_DEVICE: 'the device\'s output showed "{text}"',
    Code.CONSOLE_PRINTED: 'the console printed "{text}"',
    Code.CHECK_WORDING: 'the situation that this check tests did not occur. The check is: "{says}"',
    Code.TRIGGER_FORMULA: "the formula's condition, {triggers: or }, was never true.",
    Code.LAST_ANSWER: "The last packet that it answered was packet {packet}, at {at_ns:ms}.",
    Code.EARLIER_ANSWER: "The last packet that it answered was {packet}.",
    Code.LATER_OUTPUT: "Part of the device went on working after that: its last output came at {at_ns:ms}.",
    Code.SENT_AT: ", sent at {at_ns:ms}",
    Code.RESOLUTION: "The clock's resolution is {tick:g} {unit}.",
    Code.NO_CLOCK: "The times are all equal or missing, so no deadline can be judged.",
    Code.FITS_LATER: "No packet {way} the device fits the layout, but one does after {count:byte}"
    " ({leading})",
    Code.MISFIT: "In the packet {packet}: {findings: }",
    Code.WOULD_FIT: "The packet {packet} would fit a bench file that has {settings:, and }",
    Code.ASSUMED_ADDRESS: "The device's address is assumed to be 0x{address:02x}.",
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
        if format_spec == "sentence":
            return f" {capitalised(value)}{'' if value.endswith('.') else '.'}" if value else ""
        if format_spec == "ms":
            return format_ms(value)
        if isinstance(value, int) and format_spec.isalpha():
            return counted(value, format_spec)
        return format(value, format_spec)
