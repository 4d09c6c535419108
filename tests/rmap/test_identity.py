from pathlib import Path

import pytest

from stptester.rmap.wire.codec import encode_command, encode_reply
from stptester.rmap.wire.packet import Command, Reply
from tests.rmap.rigs import START, bench_text


@pytest.mark.parametrize(("address", "code"), [(START, 0), (0x10, 1)])
def test_a_write_to_scratch_by_another_logical_address_may_explain_a_change(cli, address, code):
    def read(at, found):
        command = encode_command(Command(0xFE, 0x4C, 0, b"", 0x67, at, START, 4))
        reply = encode_reply(Reply(0x67, 0x0C, 0, 0xFE, at, 0, 4, found))
        return f"{at}00ms out {command.hex()}\n{at}01ms in {reply.hex()}\n"

    write = encode_command(Command(0x50, 0x64, 0, b"", 0x67, 9, address, 4, b"new!"))
    Path("log.txt").write_text(read(1, b"old!") + f"200ms out {write.hex()}\n" + read(3, b"new!"))
    Path("bench.toml").write_text(bench_text())
    assert cli("import", "log.txt", "--bench", "bench.toml", "--out", "t.jsonl").code == 0
    assert cli("replay", "t.jsonl").code == code
