"""A bad device fails, whatever the bench's settings could excuse."""

from pathlib import Path

import pytest

from tests.bench.rigs import RIG, Tapped, plug_in
from tests.stpiss.units import outcome_of

BACKGROUND = "device.background_applications = [7]"


@pytest.mark.parametrize(("kind", "device"), [("general", "ordinary"), ("urgent", "telemetry")])
def test_background_applications_excuse_no_refusal_that_their_traffic_cannot_explain(
    run, monkeypatch, kind, device
):
    plug_in(monkeypatch, Tapped(f"{BACKGROUND}\ndevice.buffer_packets = 7", device))
    assert run(f"buffers/full-queued/{kind}", bench=BACKGROUND).rules["full"] == "fail"


def test_a_refusal_that_background_traffic_explains_is_excused_aloud(run):
    done = run("buffers/full-queued/general", "--link", "sim://?device=telemetry", bench=BACKGROUND)
    assert done.code == 0
    assert "background_applications" in done.report["warnings"][0]


def test_a_packet_with_a_wrong_source_fails_and_gets_no_ack(run, monkeypatch):
    device = plug_in(monkeypatch, Tapped(defect="sends-wrong-source"))
    done = run("send/ids")
    assert (done.code, done.rules["send"]) == (1, "fail")
    assert not any(item.data[0] == 0x41 for item in device.items)


def test_a_device_that_stops_resending_fails(run):
    done = run("control/settings/reset", "--link", "sim://?defect=no-resend-after-reset")
    assert (done.code, done.rules["resend"]) == (1, "fail")


@pytest.mark.parametrize("direct", [False, True])
def test_addresses_are_varied_only_on_a_direct_link_and_the_report_says_so(run, monkeypatch, direct):
    plug_in(monkeypatch, Tapped(defect="acks-to-one-address", view="link"))
    done = run("receive/contents", "--link", RIG, bench=f"link.direct = {str(direct).lower()}")
    notes = " ".join(done.report["scenarios"][0]["notes"])
    assert (done.code, "set direct = true" in notes) == ((1, False) if direct else (0, True))
    assert (
        "general packets for the device's other applications: the bench file lists no `other_applications`"
        in notes
    )


@pytest.mark.parametrize("view", ["link", "console"])
@pytest.mark.parametrize(("defect", "failed"), [("deaf-after-eep", {"recover"}), (None, set())])
def test_the_closing_probe_is_owed_its_answer_straight_after_a_fault(tmp_path, view, defect, failed):
    scenario = tmp_path / "last-fault.toml"
    scenario.write_text(
        'steps = [{ send = "general", fault = "eep" }]\ncheck = [{ like = "faulty-not-acked" }]'
    )
    assert outcome_of("", str(scenario), defect=defect, view=view).failed == failed


def test_a_check_with_a_window_of_its_own_is_watched_for_the_consoles_whole_delay(run):
    Path("mine.toml").write_text(
        'steps = [{ send = "general" }]\ncheck = [{ formula = "AG(snd -> AG[<=console_within] !surplus)" }]'
    )
    assert run("mine.toml", "--link", "sim://?observe=console").code == 0


def test_a_scenario_with_nothing_open_does_not_wait_for_the_console(run):
    lasted = {
        each["id"]: each["duration_ns"] / 1e6
        for each in run("receive/ack/general", "send/request/general-guaranteed").report["scenarios"]
    }
    assert all(90 <= ms < 200 for ms in lasted.values()), lasted
