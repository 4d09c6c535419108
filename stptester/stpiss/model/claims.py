"""What is claimed of an explored structure. A claim is made only where the bounds let its trigger occur."""

from collections.abc import Callable
from typing import NamedTuple

from stptester.logic.graphs.check import check_graph
from stptester.logic.graphs.kripke import Kripke
from stptester.logic.parser import parse
from stptester.stpiss.model.bounds import Bounds, Side
from stptester.stpiss.wire.packet import Kind


class Claim(NamedTuple):
    name: str
    formula: str


class _Template(NamedTuple):
    name: str
    applies: Callable[[Bounds], bool]
    #: A formula that contains `{p}` is claimed once for each packet.
    formula: str


def _paper_formula(trigger: str, consequence: str) -> str:
    return f"EF({trigger}) & AG({trigger} -> {consequence})"


def _acknowledged(kind_atom: str) -> str:
    return _paper_formula(
        f"tester & snd & {kind_atom} & qos_g & !err_snd", f"AF(tester & rcv & ack & {kind_atom} & qos_g)"
    )


def _on_reliable_link(
    sender: Side, kind: Kind, guaranteed: bool, alone: bool = False
) -> Callable[[Bounds], bool]:
    """`alone` is for formulas with AX, which another packet's step would break."""
    return lambda bounds: (
        bounds.reliable
        and sender in bounds.senders
        and kind in bounds.kinds
        and guaranteed in bounds.guarantees
        and (bounds.packets == 1 or not alone)
    )


def _always(_: Bounds) -> bool:
    return True


def _guaranteed(bounds: Bounds) -> bool:
    return True in bounds.guarantees


def _plain(bounds: Bounds) -> bool:
    return False in bounds.guarantees


def _device_sends(bounds: Bounds) -> bool:
    return "iut" in bounds.senders


def _faulty_packets_occur(bounds: Bounds) -> bool:
    return "tester" in bounds.senders or bounds.corruption


def _resent_unless_acked(bounds: Bounds) -> bool:
    return _guaranteed(bounds) and not bounds.delay


_CORRECT = "rcv & !ack & !faulty & !err_rcv"

_TEMPLATES = (
    _Template("paper-11", _on_reliable_link("tester", Kind.GENERAL, True), _acknowledged("gm")),
    _Template("paper-12", _on_reliable_link("tester", Kind.COMMAND, True), _acknowledged("cc")),
    _Template(
        "paper-13",
        _on_reliable_link("iut", Kind.URGENT, True, alone=True),
        _paper_formula(
            "tester & wait & um & qos_g",
            "EF(tester & rcv & um & qos_g & !msg_err & !msg_crc_dpd & !err_rcv"
            " & AX(tester & snd_ack & um & qos_g & AX(iut & qos_g & rcv & ack & um & ub_del)))",
        ),
    ),
    _Template(
        "paper-14",
        _on_reliable_link("tester", Kind.COMMAND, False, alone=True),
        _paper_formula("tester & snd & cc & qos_ng & err_snd", "AX(iut & rcv & cc & qos_ng & cc_err & disc)"),
    ),
    _Template("ends", _always, "AF end"),
    _Template(
        "acked-or-expired",
        _guaranteed,
        "AG({p} & msg_req & qos_g -> AF({p} & (status_acked | status_expired)))",
    ),
    _Template("silent-after-expiry", _guaranteed, "AG({p} & lt -> AG !({p} & snd))"),
    _Template("never-overdue", _always, "AG(snd -> !overdue)"),
    _Template("silent-after-ack", _guaranteed, "AG({p} & status_acked -> AG !({p} & snd))"),
    _Template("acked-means-delivered", _guaranteed, "A[!({p} & status_acked) W {p} & delivered]"),
    _Template("ack", _guaranteed, f"AG({{p}} & qos_g & {_CORRECT} -> AF({{p}} & snd_ack))"),
    _Template("ack-only-if-correct", _guaranteed, f"A[!({{p}} & snd_ack) W {{p}} & {_CORRECT}]"),
    _Template("ack-only-if-guaranteed", _always, "AG !(snd_ack & !qos_g)"),
    _Template(
        "ack-frees",
        lambda bounds: _guaranteed(bounds) and bounds.reliable,
        "AG({p} & snd_ack -> AF({p} & status_acked))",
    ),
    _Template("deliver", _always, f"AG({_CORRECT} -> delivered & !marked)"),
    _Template(
        "deliver-faulty",
        lambda bounds: _faulty_packets_occur(bounds) and _plain(bounds) and bounds.kinds != (Kind.COMMAND,),
        "AG(rcv & faulty & qos_ng & !cc -> delivered & marked)",
    ),
    _Template(
        "discard",
        lambda bounds: (
            _faulty_packets_occur(bounds) and (_guaranteed(bounds) or Kind.COMMAND in bounds.kinds)
        ),
        "AG(rcv & faulty & (qos_g | cc | ack) -> disc & !delivered)",
    ),
    _Template("send", _device_sends, "AG({p} & wait -> AF({p} & iut & (snd | lt)))"),
    _Template("well-formed", _always, "AG !(iut & err_snd)"),
    _Template("send-once", _plain, "AG({p} & msg_req & qos_ng -> AG({p} & snd -> AX AG !({p} & snd)))"),
    _Template(
        "resend",
        _resent_unless_acked,
        "AG({p} & msg_req & qos_g -> A[!({p} & lt) U {p} & (resent | status_acked)])",
    ),
)


def claims_for(bounds: Bounds) -> list[Claim]:
    return [
        Claim(template.name, formula)
        for template in _TEMPLATES
        if template.applies(bounds)
        for formula in dict.fromkeys(template.formula.format(p=atom) for atom in bounds.packet_atoms)
    ]


def broken_claims(kripke: Kripke, bounds: Bounds) -> list[str]:
    """The names of the claims that are false."""
    broken = (each.name for each in claims_for(bounds) if not check_graph(parse(each.formula), kripke).holds)
    return list(dict.fromkeys(broken))
