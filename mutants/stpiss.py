"""STP-ISS's reference node and codec, as the device under test."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mutants.subject import Copies, Subject, equivalent_in
from spwlink import FarEnd
from stptester.bench.bench_file import load_bench
from stptester.stpiss.node.primitives import Outcome
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.build import trials
from stptester.stpiss.simulator.device import SimulatedDevice
from stptester.stpiss.simulator.firmware import Firmware
from stptester.stpiss.wire.packet import Status

_CODEC, _NODE = "stptester.stpiss.wire.codec", "stptester.stpiss.node.node"
# These serve the tester, the reports, or the inside view that no real device has.
_NOT_THE_DEVICES = {
    *("__reduce__", "fields", "describe", "_packet_words", "header_fields", "_decode_headless", "key"),
    *("packet_atoms", "fault_atoms", "_step", "other_forms", "blanked", "read", "parse", "_parse"),
}
_NOT_ITS_BEHAVIOUR = (
    *("self._step(", "self.events.append(Step(", "self.events.append(BufferIndication(", "resent = "),
    *("values = {**dict(packet.fields)", "self.key_mask = ", "self._common_fields = "),
)
_SCENARIO_AFTER = {
    "reset": "after/control/reset",
    "flush": "after/control/flush",
    "full": "after/full",
    "hold": "after/full",
    "expiry": "after/expiry",
    "fault": "after/fault",
    "restart": "after/restart",
}
_LIKELIEST = (
    *("receive/ack/urgent", "send/stop/urgent", "after/control/reset", "control/settings"),
    *("receive/ids/urgent", "send/contents", "send/ids-wrap"),
)
_MOST_IN_A_ROW = 2000


def _build(copies: Copies, bench: Bench, met: Callable[[str], None]) -> FarEnd:
    node: Any = copies[_NODE].Node

    class Mutated(node, Firmware):  # type: ignore[misc]
        """Reports each upheaval once it is over."""

        _in_a_row = 0

        def reset(self) -> None:
            super().reset()
            met("reset")

        def flush(self) -> None:
            super().flush()
            met("flush")

        def link_restarted(self) -> None:
            met("restart")

        def request(self, *arguments: Any) -> bool:
            accepted: bool = super().request(*arguments)
            met("" if accepted else "full")
            return accepted

        def candidates_for(self, ack: Any) -> Any:
            """The index would hide a change in how an ack's id is compared."""
            return self.entries()

        def report(self, entry: Any, outcome: Outcome) -> None:
            super().report(entry, outcome)
            met("expiry" if outcome is Outcome.EXPIRED else "")

        def receive(self, *arguments: Any) -> Any:
            decoded = super().receive(*arguments)
            met("fault" if decoded.status is Status.FAULTY else "")
            return decoded

        def transmit(self, now_ns: int) -> bytes | None:
            met("hold" if self.held else "")
            data: bytes | None = super().transmit(now_ns)
            self._in_a_row = 0 if data is None else self._in_a_row + 1
            if self._in_a_row > _MOST_IN_A_ROW:
                raise RuntimeError("it sends for ever")
            return data

    addresses = bench.device.address, bench.tester.address
    firmware = Mutated(copies[_CODEC].Codec(bench.layout), *addresses, bench.timing, bench.device.profile)
    return SimulatedDevice(firmware, bench, "console")


def _benches() -> list[Bench]:
    usual = [
        bench for name, bench in trials("ordinary", None).items() if "console, driven by default" in name
    ]
    others = (Path(__file__).with_name(f"stpiss_{name}.toml") for name in ("sparse", "rich"))
    return [*usual, *(Bench.of(load_bench(path, usual[0].link.url)) for path in others)]


SUBJECT = Subject(
    modules=(_CODEC, "stptester.stpiss.node.semantics", "stptester.stpiss.node.lifecycle", _NODE),
    is_exempt=lambda function, text: function in _NOT_THE_DEVICES or text.startswith(_NOT_ITS_BEHAVIOUR),
    upheavals=tuple(_SCENARIO_AFTER),
    constructors=("__init__", "shared", "id_bits"),
    benches=_benches,
    build=_build,
    likeliest=lambda after: (_SCENARIO_AFTER[after],) if after else _LIKELIEST,
    equivalent=equivalent_in("stpiss_equivalent.toml"),
)
