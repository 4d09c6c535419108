"""What a decoded packet means to the protocol: its ack, its priority, its atoms."""

from stptester.stpiss.wire.codec import Codec
from stptester.stpiss.wire.packet import Decoded, Fault, Kind, Packet

DATA_KINDS = (Kind.COMMAND, Kind.URGENT, Kind.GENERAL)
KIND_ATOM = {Kind.COMMAND: "cc", Kind.URGENT: "um", Kind.GENERAL: "gm", Kind.ACK: "ack"}
DELETED_ATOM = {Kind.COMMAND: "cb_del", Kind.URGENT: "ub_del", Kind.GENERAL: "gb_del"}
# Looking up an enum's member is slow.
_ACK = Kind.ACK


def packet_atoms(kind: Kind, guaranteed: bool | None) -> tuple[str, ...]:
    if kind is _ACK or guaranteed is None:
        return (KIND_ATOM[kind],)
    return (KIND_ATOM[kind], "qos_g" if guaranteed else "qos_ng")


def fault_atoms(decoded: Decoded) -> tuple[str, ...]:
    if decoded.packet is None or not decoded.faults:
        return ()
    if decoded.packet.kind is Kind.COMMAND:
        return ("cc_err",)
    return ("msg_crc_dpd",) if Fault.CRC in decoded.faults or Fault.LENGTH in decoded.faults else ("msg_err",)


def ack_for(codec: Codec, packet: Packet, own_address: int, peer_address: int) -> Packet:
    """`peer_address` serves in a layout that has no source field."""
    destination = peer_address if packet.source is None else packet.source
    payload = bytes(codec.shape(_ACK).smallest)
    return Packet(_ACK, destination, own_address, packet.application, packet.packet_id, False, payload)


def id_bits(codec: Codec, kinds: tuple[Kind, ...] = DATA_KINDS) -> int:
    """The width of an id that these kinds, and their acks, all carry whole."""
    widths = [codec.shape(kind).width("packet_id") for kind in (*kinds, Kind.ACK)]
    return min((width for width in widths if width), default=0)


class AckMatcher:
    """Compares an ack with a packet, in the fields and bits that both shapes have."""

    def __init__(self, codec: Codec) -> None:
        def shared(kind: Kind, in_ack: str, in_packet: str) -> int:
            return (1 << min(codec.shape(Kind.ACK).width(in_ack), codec.shape(kind).width(in_packet))) - 1

        self._masks = {
            kind: (
                shared(kind, "packet_id", "packet_id"),
                shared(kind, "application", "application"),
                shared(kind, "source", "destination"),
            )
            for kind in Kind
        }
        self.key_mask = min(masks[0] for masks in self._masks.values())

    def key(self, packet: Packet) -> int:
        """Equal for a packet and every ack that answers it."""
        return (packet.packet_id or 0) & self.key_mask

    def answers(self, ack: Packet, packet: Packet) -> bool:
        id_mask, application_mask, address_mask = self._masks[packet.kind]
        return not (
            ((ack.packet_id or 0) ^ (packet.packet_id or 0)) & id_mask
            or ((ack.application or 0) ^ (packet.application or 0)) & application_mask
            or ((ack.source or 0) ^ (packet.destination or 0)) & address_mask
        )
