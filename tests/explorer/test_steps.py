"""The steps that drawn scenarios need, by what goes out on the link."""

import json
from pathlib import Path

import pytest

import stptester
from stptester.rmap.wire.codec import read_header

OTHER_LAYOUT = (Path(stptester.__file__).parent / "stpiss/simulator/other_layout.toml").read_text()
RMAP = 'protocol = "rmap"\n[rmap]\nwritable = [{ start = 0x100, bytes = 16 }]\n'


@pytest.fixture
def play(run):
    def play(steps, link="sim://?observe=console", bench=None):
        head = 'protocol = "rmap"\n' if bench else ""
        Path("mine.toml").write_text(
            f'{head}steps = [{steps}]\ncheck = [{{ like = "recovers", optional = true }}]'
        )
        done = run("mine.toml", *(() if bench else ("--link", link)), bench=bench)
        done.scenario = done.report["scenarios"][0]
        records = map(json.loads, (done.folder / done.scenario["trace"]).read_text().splitlines())
        done.packets = [each for each in records if "bytes" in each and "probe" not in each["atoms"]]
        done.sent = [bytes.fromhex(each["bytes"]) for each in done.packets if each["dir"] == "out"]
        return done

    return play


@pytest.mark.parametrize(
    ("near", "ms"), [('"resend", before = "2ms"', 38), ('"resend", after = "1ms"', 41), ('"expiry"', 220)]
)
def test_a_step_takes_its_time_from_a_deadline(play, near, ms):
    done = play(f'{{ request = "urgent", ignore = "all" }}, {{ near = {near} }}, {{ send = "general" }}')
    sent = next(each for each in done.packets if each["dir"] == "out")
    assert (done.code, round((sent["t"] - done.packets[0]["t"]) / 1e6)) == (0, ms)


def test_a_packet_can_have_a_waiting_packets_id_or_ack_or_a_crc_of_zero(play):
    done = play(
        '{ request = "urgent", ignore = "all" }, { send = "urgent", id = "waiting" },'
        ' { send = "general", size = 40, payload = ["waiting-ack", "zero-crc"] }, { acknowledge = "all" }'
    )
    same_id, with_ack, zero_crc, ack = done.sent
    assert same_id[6:8] == bytes.fromhex(done.packets[0]["bytes"])[6:8]
    assert (done.code, ack in with_ack, zero_crc[-2:]) == (0, True, bytes(2))


def test_a_step_that_does_not_fit_is_dropped_and_the_invariants_judge_the_rest(play):
    done = play('{ send = "general", id = 70000 }, { send = "command", size = 2000 }, { send = "urgent" }')
    assert (done.scenario["verdict"], len(done.sent), len(done.scenario["notes"])) == ("pass", 1, 2)
    assert play('{ send = "command", size = 2000 }').scenario["verdict"] == "skipped"


def test_a_hold_gets_no_more_guaranteed_packets_than_a_buffer_takes(play):
    done = play('{ console = "hold" }, { send = "general", count = 20 }, { console = "release" }')
    assert (done.code, len(done.sent)) == (0, 8)


@pytest.mark.parametrize(
    ("link", "steps"),
    [
        pytest.param(
            "device=deduplicating",
            '{ send = "urgent", payload = "ones", repeat = 1 }, { send = "urgent", payload = "ones" }',
            id="a delivery goes to the packet that owes one",
        ),
        pytest.param(
            "device=late-console",
            '{ send = "urgent", guaranteed = false, fault = "cut-middle" },'
            ' { send = "general", guaranteed = false, fault = "header-id", then = "retransmission" }',
            id="a faulty delivery is not taken for the retransmission's",
        ),
        pytest.param(
            "device=ordinary",
            '{ console = "hold" }, { request = "urgent", payload = "ones" }, { wait = "2*lifetime_general" },'
            ' { console = "release" }, { wait = "settled" }, { console = "hold" },'
            ' { request = "general", payload = "ones" }, { console = "release" }, { console = "flush" }',
            id="a packet that beats a flush is not taken for an expired one",
        ),
    ],
)
def test_packets_with_the_same_payload_fail_no_conforming_device(play, link, steps):
    assert play(steps, f"sim://?{link}").scenario["verdict"] == "pass"


