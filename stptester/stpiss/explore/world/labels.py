"""The atoms of a state: a node's own step, what it told its application, and what was on the link."""

from functools import cache
from typing import NamedTuple

from stptester.stpiss.explore.bounds import packet_atom
from stptester.stpiss.node.node import Node
from stptester.stpiss.node.primitives import Indication, NodeEvent, StatusIndication, Step
from stptester.stpiss.node.semantics import packet_atoms
from stptester.stpiss.simulator.firmware import Firmware
from stptester.stpiss.wire.codec import Codec
from stptester.stpiss.wire.packet import Kind, Packet, Status

Label = frozenset[str]

# fmt: off
PAPER_ATOMS = (
    "tester", "iut", "wait", "msg_req", "snd", "snd_ack", "rcv", "rt", "lt", "ack", "cc", "um", "gm",
    "qos_g", "qos_ng", "err_snd", "err_rcv", "msg_err", "msg_crc_dpd", "cc_err", "rxb_wr", "rxb_del",
    "msg_ind", "disc", "ms_lt", "cb_del", "ub_del", "gb_del", "mb",
)
OWN_ATOMS = (
    "start", "end", "resent", "overdue", "faulty", "foreign", "lost", "corrupted", "delivered", "marked",
    "status_sent", "status_acked", "status_expired",
)
# fmt: on


class Parcel(NamedTuple):
    """A packet on the link."""

    data: bytes
    eep: bool
    faulty: bool
    #: Its kind and guarantee; for an ack, `ack` and those of the packet answered.
    atoms: Label
    #: The atom of the request that it serves, if there is one.
    packet: Label

    def with_wrong_crc(self) -> "Parcel":
        return self._replace(data=self.data[:-1] + bytes([self.data[-1] ^ 1]), faulty=True)

    def with_eep(self) -> "Parcel":
        return self._replace(eep=True, faulty=True)


@cache
def in_order(label: Label) -> tuple[str, ...]:
    """Who, what happened, and to which kind of packet; the packet's own atom comes last."""
    known = [atom for atom in PAPER_ATOMS + OWN_ATOMS if atom in label]
    return (*known, *sorted(label.difference(known)))


def payload_of(number: int) -> bytes:
    """The payload tells packets apart, whatever ids a node gives them. Two bytes suit every kind."""
    return bytes([number, number])


def parcel_of(sender: Node, data: bytes, answered: Packet | None) -> Parcel:
    eep = isinstance(sender, Firmware) and sender.ends_with_eep(data)
    decoded = sender.codec.decode(data, eep, sender.peer)
    subject = answered or decoded.packet
    atoms = packet_atoms(subject.kind, subject.guaranteed) if subject else ()
    faulty = decoded.status is not Status.CORRECT
    return Parcel(data, eep, faulty, Label((*atoms, "ack") if answered else atoms), _request_of(subject))


def labels_of(
    side: str,
    codec: Codec,
    events: list[NodeEvent],
    sent: Parcel | None = None,
    arrived: Parcel | None = None,
) -> tuple[Label, ...]:
    """One label for each `Step`; an indication belongs to the step before it."""
    if sent and not events:
        # A defective node may send without a step of its own, and the link still sees it.
        events = [Step(("snd_ack" if "ack" in sent.atoms else "snd", *sent.atoms), sent.data)]
    parcel = sent or arrived
    common = {side}
    if parcel and parcel.faulty:
        common.add("err_snd" if sent else "faulty")
    labels: list[Label] = []
    for event in events:
        match event:
            case Step():
                packet = _request_of(codec.decode(event.data).packet) or (parcel.packet if parcel else ())
                labels.append(Label((*common, *event.atoms, *packet)))
            case Indication():
                labels[-1] |= {"delivered", "marked"} if event.faulty else {"delivered"}
            case StatusIndication():
                labels[-1] |= {f"status_{event.outcome}"}
    return tuple(labels)


def _request_of(packet: Packet | None) -> Label:
    if packet is None or packet.kind is Kind.ACK or not packet.payload:
        return Label()
    return Label({packet_atom(packet.payload[0])})
