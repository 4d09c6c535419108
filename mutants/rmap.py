"""RMAP's reference target and codec, as the device under test."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from mutants.subject import Copies, Subject, equivalent_in
from spwlink import FarEnd, Packet
from stptester.rmap.settings import Bench
from stptester.rmap.simulator.build import for_a_run, trials
from stptester.rmap.simulator.device import Firmware, SimulatedTarget
from stptester.rmap.wire.codec import decode_command

_TARGET = "stptester.rmap.node.target"
# These serve the tester or the reports.
_NOT_THE_DEVICES = {
    *("status_text", "instruction_for", "reply_header_size", "encode_header", "encode_command"),
    *(
        "decode_reply",
        "find_reply",
        "resembles_reply",
        "echoes_transaction",
        "is_path",
        "without_extended_id",
    ),
}
_DEVICES = "ordinary", "word-addressed", "router-port", "small-router"


def _build(copies: Copies, bench: Bench, met: Callable[[str], None]) -> FarEnd:
    target: Any = copies[_TARGET].Target

    class Mutated(target, Firmware):  # type: ignore[misc]
        """Reports each upheaval once it is over."""

        reply_within_ns = bench.timing.reply_within

        def link_restarted(self) -> None:
            met("restart")

        def receive(self, data: bytes, eep: bool) -> list[Packet]:
            replies: list[Packet] = super().receive(data, eep)
            met("fault" if decode_command(data, eep).faults else "")
            return replies

    return SimulatedTarget(Mutated(bench), bench)


def _benches() -> list[Bench]:
    """The plain reference target, under the descriptions of several partial ones."""
    benches = [for_a_run(trials(device, None)["direct link"]) for device in _DEVICES]
    limited = replace(benches[0].rmap, verify_buffer=None, max_verified_write=4)
    return [*benches, replace(benches[0], rmap=limited)]


SUBJECT = Subject(
    modules=("stptester.rmap.wire.packet", "stptester.rmap.wire.codec", _TARGET),
    is_exempt=lambda function, _: function in _NOT_THE_DEVICES,
    upheavals=("fault", "restart"),
    # The last one's results are cached.
    constructors=("__init__", "operation_of"),
    benches=_benches,
    build=_build,
    likeliest=lambda _: ("rmap/recover/restart",),
    equivalent=equivalent_in("rmap_equivalent.toml"),
)