@pytest.mark.parametrize("device", ["ordinary", "frugal"])
def test_what_waits_behind_a_hold_may_or_may_not_survive_a_link_restart(play, device):
    done = play(
        '{ set = "lifetimes", to = "60s" }, { console = "hold" }, { send = "urgent" },'
        ' { request = "general" }, { restart = "link" }, { console = "release" }',
        f"sim://?device={device}",
    )
    assert done.scenario["verdict"] == "pass"
    assert "after_flush" not in {atom for each in done.packets for atom in each["atoms"]}


def test_faulty_packets_do_not_bring_back_an_id_that_the_device_still_remembers(run):
    Path("mine.toml").write_text(
        'steps = [{ send = "urgent", count = 200 }, { burst = "general", fault = "eep", count = 1700 },'
        ' { send = "urgent", count = 200 }]\ncheck = [{ like = "delivered" }]'
    )
    assert run("mine.toml", "--link", "sim://?device=deduplicating", bench=OTHER_LAYOUT).code == 0


@pytest.mark.parametrize("device", ["ordinary", "untidy"])
def test_a_flushed_ack_does_not_claim_that_of_a_later_packet_with_its_id(play, device):
    steps = '{ console = "hold" }, { send = "general", id = 1 }, { console = "flush" }'
    assert play(f'{steps}, {{ send = "urgent", id = 1 }}', f"sim://?device={device}").code == 0


def test_with_no_console_an_expired_packet_does_not_claim_a_later_ones_sending(run):
    Path("mine.toml").write_text(
        'steps = [{ request = "urgent", payload = "zeros", ignore = "all" }, { wait = "3s" },'
        ' { request = "urgent", payload = "zeros" }]\ncheck = [{ like = "sent" }]'
    )
    link = "sim://?device=unusual-ids&observe=link"
    assert run("mine.toml", "--link", link, bench='[device]\ndriven_by = "echo"').code == 0


@pytest.mark.parametrize("same", ["size = 0", 'payload = "ones"'])
def test_an_echo_is_not_taken_for_an_earlier_packet_with_the_same_payload(run, same):
    Path("mine.toml").write_text(
        f'steps = [{{ request = "general", {same} }}, {{ send = "general", {same}, guaranteed = false }}]\n'
        'check = [{ like = "sent" }]'
    )
    bench = OTHER_LAYOUT.replace("[device]", '[device]\ndriven_by = "echo"')
    assert run("mine.toml", bench=bench).code == 0


def test_an_echo_may_find_the_last_place_taken_by_another_messages_echo(run):
    Path("mine.toml").write_text(
        'steps = [{ request = "urgent", ignore = "all", count = 4 }, { send = "urgent" },'
        ' { request = "urgent" }]\ncheck = [{ like = "sent" }]'
    )
    assert run("mine.toml", bench=OTHER_LAYOUT.replace("[device]", '[device]\ndriven_by = "echo"')).code == 0


def test_bare_commands_have_nothing_between_them(play):
    done = play(
        '{ bare = "write", fault = "key", offset = 8, count = 2, stride = 8 },'
        ' { bare = "rmw", data = "12 ff", offset = 3, transaction = 7 }',
        bench=RMAP,
    )
    commands = [read_header(each) for each in done.sent]
    at = next(at for at, each in enumerate(commands) if each.key)
    assert [(each.operation, each.address & 0xFFF) for each in commands[at:]] == [
        *(("write", 8), ("write", 16), ("rmw", 3)),
        ("read", 0),
    ]
    assert (done.code, commands[at + 2].transaction, done.sent[at + 2][-3:-1]) == (0, 7, b"\x12\xff")


def test_a_bare_command_names_only_memory_that_the_bench_allows(play):
    done = play(
        '{ bare = "write", address = 0x108 }, { bare = "write", address = 0x10C },'
        ' { bare = "read", address = 0x200 }',
        bench=RMAP,
    )
    assert [each.address for each in map(read_header, done.sent) if each.address < 0x1000] == [0x108]
    assert sum("outside scratch" in note for note in done.scenario["notes"]) == 2


def test_boundaries_are_straddled(play):
    done = play('{ bare = "verified-write", length = 4, offset = "boundaries" }', bench=RMAP)
    offsets = [
        each.address & 0xFFF for each in map(read_header, done.sent) if each.operation == "verified-write"
    ]
    assert offsets == [(1 << power) - 2 for power in range(3, 12)]
