from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from stptester.stpiss.node.lifecycle import TRANSITIONS, Entry, Input, State, transition_for
from stptester.stpiss.node.node import Node
from stptester.stpiss.node.primitives import (
    BufferIndication,
    CodeIndication,
    Indication,
    Outcome,
    Request,
    StatusIndication,
    Step,
)
from stptester.stpiss.node.profile import BufferSizes, Profile
from stptester.stpiss.node.semantics import DATA_KINDS, AckMatcher, ack_for, id_bits
from stptester.stpiss.timing import Timing
from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.faults import FAULTS, FOREIGN_FAULTS, build_fault
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind, Packet, Status
from stptester.text import MILLISECOND as MS
from tests.stpiss.wire.layouts import ACK, MESSAGE, ODD, load

TESTER, DEVICE = 0x20, 0x40
COMMAND, URGENT, GENERAL = DATA_KINDS
LIFETIME = {COMMAND: 140 * MS, URGENT: 220 * MS, GENERAL: 300 * MS}
PAYLOAD = b"\xbe\xef"
CODEC = codec_for(Layout())
FAULTY = [name for name in FAULTS if name not in FOREIGN_FAULTS]
NEED_TABLES = ("header-crc", "reserved-")

each_kind = pytest.mark.parametrize("kind", DATA_KINDS)
each_guarantee = pytest.mark.parametrize("guaranteed", [True, False])


def device(codec=CODEC, buffer_packets=8):
    return Node(codec, DEVICE, TESTER, Timing(), Profile(BufferSizes.each(buffer_packets)))


def peer(codec=CODEC):
    return Node(codec, TESTER, DEVICE, Timing(), Profile())


def incoming(kind=GENERAL, guaranteed=True, payload=PAYLOAD, packet_id=7):
    return Packet(kind, DEVICE, TESTER, 1, packet_id, guaranteed, payload)


def ask(node, kind=GENERAL, guaranteed=True, tag=1, now=0):
    """The payload is the tag, so that `tags` can tell what was sent."""
    return node.request(Request(tag, kind, guaranteed, node.peer, 1, tag.to_bytes(2)), now)


def sent(node, now=0):
    return list(iter(lambda: node.transmit(now), None))


def tags(packets):
    return [int.from_bytes(CODEC.decode(data).packet.payload) for data in packets]


def ids(node):
    return [entry.packet.packet_id for entry in node.entries()]


def events(node, of=object):
    return [event for event in iter(node.next_event, None) if isinstance(event, of)]


def atoms(node):
    return [set(step.atoms) for step in events(node, Step)]


def ack_of(data, codec=CODEC, **wrong):
    return codec.encode(replace(ack_for(codec, codec.decode(data).packet, TESTER, DEVICE), **wrong))


def waiting(kind=GENERAL):
    node = device()
    ask(node, kind)
    (data,) = sent(node)
    events(node)
    return node, data


def run_out(node):
    """The times and bytes of all that the node sends until its timers have stopped."""
    sendings = []
    while (now := node.next_deadline_ns()) is not None:
        node.run_timers(now)
        sendings += [(now, data) for data in sent(node, now)]
    return sendings


def spoilt(packet, names):
    return [built for name in names if (built := build_fault(CODEC, packet, name))]


def layout_with(**widths):
    """The default layout with these fields resized or, at width 0, left out."""

    def fields(table):
        named = [field.split(":") for field in table.fields]
        kept = [(name, widths.get(name, int(width))) for name, width in named]
        spare = -sum(width for _, width in kept) % 8
        return [f"{name}:{width}" for name, width in [*kept, ("spare", spare)] if width]

    return codec_for(load({name: {"fields": fields(table)} for name, table in Layout().shapes.items()}))


