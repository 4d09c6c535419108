import pytest

from tests.stpiss.wire.layouts import ACK, COMMAND, MESSAGE


def statuses(result):
    return [word for word in result.out.split() if word in ("CORRECT", "FAULTY", "FOREIGN")]


def test_a_correct_packet(cli):
    result = cli("decode", MESSAGE.hex())
    lines = [" ".join(line.split()) for line in result.out.splitlines()]
    assert result.code == 0
    assert lines[0].startswith("PROVISIONAL LAYOUT")
    assert lines[2:4] == ["CORRECT general, guaranteed, id 1, 3 bytes", "destination 0x40 64 device"]
    assert lines[-2:] == ["payload 01 02 03", "crc 0xF5BD"]


@pytest.mark.parametrize(
    "arguments",
    [
        [MESSAGE.hex(" ").upper()],
        [MESSAGE.hex(":")],
        [MESSAGE[:8].hex(" ") + "\r\n" + MESSAGE[8:].hex(" ") + "\r\n"],
        MESSAGE.hex(" ").split(),
        MESSAGE.hex(" ", 2).split(),
        MESSAGE.hex(" ", 4).split(),
        MESSAGE.hex(" ", 8).split(),
        [f"{byte:#x}," for byte in MESSAGE],
    ],
)
def test_hex_as_it_is_pasted(cli, arguments):
    assert cli("decode", *arguments) == cli("decode", MESSAGE.hex())


@pytest.mark.parametrize(
    ("arguments", "expected", "code"),
    [
        ([MESSAGE.hex(), ACK.hex(" "), COMMAND.hex()], ["CORRECT"] * 3, 0),
        ([MESSAGE.hex(), "40"], ["CORRECT", "FOREIGN"], 1),
        ([MESSAGE[:-1].hex(), ACK[:-1].hex()], ["FAULTY"] * 2, 1),
        (MESSAGE[:-1].hex(" ").split(), ["FAULTY"], 1),
        ([MESSAGE.hex(), "--eep"], ["FAULTY"], 1),
    ],
)
def test_statuses_and_exit_code(cli, arguments, expected, code):
    result = cli("decode", *arguments)
    assert (statuses(result), result.code) == (expected, code)


@pytest.mark.parametrize(("text", "cause"), [("40fg", "not hex"), ("40f", "odd number"), (" ", "no bytes")])
def test_bad_hex(cli, text, cause):
    result = cli("decode", text)
    assert (result.code, result.out) == (2, "")
    assert cause in result.err


def test_a_packet_for_neither_node_is_foreign(cli, tmp_path):
    (tmp_path / "bench.toml").write_text("[device]\naddress = 0x55\n")
    result = cli("decode", MESSAGE.hex(), "--bench", "bench.toml")
    assert (result.code, statuses(result)) == (1, ["FOREIGN"])
    assert "expected 0x20 or 0x55" in result.out


def test_an_example_confirms_the_layout(cli, tmp_path):
    (tmp_path / "bench.toml").write_text(f'[layout]\nexamples = ["{ACK.hex()}"]\n')
    assert cli("decode", MESSAGE.hex(), "--bench", "bench.toml").out.startswith("CORRECT")


def test_a_bad_example_says_what_would_fit(cli, tmp_path):
    (tmp_path / "bench.toml").write_text(f'[layout]\nprotocol_id = 0xF1\nexamples = ["{ACK.hex()}"]\n')
    result = cli("decode", MESSAGE.hex(), "--bench", "bench.toml")
    assert result.code == 2
    assert "bench.toml:3" in result.err
    assert "protocol_id = 0xFC" in result.err
