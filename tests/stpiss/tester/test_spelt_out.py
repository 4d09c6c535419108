"""A `send` step that gives the packet's bits itself."""

from pathlib import Path

import pytest

from tests.bench.rigs import RIG, Tapped, plug_in
from tests.stpiss.wire.layouts import COMMAND, MESSAGE, REAL_TEXT

CHECK = '[[check]]\nlike = "answered"\noptional = true\n[[check]]\nlike = "faulty-not-acked"\noptional = true'


@pytest.fixture
def sending(run, monkeypatch):
    """Gives the finished run, and what the device got between the probes."""

    def sending(keys, bench=""):
        unit = plug_in(monkeypatch, Tapped(bench, view="link"))
        Path("mine.toml").write_text(f"steps = [{{ {keys} }}]\n{CHECK}")
        return run("mine.toml", "--link", RIG, bench=bench), [item.data for item in unit.items][1:-1]

    return sending


@pytest.mark.parametrize(
    "keys", ['id = 1, application = 1, payload = "01 02 03"', f'raw = "{MESSAGE.hex(" ").upper()}"']
)
def test_a_test_vector_goes_out_as_written_and_is_judged(sending, keys):
    done, sent = sending(f'send = "general", {keys}')
    assert (done.code, done.rules["ack"], sent) == (0, "pass", [MESSAGE])


def test_fields_choose_the_form_and_the_crcs_follow(sending):
    keys = 'send = "urgent", id = 2, application = 9, payload = "00000000", '
    keys += 'fields = { "Has Time" = 1, time = 0xA1A2A3A4 }'
    done, (sent,) = sending(keys, REAL_TEXT)
    assert (done.rules["ack"], sent[:13].hex()) == ("pass", "40fc2038090200a1a2a3a40001")


def test_a_faulty_vector_is_judged_as_faulty(sending):
    done, _ = sending(f'send = "general", raw = "{MESSAGE[:-1].hex()}00"')
    assert (done.code, done.rules["discard"]) == (0, "pass")


@pytest.mark.parametrize(
    ("keys", "bench", "reason"),
    [
        (f'raw = "{COMMAND.hex()}"', "", 'add "commands" to `allow`'),
        ("fields = { kind = 0 }", "", 'add "commands" to `allow`'),
        ("fields = { destination = 0x41 }", "", 'add "foreign" to `allow`'),
        ("fields = { destination = 0x41 }", 'device.allow = ["foreign"]', "direct = true"),
        ("fields = { source = 0x21 }", "", "direct = true"),
        ('payload = "0102"', 'device.message_prefix = "c0"', "message_prefix"),
        ("application = 7", "device.background_applications = [7]", "background_applications"),
        ("application = 256", "", "does not fit the 8 bits"),
        ("fields = { reservd = 1 }", "", "did you mean 'reserved'"),
        ("fields = { time = 1 }", REAL_TEXT, "no field 'time'"),
    ],
)
def test_what_is_not_allowed_or_does_not_fit_is_not_sent(sending, keys, bench, reason):
    done, sent = sending(f'send = "general", {keys}', bench)
    assert (sent, reason in done.report["scenarios"][0]["reason"]) == ([], True)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('payload = "zero"', "did you mean 'zeros'"),
        ('payload = "0102", size = 4', "size cannot go with a payload in hex"),
        ('raw = "40f"', "odd number"),
        ('raw = ""', "raw has no bytes"),
        ('raw = "40", id = 1', "id cannot go with raw"),
        ('raw = "40", fault = "crc-last"', "can only be 'eep'"),
        ("fields = { reserved = -1 }", ">= 0"),
    ],
)
def test_a_bad_step_is_refused(sending, keys, cause):
    done, _ = sending(f'send = "general", {keys}')
    assert (done.code, "mine.toml:1" in done.err, cause in done.err) == (2, True, True), done.err