class TestReceiving:
    def test_the_documented_message_gets_the_documented_ack(self):
        node = device()
        assert node.receive(MESSAGE, False, 0).status is Status.CORRECT
        assert sent(node) == [ACK]

    @each_kind
    def test_an_ack_goes_to_the_source_with_its_application_and_id(self, kind):
        node = device()
        node.receive(CODEC.encode(Packet(kind, DEVICE, 0x77, 9, 0x1234, True, PAYLOAD)), False, 0)
        (ack,) = map(CODEC.decode, sent(node))
        assert (ack.status, ack.packet) == (Status.CORRECT, Packet(Kind.ACK, 0x77, DEVICE, 9, 0x1234))

    @each_kind
    @each_guarantee
    def test_a_correct_packet_is_delivered_once_and_acknowledged_if_guaranteed(self, kind, guaranteed):
        node = device()
        node.receive(CODEC.encode(incoming(kind, guaranteed)), False, 0)
        assert len(sent(node)) == guaranteed
        assert events(node, Indication) == [Indication(kind, False, 1, PAYLOAD, guaranteed)]

    def test_an_ack_is_neither_acknowledged_nor_delivered(self):
        node = device()
        node.receive(CODEC.encode(incoming(Kind.ACK, payload=b"")), False, 0)
        assert (sent(node), events(node, Indication)) == ([], [])

    @pytest.mark.parametrize(
        ("kind", "guaranteed"), [(COMMAND, True), (URGENT, True), (GENERAL, True), (COMMAND, False)]
    )
    def test_a_faulty_command_or_guaranteed_message_is_discarded(self, kind, guaranteed):
        faults = spoilt(incoming(kind, guaranteed), FAULTY)
        assert len(faults) > 10
        for data, eep in faults:
            node = device()
            assert node.receive(data, eep, 0).status is Status.FAULTY
            (step,) = events(node)
            assert "disc" in step.atoms
            assert sent(node) == []

    @pytest.mark.parametrize("kind", [URGENT, GENERAL])
    @pytest.mark.parametrize("fault", [name for name in FAULTY if not name.startswith(NEED_TABLES)])
    def test_a_faulty_plain_message_is_delivered_marked(self, kind, fault):
        node = device()
        node.receive(*build_fault(CODEC, incoming(kind, False), fault), 0)
        assert [(each.kind, each.faulty) for each in events(node, Indication)] == [(kind, True)]
        assert sent(node) == []

    @each_kind
    @each_guarantee
    @pytest.mark.parametrize("fault", sorted(FOREIGN_FAULTS))
    def test_a_foreign_packet_is_ignored(self, kind, guaranteed, fault):
        node = device()
        data, eep = build_fault(CODEC, incoming(kind, guaranteed), fault)
        node.receive(data, eep, 0)
        assert (sent(node), events(node)) == ([], [Step(("rcv", "foreign", "disc"), data)])

    def test_foreign_takes_precedence_over_faulty(self):
        node = device()
        node.receive(CODEC.encode(replace(incoming(guaranteed=False), destination=0x41)), True, 0)
        assert events(node, Indication) == []

    @pytest.mark.parametrize("size", [1, 255, 256, 257, 2048])
    @pytest.mark.parametrize("packet_id", [0, 0x8000, 0xFFFF])
    def test_every_size_and_id_is_served(self, size, packet_id):
        node = device()
        node.receive(CODEC.encode(incoming(payload=b"x" * size, packet_id=packet_id)), False, 0)
        assert [CODEC.decode(ack).packet.packet_id for ack in sent(node)] == [packet_id]
        assert [each.payload for each in events(node, Indication)] == [b"x" * size]

    def test_a_repeated_packet_is_acknowledged_again(self):
        node = device()
        for _ in range(2):
            node.receive(MESSAGE, False, 0)
            assert sent(node) == [ACK]

    @given(st.lists(st.tuples(st.binary(max_size=20), st.booleans()), max_size=5))
    def test_it_recovers_from_anything(self, noise):
        node = device()
        for data, eep in noise + spoilt(incoming(), FAULTS):
            node.receive(data, eep, 0)
        events(node)
        node.receive(MESSAGE, False, 0)
        assert sent(node) == [ACK]
        assert events(node, Indication) == [Indication(GENERAL, False, 1, b"\1\2\3", True)]

    def test_a_burst_is_acknowledged_in_order(self):
        node = device()
        for packet_id in range(50):
            node.receive(CODEC.encode(incoming(packet_id=packet_id)), False, 0)
        assert [CODEC.decode(ack).packet.packet_id for ack in sent(node)] == list(range(50))


