"""Packets that wait together, whose acks could be taken for each other's."""

from pathlib import Path

import pytest

CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize("device", ["ordinary", "slow", "unusual-ids"])
@pytest.mark.parametrize("case", ["repeat-while-held", "wrong-acks-together"])
def test_a_good_device_passes(run, case, device):
    assert run(CASES / f"{case}.toml", "--link", f"sim://?device={device}").code == 0


def test_a_wrong_ack_that_may_fit_a_neighbour_is_left_out_and_the_others_still_convict(run):
    done = run(CASES / "wrong-acks-together.toml", "--link", "sim://?defect=accepts-any-ack-application")
    assert done.rules["ack-match"] == "fail"
    assert "the wrong ack 'id'" in done.out


def test_a_wrong_ack_does_not_free_a_packet_that_is_left_to_expire(run):
    Path("own.toml").write_text(
        'title = "t"\n'
        'steps = [{ request = "general", ignore = "all" }, { request = "general", wrong_ack = "id-below" }]\n'
        'check = [{ like = "expires" }]\n'
    )
    done = run("own.toml", "--link", "sim://")
    assert done.code == 0
    assert "status 1 expired" in next(done.folder.glob("*.jsonl")).read_text()


def test_a_packet_that_waits_alone_gets_every_wrong_ack(run):
    done = run("send/ack-match/general", "send/ack-near-miss", "--link", "sim://")
    assert (done.code, "the wrong ack '" in done.out) == (0, False)
