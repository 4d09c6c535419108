"""A trace's packets as a pcapng capture for Wireshark."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from heapq import nlargest
from typing import Any, BinaryIO

from pcapng import FileWriter, blocks
from pcapng.structs import EPBFlags

from stptester import __version__
from stptester.records import Record
from stptester.text import SECOND, parse_hex, printable
from stptester.trace.captures.capture import EPOCH
from stptester.trace.trace import Trace

#: DLT_USER2. SpaceWire has no link type of its own.
LINK_TYPE = 149
#: After the protocol's name, this tells an import that there are no path bytes to remove.
BARE_PACKETS = "packets without path address bytes"
EEP_COMMENT = "EEP"
#: The flag "symbol error".
EEP_FLAG = 1 << 31
DIRECTION_FLAGS = {"in": 1, "out": 2}
#: These begin the lines of the interface's comment, which tell an import what the packets alone would not.
NOT_SHOWN = "Not shown: "
UNCERTAIN = "Uncertainty of the times, in ns: "

_NANOSECONDS = bytes([9])
_COMMENT_CHARACTERS = 1000
_MOST_LOSSES = 10
_STALLS_IN_ONE_TIME = 4


@dataclass
class Exported:
    packets: int = 0
    #: Records whose `bytes` are not hex.
    unreadable: int = 0
    #: What the capture cannot show.
    lost: tuple[str, ...] = ()

    def losses(self) -> Iterator[str]:
        if self.unreadable:
            yield f"records left out, as their 'bytes' are not hex: {self.unreadable:,}"
        yield from (f"{loss}; an import of the capture will be inconclusive" for loss in self.lost)


class _PacketData(bytes):
    """python-pcapng refuses data that is false, but a SpaceWire packet may be empty."""

    def __bool__(self) -> bool:
        return True


def write_pcapng(trace: Trace, file: BinaryIO) -> Exported:
    exported, anchor_ns = Exported(), _anchor_ns(trace.start.utc)
    protocol = trace.suite
    exported.lost = tuple(dict.fromkeys(_not_shown(trace)))[:_MOST_LOSSES]
    remarks = [NOT_SHOWN + printable(loss)[:_COMMENT_CHARACTERS] for loss in exported.lost]
    remarks.append(f"{UNCERTAIN}{_uncertainty_ns(trace)}")
    writer = _begin(file, f"{protocol.name.upper()} {BARE_PACKETS}", "\n".join(remarks))
    for record in trace.records():
        if record.bytes is None or not _crossed_the_link(record, is_ours=trace.start.bench is not None):
            continue
        try:
            data = parse_hex(record.bytes)
        except ValueError:
            exported.unreadable += 1
            continue
        fields = {"packet_data": _PacketData(data), "options": _options(record)}
        _write(writer, blocks.EnhancedPacket, anchor_ns + record.t, fields)
        exported.packets += 1
    # Without the end of the observation, an ack that never came could still be on its way.
    _write(writer, blocks.InterfaceStatistics, anchor_ns + trace.table.end_ns, {})
    return exported


def _not_shown(trace: Trace) -> Iterator[str]:
    """What excuses the device in the trace, and has no place in a capture."""
    if trace.start.bench is None:
        return
    protocol = trace.suite
    yield from (event.note for event in trace.events if event.event == "disturbance")
    occurring = frozenset[str]().union(*trace.table.label_sets)
    yield from (atom.lost_in_export for atom in protocol.vocabulary.rows(occurring) if atom.lost_in_export)
    effects = protocol.describer.unseen_effects
    lines = (record.line for record in trace.records() if record.line and record.dir == "out")
    yield from filter(None, (effects.get(line.partition(" ")[0]) for line in lines))


def _uncertainty_ns(trace: Trace) -> int:
    """The clock's tick, and what slow bytes and the host's stalls may have added to a measured time."""
    events = trace.events if trace.start.bench else []
    delay_ns = max((event.ns for event in events if event.event == "delay"), default=0)
    stalls_ns = nlargest(_STALLS_IN_ONE_TIME, (event.ns for event in events if event.event == "stall"))
    return 1 + trace.start.clock_error_ns + delay_ns + sum(stalls_ns)


def _crossed_the_link(record: Record, is_ours: bool) -> bool:
    """An import keeps a packet of unknown direction as a `log` record."""
    return record.dir in DIRECTION_FLAGS or (
        record.dir is None and record.event == ("log" if is_ours else "state")
    )


def _begin(file: BinaryIO, description: str, comment: str) -> Any:
    section = blocks.SectionHeader(options={"shb_userappl": f"stptester {__version__}"})
    options = {
        "if_name": "SpaceWire",
        "if_description": description,
        "if_tsresol": _NANOSECONDS,
        "opt_comment": comment,
    }
    section.new_member(blocks.InterfaceDescription, link_type=LINK_TYPE, options=options)
    # The library warns about its own description of if_tsresol.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return FileWriter(file, section)


def _write(writer: Any, block: type, time_ns: int, fields: dict[str, Any]) -> None:
    high, low = divmod(time_ns, 1 << 32)
    section = writer.current_section
    writer.write_block(section.new_member(block, timestamp_high=high, timestamp_low=low, **fields))


def _options(record: Record) -> dict[str, Any]:
    flags = DIRECTION_FLAGS.get(record.dir or "", 0) | (EEP_FLAG if record.eep else 0)
    comments = [EEP_COMMENT] if record.eep else []
    if record.atoms:
        life = "atoms" if record.packet is None else f"packet {record.packet}"
        comments.append(f"{life}: {' '.join(record.atoms)}"[:_COMMENT_CHARACTERS])
    return {"epb_flags": EPBFlags(flags), "opt_comment": comments}


def _anchor_ns(utc: str) -> int:
    """0 if the trace has no usable anchor: the capture then begins in 1970."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(utc)
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(seconds=1)
        # datetime stops at microseconds.
        fraction = re.search(r"[.,]([0-9]{1,9})", utc)
        anchor_ns = seconds * SECOND + (int(fraction[1].ljust(9, "0")) if fraction else 0)
        if 0 <= anchor_ns < 1 << 63:
            return anchor_ns
    return 0
