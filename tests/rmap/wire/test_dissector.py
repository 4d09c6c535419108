import re
import subprocess
from pathlib import Path

import pytest

from stptester.rmap.wire.codec import encode_command, encode_reply
from stptester.rmap.wire.faults import FAULTS, WrongValues, spoil
from stptester.rmap.wire.packet import ECHOED_BITS, Command, Operation, Reply, instruction_for
from stptester.rmap.wire.wording import read_packet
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
        "\t0x00000000a0000000\twrite, length 16, id 0, wrong data CRC (clause 5.3.1.15a)",
        "\t\tread, incomplete header (clause 5.4.1.1a)",
        "\t\tno RMAP packet",
    ]


def bad_packets():
    """Wireshark is not told of an EEP, and the two differ on what a cut header's first bytes show."""
    wrong = WrongValues(None, None, None, None, (), lambda _: True)
    faults = FAULTS.keys() - {"header-cut", "header-bit", "reply-type", "extended-protocol"}
    for operation in Operation:
        command = Command(0xFE, instruction_for(operation), 0, b"", 0x67, 1, 0x1000, 4, b"abcd")
        yield encode_command(command)[:15] + b"\0"
        yield from (
            each.data for fault in sorted(faults) for each in spoil(command, [fault], wrong) if not each.eep
        )
        code = command.instruction & ECHOED_BITS
        for fields in (
            {"status": 8},
            {"reserved": 1},
            {"status": 3, "length": 2},
            {"length": 5, "data": bytes(5)},
        ):
            reply = encode_reply(
                Reply(
                    **{"initiator": 0x67, "instruction": code, "status": 0, "target": 0xFE, "transaction": 1}
                    | fields
                )
            )
            yield from (reply, reply[:5], reply + b"\1", reply[:-1] + b"\1")


@pytest.mark.needs("tshark")
def test_wireshark_names_the_clauses_that_decode_does(cli):
    packets = list(bad_packets())
    Path("log.txt").write_text("".join(f"{at} out {each.hex()}\n" for at, each in enumerate(packets)))
    assert cli("import", "log.txt", "--protocol", "rmap", "--out", "t.jsonl").code == 0
    assert cli("export", "t.jsonl", "--out", "t.pcapng").code == 0
    command = ["tshark", "-X", "lua_script:t.lua", "-r", "t.pcapng", "-T", "fields", "-e_ws.col.Info"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    named = {
        each.hex(): set(re.findall(r"clause ([^)]+)", line))
        for each, line in zip(packets, lines, strict=True)
    }
    assert named == {each.hex(): set(read_packet(each, False).clauses) for each in packets}
    assert len(set().union(*named.values())) > 20
