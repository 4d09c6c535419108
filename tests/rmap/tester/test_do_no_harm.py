"""What reaches a target over a link that counts as real, seen from the target's side."""

import signal
from pathlib import Path

import pytest

from tests.rmap.rigs import SIZE, START, Witness, bench_text, plug_in

FORBIDDEN = 0x5000_0000
ALL_KEYS = f"wrong_key = 1\nwrong_address = 0x42\nforbidden = {FORBIDDEN}\nverify_buffer = 64\ndepth = 3"


@pytest.fixture
def witnessed(run, monkeypatch):
    def start(text, *args, truth=None, before=lambda _: None, **kind):
        witness = plug_in(monkeypatch, Witness(truth or text, **kind))
        before(witness)
        return witness, run(*args, "--seed", 1, bench=text)

    return start


def named_by(data, unit=1):
    """The bytes that a target which checks nothing could touch, worked out without the codec."""
    at = 4 + 4 * (data[2] & 3) + 3 if len(data) > 2 else len(data)
    if len(data) < at + 5:
        assert START.to_bytes(5).startswith(data[at : at + 4])
        return range(0)
    first = (int.from_bytes(data[at : at + 5]) - START) * unit
    length = int.from_bytes(data[at + 5 : at + 8].ljust(3, b"\0"))
    return range(first, first + max(length, len(data) - at - 10, 1))


@pytest.mark.parametrize("unit", [1, 4])
def test_every_packet_names_scratch_alone_and_scratch_is_put_back(witnessed, unit):
    text = bench_text(
        f"{ALL_KEYS}\naddress_unit = {unit}\nword = {unit}", 'allow = ["foreign"]', "direct = true"
    )
    witness, finished = witnessed(text)
    assert finished.code == 0
    # Read as it stands, a packet with an extended protocol id has the instruction 0, which moves no data.
    packets = [data[:1] + data[3:] if data[1:4] == b"\0\0\1" else data for data in witness.packets]
    outside = [data for data in packets if not set(named_by(data, unit)) <= set(range(SIZE))]
    assert {(data[2], int.from_bytes(data[7:12]), int.from_bytes(data[12:15])) for data in outside} == {
        (0x4C, FORBIDDEN, unit)
    }
    assert len(witness.packets) > 2000
    assert witness.scratch() == witness.at_first
    assert list(finished.folder.glob("*.bin")) == []


def test_by_default_nothing_can_reach_another_node(witnessed):
    witness, finished = witnessed(bench_text(ALL_KEYS))
    assert finished.code == 0
    assert {data[:2] for data in witness.packets} == {b"\xfe", b"\xfe\x01"}
    assert {(data[2] & 3, data[4]) for data in witness.packets if len(data) > 4} == {(0, 0x67)}
    skipped = {rule for rule, verdict in finished.rules.items() if verdict == "skipped"}
    assert skipped == {
        "reply-path",
        "reply-path-zero",
        "foreign",
        "logical-address",
        "unsupported",
        "memory-failure",
    }


