"""How the tester answers one packet from the device."""

from dataclasses import dataclass


@dataclass
class AckPlan:
    """What the tester does with the sendings of one packet before it acknowledges."""

    ignore: float = 0
    wrong_ack: str = "none"
    #: The values that give the right ack another form.
    form: tuple[tuple[str, int], ...] = ()

    @property
    def withholds(self) -> bool:
        return bool(self.ignore) or self.wrong_ack != "none"
