"""What reaches a device over a link that is not `sim://`, seen from the device's side."""

from threading import Event

import msgspec
import pytest

import spwlink
from spwlink import Capability, ControlCode, LinkState, Packet, Text
from spwlink.loopback import LoopbackLink, LoopbackOptions
from stptester.bench.selection import select
from stptester.report.sentences import sentence
from stptester.session.retries import run_scenario
from stptester.session.session import Session
from stptester.settings import decode_custom
from stptester.station.station import Station
from stptester.stpiss.node.console import Control, Reply
from stptester.stpiss.settings import Bench
from stptester.stpiss.simulator.build import build_firmware
from stptester.stpiss.simulator.device import SimulatedDevice
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.packet import Kind, Status


class Witness(SimulatedDevice):
    def __init__(self, bench):
        self.firmware, self.arrived, self.on_arrival = build_firmware(bench), [], lambda: None
        super().__init__(self.firmware, bench, "console")

    def receive(self, item, now_ns):
        self.arrived.append(item)
        self.on_arrival()
        super().receive(item, now_ns)


@pytest.fixture
def flight_unit(monkeypatch):
    def build(**device):
        table = {"link": {"url": "ssdtp://127.0.0.1:1"}, "device": device}
        bench = msgspec.convert(table, Bench, dec_hook=decode_custom)
        witness, stop = Witness(bench), Event()
        station = Station(bench, LoopbackLink(witness, LoopbackOptions(), frozenset({Capability.CONSOLE})))
        monkeypatch.setattr(spwlink, "capabilities_of", lambda _: station.link.capabilities)
        session = Session(bench, 3, open_station=lambda *_: station)
        session.stop = stop
        return witness, session, stop

    return build


def decoded(witness):
    codec = codec_for(Bench().layout)
    return [codec.decode(item.data, item.eep, 0x40) for item in witness.arrived if isinstance(item, Packet)]


def test_by_default_nothing_that_can_have_an_effect_is_sent(flight_unit):
    witness, session, _ = flight_unit()
    verdicts = {run_scenario(session, scenario).verdict for scenario in select([])}
    assert verdicts == {"pass", "skipped"}
    assert {each.status for each in decoded(witness)} == {Status.CORRECT, Status.FAULTY}
    assert {each.packet.kind for each in decoded(witness)} == {Kind.URGENT, Kind.GENERAL, Kind.ACK}
    assert not any(isinstance(item, ControlCode | LinkState) for item in witness.arrived)


def test_only_safe_commands_and_prefixed_messages_are_sent_and_the_device_still_passes(flight_unit):
    witness, session, _ = flight_unit(
        allow=["commands", "foreign"], safe_commands=["0001"], message_prefix="c0ffee"
    )
    results = [run_scenario(session, scenario) for scenario in select(["receive", "recover", "soak"])]
    assert [
        (each.id, sentence(each.reason)) for each in results if each.verdict not in ("pass", "skipped")
    ] == []
    assert any("not be one of `safe_commands`" in note for each in results for note in each.notes)
    packets = [each.packet for each in decoded(witness) if each.packet and each.packet.kind is not Kind.ACK]
    assert {each.payload for each in packets if each.kind is Kind.COMMAND} == {b"\x00\x01"}
    assert {each.payload[:3] for each in packets if each.kind is not Kind.COMMAND} == {b"\xc0\xff\xee"}


@pytest.mark.parametrize("interrupt", [False, True])
def test_hold_and_set_are_undone_however_the_scenario_ends(flight_unit, interrupt):
    witness, session, stop = flight_unit()
    firmware, was_held = witness.firmware, []

    def watch():
        if firmware.held and not was_held:
            was_held.append(dict(firmware.timers))
            if interrupt:
                stop.set()

    witness.on_arrival = watch
    result = run_scenario(session, select(["buffers/full-queued/general"])[0])
    assert result.verdict == ("inconclusive" if interrupt else "pass")
    assert was_held[0] != Bench().timing.timers()
    assert (firmware.held, firmware.timers) == (False, Bench().timing.timers())


def test_unsupported_skips_the_scenario_and_spoils_no_other(flight_unit):

    witness, session, _ = flight_unit()
    obey = witness._obey
    witness._obey = lambda line, now_ns: (
        Reply("unsupported") if isinstance(line, Control) else obey(line, now_ns)
    )
    results = [
        run_scenario(session, scenario) for scenario in select(["buffers/fifo/urgent", "send/resend/urgent"])
    ]
    assert [each.verdict for each in results] == ["skipped", "pass"]
    assert "'hold' with unsupported" in sentence(results[0].reason)


@pytest.mark.parametrize("address", [0xFD, 0x77])
def test_foreign_packets_go_only_to_the_foreign_address(flight_unit, address):
    witness, session, _ = flight_unit(allow=["foreign"], foreign_address=address)
    assert {run_scenario(session, scenario).verdict for scenario in select(["foreign"])} == {
        "pass",
        "skipped",
    }
    assert {each.packet.destination for each in decoded(witness) if each.packet} == {0x40, address}
    assert not any(b" command " in item.data for item in witness.arrived if isinstance(item, Text))


def test_a_device_that_was_never_alive_is_not_reset(flight_unit):
    witness, session, _ = flight_unit()
    witness.firmware.address = 0x41
    assert run_scenario(session, select(["receive/ack/general"])[0]).verdict == "error"
    assert [item.data for item in witness.arrived if isinstance(item, Text)] == [b"release\n"]