@pytest.mark.parametrize(
    ("allow", "codes"), [("", {0x4C}), ('"forbidden-write"', {0x4C, 0x5C, 0x64, 0x6C, 0x74, 0x7C})]
)
def test_the_failing_address_gets_one_word_and_writes_only_by_permission(witnessed, allow, codes):
    witness, finished = witnessed(
        bench_text(f"failing = {FORBIDDEN}", f"allow = [{allow}]"), "memory-failure"
    )
    there = [data for data in witness.packets if int.from_bytes(data[7:12]) == FORBIDDEN]
    assert (finished.code, {data[2] for data in there}) == (0, codes)
    assert {int.from_bytes(data[12:15]) // (2 if data[2] == 0x5C else 1) for data in there} == {1}


def test_without_scratch_nothing_is_sent(witnessed):
    witness, finished = witnessed('protocol = "rmap"\nlink.url = "ssdtp+serial://rig"', truth=bench_text())
    assert (finished.code, witness.packets) == (2, [])
    assert "has no `scratch`, so nothing is sent" in finished.err


@pytest.mark.parametrize("limit", ["", "max_read = 4"])
@pytest.mark.parametrize(("truth", "believed", "word"), [(4, 1, "more"), (2, 1, "more"), (1, 4, "fewer")])
def test_a_wrong_address_unit_is_found_near_the_start(witnessed, truth, believed, word, limit):
    witness, finished = witnessed(
        bench_text(f"address_unit = {believed}\n{limit}"),
        truth=bench_text(f"address_unit = {truth}\n{limit}"),
    )
    assert finished.code == 3
    assert f"holds {word} bytes" in finished.out
    assert max(named_by(data, truth).stop for data in witness.packets) <= 32
    assert witness.scratch() == witness.at_first


def test_a_wrong_key_in_the_bench_file_is_no_failure(witnessed):
    _, finished = witnessed(bench_text("key = 5"), truth=bench_text())
    assert (finished.code, finished.report["counts"]) == (3, {"error": 1})
    assert "check key under [rmap]" in finished.out


def test_scratch_is_put_back_after_a_failure(witnessed):
    witness, finished = witnessed(bench_text(), "verify-protects", defect="verifies-too-late")
    assert (finished.code, witness.scratch()) == (1, witness.at_first)


def test_nothing_is_written_if_scratch_cannot_be_saved(witnessed):
    witness, finished = witnessed(bench_text(), "write", defect="wrong-data-crc")
    assert (finished.code, finished.rules["reply-format"]) == (1, "fail")
    assert {data[2] for data in witness.packets} == {0x4C}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_scratch_is_put_back_after_a_signal(witnessed, number):
    changed = []

    def interrupt_soon(witness):
        def on_packet():
            if len(witness.packets) == 60:
                changed.append(witness.scratch() != witness.at_first)
                signal.raise_signal(number)

        witness.on_packet = on_packet

    witness, finished = witnessed(bench_text(), before=interrupt_soon)
    assert (finished.code, changed, witness.scratch()) == (130, [True], witness.at_first)


def test_what_cannot_be_put_back_is_kept_and_said(witnessed):
    witness, finished = witnessed(bench_text(), "packet-type", defect="hangs-on-packet-type")
    assert finished.code == 1
    assert finished.report["trouble"] in finished.out
    assert "could not be restored" in finished.report["trouble"]
    assert (finished.folder / "scratch-0x40001000.bin").read_bytes() == witness.at_first


REGISTERS = "readable = [{ start = 0x9000, bytes = 16 }]\nwritable = [{ start = 0x9000, bytes = 8 }]"
CHECKS = '[[check]]\nlike = "register-accepted"'


@pytest.mark.parametrize(
    ("steps", "code", "words"),
    [
        ('{ write = 0x9004, data = "12 34" }, { read = 0x9004, expect = "1f34", mask = "f0ff" }', 0, "PASS"),
        (
            '{ write = 0x9004, data = "1234" }, { read = 0x9004, expect = "1f34" }',
            1,
            "read 12 34, expected 1f 34",
        ),
        ('{ write = 0x9007, data = "1234" }, { read = 0x9004, length = 1 }', 4, "listed as writable"),
        ('{ write = 0x9004, data = "12" }, { read = 0x9004, expect = "12", count = 40 }', 0, "PASS"),
        ("{ read = 0x9004, length = 4096, count = 9000 }", 2, "count times length"),
        ("{ read = 0x900F, length = 2 }", 4, "listed as readable"),
        ('{ read = 0x9000, length = 2, expect = "00" }', 2, "mine.toml:2"),
    ],
)
def test_a_scenarios_own_addresses_keep_to_the_listed_regions(witnessed, steps, code, words):
    Path("mine.toml").write_text(f'protocol = "rmap"\nsteps = [{steps}]\n{CHECKS}')
    witness, finished = witnessed(bench_text(REGISTERS), "mine.toml")
    assert (finished.code, words in finished.out + finished.err) == (code, True)
    assert bool(witness.packets) == (code < 2)
