"""Any bytes are a trace or an InputError; a trace's table and its records agree, and can be shown."""

import gzip
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import msgspec

from stptester.errors import InputError
from stptester.judge.timeline import entry_of
from stptester.settings import encode_custom
from stptester.stpiss.settings import Bench
from stptester.trace.captures.pcapng.writer import write_pcapng
from stptester.trace.reader import chunks as reader_file
from stptester.trace.reader.traces import read_trace
from tests.trace.traffic import RECORDS, UTC

_MINIMAL = b"""{"event": "start", "format": 1}
{"event": "state", "t": 1200, "packet": 1, "atoms": ["tester", "snd"], "bytes": "40fc"}
{"event": "stall", "t": 1300, "ns": 5}
{"event": "state", "t": 1.4e3, "atoms": ["q"], "dir": "in", "code": 1, "role": "lost"}
{"event": "end", "t": 90000000}
"""
_START = {"event": "start", "format": 1, "bench": Bench(), "observable": ["link"], "utc": UTC}
_OURS = msgspec.json.Encoder(enc_hook=encode_custom).encode_lines([_START, *RECORDS])
SEEDS: list[bytes] = [_MINIMAL, _OURS, gzip.compress(_MINIMAL, mtime=0)]


def run_one(data: bytes) -> None:
    # Small chunks, so that a short input spans several.
    with TemporaryDirectory() as folder, patch.object(reader_file, "CHUNK_BYTES", 100):
        path = Path(folder, "t.gz" if data.startswith(b"\x1f\x8b") else "t.jsonl")
        path.write_bytes(data)
        try:
            trace = read_trace(path)
        except InputError:
            return
        _check(trace)


def _check(trace) -> None:
    table, records = trace.table, list(trace.records())
    states = [record for record in records if record.event == "state"]
    assert [state.t for state in states] == sorted(table.times) == list(table.times)
    assert [set(state.atoms) for state in states] == [table.label_sets[i] for i in table.label_ids]
    assert all(state.t <= table.end_ns for state in states)
    assert table.cut == (not records or records[-1].event != "end")
    assert trace.states(range(len(states))) == states
    describer = trace.suite.describer
    for record in records:
        entry_of(record, describer)
    write_pcapng(trace, BytesIO())