class TestSending:
    @each_kind
    @each_guarantee
    def test_it_sends_what_is_asked_for(self, kind, guaranteed):
        node = device()
        assert node.request(Request(5, kind, guaranteed, 0x33, 9, PAYLOAD), 0)
        (decoded,) = map(CODEC.decode, sent(node))
        assert decoded.status is Status.CORRECT
        assert replace(decoded.packet, packet_id=0) == Packet(kind, 0x33, DEVICE, 9, 0, guaranteed, PAYLOAD)

    @pytest.mark.parametrize(("kind", "size"), [(COMMAND, 1), (COMMAND, 3), (URGENT, 0), (GENERAL, 2049)])
    def test_a_forbidden_size_is_refused(self, kind, size):
        node = device()
        with pytest.raises(ValueError, match=f"a {kind} payload has"):
            node.request(Request(1, kind, True, TESTER, 1, bytes(size)), 0)
        assert (sent(node), events(node)) == ([], [])

    @each_kind
    def test_a_plain_packet_is_sent_once(self, kind):
        node = device()
        ask(node, kind, guaranteed=False)
        assert len(sent(node)) == 1
        assert node.next_deadline_ns() is None
        assert events(node, StatusIndication) == [StatusIndication(1, Outcome.SENT)]

    @each_kind
    def test_it_resends_the_same_bytes_until_the_lifetime_ends(self, kind):
        node, data = waiting(kind)
        assert run_out(node) == [(now, data) for now in range(40 * MS, LIFETIME[kind], 40 * MS)]
        assert events(node, StatusIndication) == [StatusIndication(1, Outcome.EXPIRED)]

    def test_the_resend_timer_starts_at_each_sending_and_never_fires_early(self):
        node = device()
        ask(node)
        sent(node, 7 * MS)
        node.run_timers(47 * MS - 1)
        assert sent(node, 47 * MS - 1) == []
        node.run_timers(47 * MS)
        assert len(sent(node, 50 * MS)) == 1
        assert node.next_deadline_ns() == 90 * MS

    @each_kind
    @each_guarantee
    def test_the_lifetime_counts_from_the_request_even_if_never_sent(self, kind, guaranteed):
        node = device()
        ask(node, kind, guaranteed, now=3 * MS)
        node.run_timers(3 * MS + LIFETIME[kind] - 1)
        assert events(node, StatusIndication) == []
        node.run_timers(3 * MS + LIFETIME[kind])
        assert events(node, StatusIndication) == [StatusIndication(1, Outcome.EXPIRED)]
        assert sent(node) == []

    def test_expiry_wins_over_a_resend_that_is_due_too(self):
        node, _ = waiting()
        node.run_timers(LIFETIME[GENERAL])
        assert sent(node, LIFETIME[GENERAL]) == []

    def test_a_queued_resend_expires_unsent(self):
        node, _ = waiting()
        node.run_timers(40 * MS)
        node.run_timers(LIFETIME[GENERAL])
        assert sent(node, LIFETIME[GENERAL]) == []

    @pytest.mark.parametrize("resend_queued", [False, True])
    def test_an_ack_stops_the_resending_and_frees_the_packet(self, resend_queued):
        node, data = waiting()
        node.run_timers(40 * MS * resend_queued)
        node.receive(ack_of(data), False, 40 * MS * resend_queued)
        assert (sent(node), node.next_deadline_ns()) == ([], None)
        assert events(node, StatusIndication) == [StatusIndication(1, Outcome.ACKED)]

    def test_an_ack_frees_only_its_own_packet_and_only_once(self):
        node = device()
        for tag in (1, 2, 3):
            ask(node, tag=tag)
        ack = ack_of(sent(node)[1])
        node.receive(ack, False, 0)
        node.receive(ack, False, 0)
        assert events(node, StatusIndication) == [StatusIndication(2, Outcome.ACKED)]
        assert [entry.tag for entry in node.entries()] == [1, 3]

    @pytest.mark.parametrize(
        "wrong",
        [
            {"source": 0x21},
            {"application": 2},
            {"packet_id": 2},
            {"packet_id": 0x8001},
            {"destination": 0x41},
        ],
        ids=str,
    )
    def test_an_ack_that_matches_nothing_is_ignored(self, wrong):
        node, data = waiting()
        node.receive(ack_of(data, **wrong), False, 0)
        assert events(node, StatusIndication) == []
        assert node.next_deadline_ns() == 40 * MS

    def test_a_faulty_ack_is_ignored(self):
        node, data = waiting()
        for ack, eep in spoilt(CODEC.decode(ack_of(data)).packet, FAULTS):
            node.receive(ack, eep, 0)
        assert events(node, StatusIndication) == []
        node.receive(ack_of(data), False, 0)
        assert events(node, StatusIndication) == [StatusIndication(1, Outcome.ACKED)]

    def test_an_ack_of_a_packet_not_yet_sent_is_ignored(self):
        node = device()
        ask(node)
        node.receive(ack_of(node.entries()[0].data), False, 0)
        assert tags(sent(node)) == [1]


