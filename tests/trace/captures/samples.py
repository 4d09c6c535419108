"""pcapng blocks built by hand, so that the reader is tested against bytes that its library did not write."""

import json
import struct
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, mkdtemp
from types import SimpleNamespace

from stptester.errors import InputError
from stptester.settings import LinkSettings
from stptester.stpiss.settings import Bench
from stptester.trace.captures.reading import read_capture
from stptester.trace.captures.traffic import CapturedTraffic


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


def pcap(*rows, magic=0xA1B2C3D4, order="<", link_type=147):
    """Each row has seconds, ticks and bytes."""
    records = (struct.pack(f"{order}4I", *time, len(data), len(data)) + data for *time, data in rows)
    return struct.pack(f"{order}IHH4I", magic, 2, 4, 0, 0, 65535, link_type) + b"".join(records)


def log(*rows):
    return "".join(f"{ms:.3f} ms {way} {data.hex()}\n" for ms, way, data in rows).encode()


def read_traffic(path, bench=None, columns=None):
    """The capture and its traffic, both read to the end, and the records."""
    capture = read_capture(Path(path), columns=columns)
    with TemporaryFile() as spool:
        traffic = CapturedTraffic(capture, bench or Bench(), spool)
        traffic.survey()
        return capture, traffic, list(traffic.records())


def check_import(data):
    """What the fuzz targets ask of either reader."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "capture")
        path.write_bytes(data)
        try:
            *_, records = read_traffic(path, Bench(LinkSettings(path=(3,), strip=1)))
        except InputError:
            return
    times = [record.t for record in records]
    assert times[0] == 0
    assert times == sorted(times)


def judged(cli, data, bench="", *options):
    """Imports and replays a capture; gives the verdict, its reason and the rules that failed."""
    folder = Path(mkdtemp(dir="."))
    (folder / "capture").write_bytes(data)
    (folder / "bench.toml").write_text(bench)
    trace = folder / "t.jsonl"
    done = cli("import", folder / "capture", "--bench", folder / "bench.toml", "--out", trace, *options)
    assert done.code == 0, done.err
    cli("replay", trace, "--out", folder / "report")
    report = json.loads((folder / "report/report.json").read_text())
    failed = {rule["rule"] for rule in report["rules"] if rule["verdict"] == "fail"}
    return SimpleNamespace(
        verdict=report["verdict"], reason=report["scenarios"][0]["reason"], failed=failed, trace=trace
    )
