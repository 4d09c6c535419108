"""The few rules that a Brick or a bridge can test, against a far end on the loopback interface."""

import pytest

from spwlink import Packet
from spwlink.server import Server
from tests.spwlink.far_ends import Recorder, running
from tests.spwlink.star_stand_in import star_stand_in

ALL = '["link-restart", "time-codes", "packets"]'


def bench(url, allow="[]", echo="true", within="2s"):
    return (
        f'protocol = "spacewire"\nlink.url = "{url}"\ndevice.allow = {allow}\nspacewire.echo = {echo}\n'
        f'timing.adapter_within = "{within}"'
    )


def served(far_end):
    return running(Server.on_tcp(far_end, port=0, console_port=None))


def passed(done):
    return {rule for rule, verdict in done.rules.items() if verdict == "pass"}


def test_a_bridge_tests_what_an_echo_shows(run, cli):
    with served(Recorder(echo=True)) as server:
        done = run(bench=bench(server.link_url, ALL))
    assert (done.code, passed(done)) == (0, {"transfer", "fct-return", "time-code-in", "recover"})
    assert "an adapter cannot send or see this" in done.out
    assert cli("replay", done.folder, "--bench", "bench.toml").code == 0


@pytest.mark.parametrize(("allow", "echo"), [("[]", "true"), (ALL, "false")])
def test_a_bridge_sends_nothing_unless_it_may_and_can_expect_an_echo(run, allow, echo):
    with served(far_end := Recorder(echo=True)) as server:
        done = run(bench=bench(server.link_url, allow, echo))
    assert (done.code, passed(done)) == (4, set())
    assert [item for item in far_end.items if not hasattr(item, "running")] == []


def test_a_device_that_damages_long_packets_fails(run):
    class Truncating(Recorder):
        def receive(self, item, now_ns):
            super().receive(Packet(item.data[:100]) if isinstance(item, Packet) else item, now_ns)

    with served(Truncating(echo=True)) as server:
        done = run("transfer", bench=bench(server.link_url, ALL, within="500ms"))
    assert (done.code, done.rules["transfer"]) == (1, "fail")


def test_a_silent_device_passes_nothing(run):
    with served(Recorder()) as server:
        done = run("transfer", bench=bench(server.link_url, ALL, within="50ms"))
    assert (done.code, passed(done)) == (3, set())


@pytest.mark.needs("gcc")
@pytest.mark.parametrize(
    ("allow", "rules"),
    [("[]", {"connects", "recover"}), (ALL, {"connects", "recover", "restart", "time-code-in"})],
)
def test_a_brick_tests_what_its_link_state_shows(run, allow, rules):
    with served(far_end := Recorder()) as server, star_stand_in(server.link_url) as brick:
        done = run(bench=bench(brick.url, allow, echo="false"))
    assert (done.code, passed(done)) == (0, rules)
    assert any(hasattr(item, "value") for item in far_end.items) == (allow == ALL)
    assert not any(isinstance(item, Packet) for item in far_end.items)


@pytest.mark.needs("gcc")
def test_a_brick_with_no_cable_passes_nothing(run, monkeypatch):
    monkeypatch.setattr("spwlink.star.port.START_WAIT_S", 0)
    with star_stand_in() as brick:
        brick.board.cut = 1
        done = run("connects", "restart", "time-code-in", bench=bench(brick.url, ALL, echo="false"))
    assert done.code in (3, 4)
    assert passed(done) == set()