class TestBuffers:
    def test_seven_priorities_each_first_in_first_out(self):
        node = device()
        resent = {COMMAND: (20, 21), URGENT: (40, 41), GENERAL: (50, 51)}
        new = {COMMAND: (10, 11), URGENT: (30, 31), GENERAL: (60, 61)}
        for turn in range(2):
            for kind in reversed(DATA_KINDS):
                ask(node, kind, tag=resent[kind][turn])
        sent(node)
        for turn in range(2):
            for kind in reversed(DATA_KINDS):
                ask(node, kind, guaranteed=turn == 0, tag=new[kind][turn])
        node.run_timers(40 * MS)
        node.receive(MESSAGE, False, 40 * MS)
        ack, *others = sent(node, 40 * MS)
        assert ack == ACK
        assert tags(others) == [10, 11, 20, 21, 30, 31, 40, 41, 50, 51, 60, 61]

    def test_resends_queue_in_the_order_in_which_they_fell_due(self):
        node = device()
        ask(node, tag=1)
        sent(node)
        node.set_timer("resend", 10 * MS)
        ask(node, tag=2)
        sent(node)
        node.run_timers(50 * MS)
        assert tags(sent(node, 50 * MS)) == [2, 1]

    def test_hold_stops_acks_too_and_a_due_resend_queues_once(self):
        node, data = waiting()
        node.held = True
        node.receive(MESSAGE, False, 0)
        for now in range(0, 200 * MS, 10 * MS):
            node.run_timers(now)
            assert sent(node, now) == []
        node.held = False
        assert sent(node, 200 * MS) == [ACK, data]

    @each_kind
    def test_a_full_buffer_refuses_its_own_kind_only_and_loses_nothing(self, kind):
        node = device(buffer_packets=3)
        assert [ask(node, kind, tag=tag) for tag in range(5)] == [True] * 3 + [False] * 2
        assert tags(sent(node)) == [0, 1, 2]
        assert all(ask(node, other) for other in DATA_KINDS if other is not kind)

    def test_a_packet_takes_room_until_it_is_acknowledged(self):
        node = device(buffer_packets=1)
        ask(node)
        (data,) = sent(node)
        assert not ask(node)
        node.receive(ack_of(data), False, 0)
        assert ask(node)

    def test_waiting_packets_have_different_ids_across_kinds(self):
        node = device()
        assert all(ask(node, kind) for kind in DATA_KINDS * 8)
        assert len(set(ids(node))) == 24

    def test_ids_wrap_and_skip_one_that_still_waits(self):
        node, _ = waiting()
        node.last_id = 0xFFFE
        for _ in range(3):
            ask(node)
        assert [CODEC.decode(data).packet.packet_id for data in sent(node)] == [0xFFFF, 0, 2]

    def test_with_every_id_taken_a_request_is_refused_until_one_is_freed(self):
        codec = layout_with(packet_id=2)
        node = device(codec)
        assert [ask(node) for _ in range(5)] == [True] * 4 + [False]
        node.receive(ack_of(sent(node)[2], codec), False, 0)
        assert ask(node)
        assert sorted(ids(node)) == [0, 1, 2, 3]

    def test_a_setting_affects_only_timers_started_later(self):
        node, _ = waiting()
        node.set_timer("resend", 100 * MS)
        node.set_timer("lifetime_general", 1000 * MS)
        assert [now // MS for now, _ in run_out(node)] == [40, 140, 240]

    @pytest.mark.parametrize("clear", [Node.flush, Node.reset])
    def test_flush_and_reset_drop_everything_without_a_status_and_release(self, clear):
        node, data = waiting()
        node.held = True
        for kind in DATA_KINDS:
            ask(node, kind)
        node.receive(MESSAGE, False, 0)
        clear(node)
        node.receive(ack_of(data), False, 0)
        assert (sent(node), node.next_deadline_ns(), events(node, StatusIndication)) == ([], None, [])
        ask(node, tag=9)
        assert tags(sent(node)) == [9]

    @pytest.mark.parametrize(("clear", "kept"), [(Node.flush, True), (Node.reset, False)])
    def test_flush_keeps_the_settings_and_reset_restores_them(self, clear, kept):
        node = device()
        changed = dict.fromkeys(Timing().timers(), 5 * MS)
        for name, duration in changed.items():
            node.set_timer(name, duration)
        clear(node)
        assert node.timers == (changed if kept else Timing().timers())


class TestPrimitives:
    def test_control_codes_pass_both_ways_in_order_even_while_held(self):
        node, codes = device(), [0x00, 0x3F, 0x80, 0x9F]
        node.held = True
        for code in codes:
            node.request_code(code)
            node.receive_code(code)
        assert list(iter(node.transmit_code, None)) == codes
        assert events(node) == [CodeIndication(code) for code in codes]

    def test_freeing_a_packet_tells_the_status_and_then_the_free_space(self):
        node = device()
        ask(node, URGENT, guaranteed=False, tag=4)
        ask(node, URGENT)
        node.transmit(0)
        assert events(node)[-2:] == [StatusIndication(4, Outcome.SENT), BufferIndication(URGENT, 7)]

    def test_steps_are_the_papers_states_4_5_and_8(self):
        node = device()
        node.receive(MESSAGE, False, 0)
        sent(node)
        node.receive(MESSAGE, True, 0)
        assert atoms(node) == [
            {"rcv", "gm", "qos_g", "rxb_wr", "msg_ind"},
            {"rxb_del", "gm", "qos_g", "snd_ack", "ack"},
            {"rcv", "rxb_wr", "msg_err", "disc", "gm", "qos_g"},
        ]

    def test_steps_are_the_papers_states_9_and_10(self):
        node, _ = waiting()
        node.run_timers(40 * MS)
        sent(node, 40 * MS)
        node.run_timers(LIFETIME[GENERAL])
        assert atoms(node) == [
            {"rt", "gm", "qos_g"},
            {"snd", "resent", "gm", "qos_g"},
            {"lt", "ms_lt", "mb", "gb_del", "gm", "qos_g"},
        ]

    @pytest.mark.parametrize(
        ("kind", "atom", "deleted"),
        [(COMMAND, "cc", "cb_del"), (URGENT, "um", "ub_del"), (GENERAL, "gm", "gb_del")],
    )
    def test_the_step_of_an_ack_has_the_kind_of_the_packet_answered(self, kind, atom, deleted):
        node = device()
        ask(node, kind)
        node.receive(ack_of(*sent(node)), False, 0)
        happened = [{"msg_req"}, {"snd"}, {"rcv", "ack", deleted, "mb"}]
        assert atoms(node) == [each | {atom, "qos_g"} for each in happened]

    @pytest.mark.parametrize(
        ("kind", "fault", "atom"),
        [
            (COMMAND, "crc-last", "cc_err"),
            (COMMAND, "eep", "cc_err"),
            (URGENT, "crc-last", "msg_crc_dpd"),
            (GENERAL, "length-long", "msg_crc_dpd"),
            (GENERAL, "too-long", "msg_err"),
        ],
    )
    def test_a_step_names_the_fault(self, kind, fault, atom):
        node = device()
        node.receive(*build_fault(CODEC, incoming(kind), fault), 0)
        assert atoms(node)[0] & {"cc_err", "msg_crc_dpd", "msg_err"} == {atom}

    def test_a_copy_lives_on_its_own(self):
        node, data = waiting()
        deepcopy(node).receive(ack_of(data), False, 0)
        assert len(run_out(node)) == 7


class TestOtherLayouts:
    @each_kind
    @pytest.mark.parametrize("lacking", ["source", "destination", "application", "packet_id", "length"])
    def test_two_nodes_agree_without_a_field(self, kind, lacking):
        self.check_exchange(layout_with(**{lacking: 0}), kind)

    @pytest.mark.parametrize("kind", [URGENT, GENERAL])
    def test_two_nodes_agree_on_an_odd_layout(self, kind):
        self.check_exchange(codec_for(ODD), kind)

    @staticmethod
    def check_exchange(codec, kind):
        sender, receiver = peer(codec), device(codec)
        ask(sender, kind, tag=0xBEEF)
        receiver.receive(*sent(sender), False, 0)
        sender.receive(*sent(receiver), False, 0)
        assert [(each.kind, each.payload) for each in events(receiver, Indication)] == [(kind, PAYLOAD)]
        assert events(sender, StatusIndication) == [StatusIndication(0xBEEF, Outcome.ACKED)]

    def test_without_an_ack_request_field_a_packet_is_delivered_and_not_acknowledged(self):
        codec = layout_with(ack_request=0)
        node = device(codec)
        node.receive(codec.encode(incoming()), False, 0)
        assert sent(node) == []
        assert atoms(node) == [{"rcv", "rxb_wr", "msg_ind", "gm"}]

    def test_without_ids_several_packets_wait_and_an_ack_frees_the_oldest(self):
        codec = layout_with(packet_id=0)
        node = device(codec)
        assert all(ask(node, tag=tag) for tag in (1, 2))
        node.receive(ack_of(sent(node)[0], codec), False, 0)
        assert events(node, StatusIndication) == [StatusIndication(1, Outcome.ACKED)]

    def test_ids_are_as_wide_as_the_narrowest_shape(self):
        codec = codec_for(ODD)
        assert (id_bits(CODEC), id_bits(codec), id_bits(codec, (GENERAL,))) == (16, 9, 24)

    def test_an_ack_is_compared_in_the_bits_that_both_shapes_have(self):
        matcher, ack = AckMatcher(codec_for(ODD)), Packet(Kind.ACK, TESTER, DEVICE, None, 0x207)
        assert matcher.answers(ack, incoming(COMMAND))
        assert matcher.key(ack) == matcher.key(incoming(COMMAND))
        assert not matcher.answers(ack, incoming(GENERAL))


class TestLifecycle:
    @each_guarantee
    def test_no_two_rows_compete_and_a_freed_packet_ignores_everything(self, guaranteed):
        for state in State:
            entry = Entry(1, incoming(guaranteed=guaranteed), b"", 0, 0, state)
            enabled = [row.input for row in TRANSITIONS if row.state is state and row.guard(entry)]
            assert len(enabled) == len(set(enabled))
            assert bool(enabled) == (state is not State.FREED)

    @pytest.mark.parametrize("state", [state for state in State if state is not State.FREED])
    def test_the_lifetime_frees_a_packet_in_any_state(self, state):
        entry = Entry(1, incoming(), b"", 0, 0, state)
        assert transition_for(entry, Input.LIFETIME_TIMER).target is State.FREED
