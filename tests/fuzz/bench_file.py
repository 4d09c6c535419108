"""Any bytes are a bench or an InputError. A bench survives its trip through a trace, and plans a scenario."""

from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import msgspec

from spwlink import Capability
from stptester.bench.bench_file import load_bench
from stptester.bench.selection import load_file, shipped_folder
from stptester.errors import InputError
from stptester.settings import decode_custom, encode_custom
from stptester.station.station import LinkTraits
from stptester.stpiss.settings import Bench
from stptester.stpiss.tester.planner import Planner
from tests.stpiss.wire.layouts import REAL_TEXT

SEEDS: list[bytes] = [
    b'[link]\nurl = "sim://"\npath = [1, 2]\nstrip = 1\n[tester]\naddress = 0x21\n',
    b"""[device]
name = "Unit"
address = 0x41
application = 3
driven_by = "echo"
buffer_packets = 4
background_applications = [2]
waive = ["ack"]
allow = ["commands", "foreign"]
safe_commands = ["be ef"]
message_prefix = "0x01"
foreign_protocol = 0xF1
""",
    b'\xef\xbb\xbf[Timing]\r\nack_within = "20 ms"\r\nresend = "0.04s"\r\ntolerance_share = 0.1\r\n',
    b"""[layout]
protocol_id = 0xF3
byte_order = "little"
kinds = { command = 0, urgent = 1, general = 2, ack = 3 }
[layout.message]
fields = ["destination:8", "protocol:8", "source:8", "kind:3", "ack_request:1", "spare:4=5", "length:16"]
payload = [0, 300]
length_offset = 4
crc = { width = 8, poly = 0x07, init = 0, reflect = true, xor_out = 1 }
""",
    REAL_TEXT.encode(),
    b"""[device]
driven_by = "telemetry"
buffer_packets = { command = 2 }
max_sendings = 3
resend_may_change = ["reserved"]
waive = [{ rule = "discard", faults = ["eep"], reason = "RFW-1" }, { scenario = "buffers/*" }]
""",
    b'[layout]\nexamples = ["20fc40600100016acc"]\n',
]

_SCENARIO = load_file(shipped_folder() / "receive" / "discard.toml")[0]


def run_one(data: bytes) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "bench.toml")
        path.write_bytes(data)
        try:
            bench = load_bench(path)
        except InputError as error:
            assert error.file == path
            return
    stored = msgspec.json.encode(bench, enc_hook=encode_custom)
    assert msgspec.json.decode(stored, type=Bench, dec_hook=decode_custom) == bench
    # No link is opened: the URL is the fuzzer's.
    Planner(bench, LinkTraits.of(bench, frozenset(Capability))).plan(_SCENARIO.steps, Random(1))
