"""A unit that is as the bench file says passes, and one that differs from it fails."""

import pytest

from tests.stpiss.units import outcome_of

BUFFERS = "device.buffer_packets = { command = 2, urgent = 8, general = 5 }"
RESENT_FIRST = """device.priority = [
    "ack", "resent-command", "command", "resent-urgent", "urgent", "resent-general", "general"]"""
ACK_LATER = """device.priority = [
    "command", "ack", "resent-command", "urgent", "resent-urgent", "resent-general", "general"]"""
RETRY = 'device.resend_may_change = ["secondary_header"]'
SELECTORS = {
    "full": ["buffers/full-*", "receive/ack-together"],
    "priority": ["buffers/priority-all", "buffers/fifo"],
    "resend": ["send/resend/general", "send/lifetime/general", "send/stop/general", "send/ack-match/urgent"],
}


@pytest.mark.parametrize(
    ("rule", "stated", "others"),
    [
        ("full", BUFFERS, ["", BUFFERS.replace("2", "1"), BUFFERS.replace("5", "6")]),
        ("priority", RESENT_FIRST, ["", ACK_LATER]),
        ("priority", ACK_LATER, [""]),
        ("resend", "device.max_sendings = 3", ["", "device.max_sendings = 2", "device.max_sendings = 4"]),
        ("resend", "device.max_sendings = 1", ["device.max_sendings = 2"]),
        ("resend", RETRY, ['device.resend_may_change = ["secondary_header", "reserved"]']),
    ],
    ids=["buffers", "resent-first", "ack-later", "three-sendings", "one-sending", "retry"],
)
def test_a_stated_difference(rule, stated, others):
    assert outcome_of(stated, *SELECTORS[rule]).passes
    assert rule in outcome_of("", *SELECTORS[rule], truth=stated).failed
    for truth in others:
        assert rule in outcome_of(stated, *SELECTORS[rule], truth=truth).failed, truth


def test_all_differences_together_pass_the_whole_suite():
    assert outcome_of("\n".join([BUFFERS, RESENT_FIRST, RETRY, "device.max_sendings = 2"])).passes


def test_a_field_that_may_change_need_not():
    assert outcome_of(RETRY, "send/resend/general", truth="").passes


def test_a_packet_must_still_take_its_ack_after_its_last_sending():
    class Forgets:
        def accepts_ack(self, decoded, ack, entry):
            return entry.sendings_left != 0 and super().accepts_ack(decoded, ack, entry)

    assert "stop" in outcome_of("device.max_sendings = 2", "send/stop/general", habit=Forgets).failed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('priority = ["ack", "command"]', "priority is missing 'resent-command'"),
        ('priority = ["ack", "comand"]', "did you mean 'command'"),
        ("buffer_packets = { comand = 2 }", "did you mean 'command'"),
        ("buffer_packets = { command = 0 }", ">= 1"),
        ("max_sendings = 0", ">= 1"),
        ('resend_may_change = ["packet_id"]', "only spare fields may change"),
        ('resend_may_change = ["reservd"]', "did you mean 'reserved'"),
    ],
)
def test_a_bad_statement_is_refused_with_its_line(run, line, cause):
    done = run(bench=f"[device]\nname = 'x'\n{line}")
    assert (done.code, "bench.toml:3" in done.err, cause in done.err) == (2, True, True), done.err
