"""pcapng blocks built by hand, so that the reader is tested against bytes that its library did not write."""

import struct
from pathlib import Path
from tempfile import TemporaryDirectory

from stptester.errors import InputError
from stptester.settings import LinkSettings
from stptester.stpiss.settings import Bench
from stptester.trace.captures.capture import traffic_of


def _padded(data):
    return data + bytes(-len(data) % 4)


def block(kind, body, options=(), order="<"):
    body = _padded(body)
    body += b"".join(struct.pack(f"{order}HH", code, len(value)) + _padded(value) for code, value in options)
    size = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + size + body + size


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order=order)


def interface(*options, link_type=147, order="<"):
    return block(1, struct.pack(f"{order}HHI", link_type, 0, 0), options, order)


def packet(ticks, data, *options, on=0, size=None, order="<"):
    head = struct.pack(f"{order}5I", on, *divmod(ticks, 1 << 32), len(data), size or len(data))
    return block(6, head + data, options, order)


def flags(value):
    return 2, struct.pack("<I", value)


def statistics(*options):
    return block(5, bytes(12), options)


def check_import(read, data):
    """What the fuzz targets ask of either reader."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "capture")
        path.write_bytes(data)
        try:
            records = list(traffic_of(read(path), Bench(LinkSettings(path=(3,), strip=1))))
        except InputError:
            return
    times = [record.t for record in records]
    assert times[0] == 0
    assert times == sorted(times)
