"""Any stream gives the same lines however it is split; a line that parses can be written back."""

from stptester.station.lines import LineSplitter
from stptester.stpiss.node.console import format_line, parse_device_line, parse_tester_line

SEEDS: list[bytes] = [
    b"boot \xff\x1b[2J\r\nok\r\nfull\nunsupported\nerror no such kind\ncode 63\n",
    b"ind urgent ok 1 beef\nind general faulty 2 -\nstatus 7 acked\nstatus 8 expired\nstatus 9 sent\n",
    b"send 7 command g 32 1 beef\nsend 8 general ng 32 1 -\nset resend 40\nhold\nrelease\nflush\nreset\n",
]


def run_one(data: bytes) -> None:
    lines = _lines(data, len(data) or 1)
    assert _lines(data, 3) == lines
    assert len(lines) == data.count(b"\n")
    for text in lines:
        for parse in (parse_device_line, parse_tester_line):
            if (line := parse(text)) is not None:
                assert parse(format_line(line)) == line


def _lines(data: bytes, size: int) -> list[str]:
    splitter = LineSplitter()
    return [line for start in range(0, len(data), size) for line in splitter.feed(data[start : start + size])]
