"""Any bytes are traffic in time order, or an InputError."""

from tests.trace.captures.samples import check_import
from tests.trace.traffic import ACK, MESSAGE

SEEDS: list[bytes] = [
    f"# a log\n0.001 out {MESSAGE.hex()}\n2 ms < 01 {ACK.hex(' ')} EOP\n".encode(),
    b'Time (us);Dir;Data\r\n"0,5";tx;0x40, 0xfc;EEP\r\n1e3;rx;20:fc\r\n',
    b'Title\nNo,Date,Time,Port,Data,End,Note\n1,05/01/2026,10:15:00.5 PM,A,40,fc,EOP,"a, b"\n',
    b"Elapsed\tDir\tB0\tB1\n[us]\t\t\t\n5\ttx\t40\tfc\n",
    b"2026-01-05T10:15:00.5+01:00 out 40fc\nI 0.5\n0000 40 fc\n",
    b"Time,Len,TX,RX,EOP,Event\n[2026-005T10:15:00:250],9,40 f,,1,\n005:10:15:01,,,,0,Disconnect\n",
    b"14-03-2024 10:20:30.000\n1\n14-03-2024 10:20:30.010\nP\n40 fc\nEOP\n14-03-2024 10:20:31.0\nE\nParity\n",
    "Time (µs),Dir,Data\n1,out,40fc\n".encode("utf-16"),
]


def run_one(data: bytes) -> None:
    check_import(data)
