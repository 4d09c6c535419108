"""What the device's packets, or their absence, say about the bench file."""

from collections.abc import Iterator

from stptester.findings import Finding, fix, note, ok
from stptester.settings import Driver
from stptester.stpiss.tester.doctor.notes import Notes
from stptester.text import plural

_SHOWN_BYTES = 64


def check_exchange(notes: Notes) -> Iterator[Finding]:
    device, sent = notes.bench.device, len(notes.probes)
    target = f"address 0x{device.address:02X}, application {device.application}"
    lost = sum(probe.ack is None for probe in notes.probes)
    if not lost:
        yield ok("exchange", f"The device acknowledged guaranteed messages to {target}.")
    elif lost < sent:
        advice = "A run will tell whether the device is at fault. Check the cable first."
        yield note("exchange", f"{lost} of {sent} guaranteed messages to {target} got no ack.", advice)
    else:
        yield fix("exchange", f"No good ack came for a message to {target}.", *_why_no_ack(notes))
    for data, diagnosis in notes.misfits:
        shown = f"{data[:_SHOWN_BYTES].hex()}..." if len(data) > _SHOWN_BYTES else data.hex()
        yield fix("layout", f"A packet from the device does not fit: {shown or 'it is empty'}", *diagnosis)
    for source in notes.sources:
        advice = f"If that is the device, write under [device]: address = 0x{source:02X}"
        yield fix("address", f"Packets come from 0x{source:02X}, not 0x{device.address:02X}.", advice)
    for destination in notes.destinations:
        text = f"Packets are addressed to 0x{destination:02X}, not 0x{notes.bench.tester.address:02X}."
        yield fix("address", text, f"Write under [tester]: address = 0x{destination:02X}")


def _why_no_ack(notes: Notes) -> Iterator[str]:
    path = list(notes.bench.link.path)
    if notes.mirrored:
        yield "The message itself came back: this is a loopback cable, or path leads back to the tester."
    elif ack := notes.stray_ack:
        sent = notes.probes[-1].packet
        yield (
            f"An ack came for id {ack.packet_id}, application {ack.application}; the message had id"
            f" {sent.packet_id}, application {sent.application}. Either the device's acks are wrong, or"
            " [layout.ack] in the bench file does not describe them."
        )
    elif notes.misfits or notes.sources:
        yield "The device does send packets, and they show which settings to change; see below."
    elif any(probe.delivered or probe.echoed for probe in notes.probes):
        yield "The message reached the device's application, so the route to the device works."
        yield "Check ack_request under [layout.message], and the routers' route back to the tester's address."
        yield "If those are right, the device is at fault, and a run will show that."
    else:
        yield "A device ignores a packet with another address or layout. Check, in this order:"
        yield "- that it is on, and address and application under [device];"
        yield f"- path under [link], now {path}: a router (the four-port Shimafuji is one) needs it;"
        ours = ", which no example confirms yet" if notes.bench.layout.provisional else ""
        yield f"- [layout]{ours}. `stptester listen` compares it with any packet that the device sends."
        yield f"The message was {notes.probes[0].data[:_SHOWN_BYTES].hex()}"


def check_driver(notes: Notes, driven_by: Driver) -> Iterator[Finding]:
    echoes = any(probe.echoed for probe in notes.probes)
    if echoes and driven_by == "echo":
        yield ok("sending", "The application sent the messages back.")
    elif driven_by == "telemetry":
        yield _check_telemetry(notes)
    elif echoes:
        advice = 'Write under [device]: driven_by = "echo"'
        yield fix("sending", "The application sends each message back, which a run would not expect.", advice)
    elif driven_by == "echo":
        advice = "Check application under [device], or choose another driven_by."
        yield fix("sending", 'driven_by is "echo", but no message came back.', advice)
    elif driven_by == "nothing":
        advice = 'With no console, driven_by under [device] can be "telemetry", "echo" or "operator".'
        yield note("sending", "Nothing makes the device send, so only its receiving is judged.", advice)


def _check_telemetry(notes: Notes) -> Finding:
    if not notes.guaranteed_kinds:
        advice = (
            "Resending cannot be judged without such telemetry. If it is sent rarely, raise telemetry_within."
        )
        return note("sending", "The device sent no guaranteed telemetry.", advice)
    text = f"The device sent guaranteed telemetry: {', '.join(sorted(notes.guaranteed_kinds))}."
    if notes.bench.device.distinct_payloads:
        return ok("sending", text)
    advice = (
        "If its payloads never repeat, set distinct_payloads = true to also test the rules send-once, stop"
        " and lifetime."
    )
    return note("sending", text, advice)


def check_traffic(notes: Notes) -> Iterator[Finding]:
    device = notes.bench.device
    if others := ", ".join(f"{name} ({count})" for name, count in notes.other_protocols.items()):
        if device.other_traffic or set(notes.other_protocols) == {"empty packets"}:
            yield ok("other traffic", f"The device also sends {others}. A run counts them, and judges none.")
        else:
            text = f"The device also sends {others}, which a run would count as a failure."
            yield fix("other traffic", text, "If that is allowed, write under [device]: other_traffic = true")
    if device.driven_by != "telemetry":
        yield from _check_background(notes)


def _check_background(notes: Notes) -> Iterator[Finding]:
    device = notes.bench.device
    heard = {application for application in notes.applications if application is not None}
    unlisted = sorted(heard - {*device.background_applications, device.application})
    if unlisted:
        listed = sorted({*device.background_applications, *unlisted})
        text = (
            f"The device sends packets by itself from {_applications(unlisted)}, which a run would count as"
            " a failure."
        )
        yield fix("telemetry", text, f"Write under [device]: background_applications = {listed}")
    if device.application in heard:
        text = f"Application {device.application}, the one under test, sends packets by itself."
        yield fix(
            "telemetry", text, "Test another application, and list this one in background_applications."
        )
    if None in notes.applications:
        text = (
            "The device sends packets by itself, and the layout has no application field that tells them"
            " from test packets."
        )
        yield fix("telemetry", text, "Switch that traffic off for the test.")
    if known := sorted(heard & set(device.background_applications)):
        yield ok(
            "telemetry", f"Packets came from {_applications(known)}, as listed in background_applications."
        )


def _applications(numbers: list[int]) -> str:
    return f"{plural('application', len(numbers))} {', '.join(map(str, numbers))}"
