"""Any bytes are traffic in time order, or an InputError."""

from stptester.trace.captures.text_log import read_text_log
from tests.trace.captures.samples import check_import
from tests.trace.traffic import ACK, MESSAGE

SEEDS: list[bytes] = [
    f"# a log\n0.001 out {MESSAGE.hex()}\n2 ms < 01 {ACK.hex(' ')} EOP\n".encode(),
    b'Time (us);Dir;Data\r\n"0,5";tx;0x40, 0xfc;EEP\r\n1e3;rx;20:fc\r\n',
]


def run_one(data: bytes) -> None:
    check_import(read_text_log, data)
