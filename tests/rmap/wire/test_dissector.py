import subprocess
from pathlib import Path

import pytest

from tests.rmap.patterns import ANNEX_A


@pytest.mark.needs("tshark")
def test_wireshark_reads_an_export(cli):
    (_, write, _, done), (_, read, reply_path, data) = ANNEX_A[0], ANNEX_A[3]
    packets = [("out", write), ("in", done), ("out", read), ("in", reply_path + data)]
    packets += [("out", write[:-1] + b"\0"), ("out", read[:9]), ("in", bytes(12))]
    Path("log.txt").write_text(
        "".join(f"{at} {way} {each.hex()}\n" for at, (way, each) in enumerate(packets))
    )
    assert cli("import", "log.txt", "--protocol", "rmap", "--out", "t.jsonl").code == 0
    assert cli("export", "t.jsonl", "--out", "t.pcapng").code == 0
    columns = ["-ermap.path", "-ermap.address", "-e_ws.col.Info"]
    command = ["tshark", "-X", "lua_script:t.lua", "-r", "t.pcapng", "-T", "fields", *columns]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines() == [
        "\t0x00000000a0000000\twrite, length 16, id 0",
        "\t\treply to write, status 0 (success), id 0",
        "\t0x00000000a0000010\tread, length 16, id 3",
        "99aabbcc\t\treply to read, status 0 (success), id 3",
        "\t0x00000000a0000000\twrite, length 16, id 0, wrong data CRC",
        "\t\tread, cut inside its header",
        "\t\tno RMAP packet",
    ]
