"""Steps written in Python. Run with `pytest examples/pytest`; add `--stp-bench FILE` for a real device."""

import pytest


@pytest.mark.parametrize("kind", ["urgent", "general"])
def test_a_damaged_message_is_dropped_and_the_next_one_acknowledged(stp, kind):
    stp.send(kind, guaranteed=True, fault="crc-last")
    stp.send(kind, guaranteed=True)
    stp.check("AG(tester & snd & faulty -> AG !(tester & rcv))", rule="discard")
    stp.check("AG(tester & snd & !err_snd -> AF[<=ack_within] (tester & rcv & ack))", rule="ack")


def test_a_message_is_resent_until_it_is_acknowledged(stp):
    stp.request("urgent", ignore=2)
    stp.check(like="resent-on-time")
    stp.check(like="stops")


def test_a_held_message_leaves_after_the_release(stp):
    stp.console("hold")
    stp.request("general")
    stp.wait("2*resend")
    stp.console("release")
    stp.check("AG(wait -> AF (requested & intact))", says="The message is sent as it was asked for.")
