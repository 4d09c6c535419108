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


class LinkPacket(NamedTuple):
    """A packet on the link."""

    data: bytes
    eep: bool
    faulty: bool
    #: Its kind and guarantee; for an ack, `ack` and those of the packet that it acknowledges.
    atoms: Label
    #: `p1`, `p2`, ...: the request that it belongs to. Empty if that cannot be told.
    request_atom: Label

    def with_wrong_crc(self) -> "LinkPacket":
        return self._replace(data=self.data[:-1] + bytes([self.data[-1] ^ 1]), faulty=True)

    def with_eep(self) -> "LinkPacket":
        return self._replace(eep=True, faulty=True)


@cache
def in_order(label: Label) -> tuple[str, ...]:
    """The atoms in reading order: the node, the event, the kind of packet, and last the request's atom."""
    known = [atom for atom in PAPER_ATOMS + OWN_ATOMS if atom in label]
    return (*known, *sorted(label.difference(known)))


def payload_of(number: int) -> bytes:
    """The payload tells packets apart, whatever ids a node gives them. Two bytes suit every kind."""
    return bytes([number, number])


def link_packet_of(sender: Node, data: bytes, acknowledged: Packet | None) -> LinkPacket:
    eep = isinstance(sender, Firmware) and sender.ends_with_eep(data)
    decoded = sender.codec.decode(data, eep, sender.peer)
    subject = acknowledged or decoded.packet
    atoms = packet_atoms(subject.kind, subject.guaranteed) if subject else ()
    faulty = decoded.status is not Status.CORRECT
    return LinkPacket(
        data, eep, faulty, Label((*atoms, "ack") if acknowledged else atoms), _request_atom_of(subject)
    )


def labels_of(
    side: str,
    codec: Codec,
    events: list[NodeEvent],
    sent: LinkPacket | None = None,
    arrived: LinkPacket | None = None,
) -> tuple[Label, ...]:
    """One label for each `Step`; an indication belongs to the step before it."""
    if sent and not events:
        # A defective node may send without reporting a step, but the packet is still on the link.
        events = [Step(("snd_ack" if "ack" in sent.atoms else "snd", *sent.atoms), sent.data)]
    packet = sent or arrived
    common = {side}
    if packet and packet.faulty:
        common.add("err_snd" if sent else "faulty")
    request_on_link = packet.request_atom if packet else Label()
    labels: list[Label] = []
    for event in events:
        match event:
            case Step():
                request = _request_atom_of(codec.decode(event.data).packet) or request_on_link
                labels.append(Label((*common, *event.atoms, *request)))
            case Indication():
                labels[-1] |= {"delivered", "marked"} if event.faulty else {"delivered"}
            case StatusIndication():
                labels[-1] |= {f"status_{event.outcome}"}
    return tuple(labels)


def _request_atom_of(packet: Packet | None) -> Label:
    if packet is None or packet.kind is Kind.ACK or not packet.payload:
        return Label()
    return Label({packet_atom(packet.payload[0])})
