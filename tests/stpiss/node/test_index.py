"""The node's index changes nothing that a node does, whatever its habit or defect."""

from random import Random

import pytest

from stptester.stpiss.node.lifecycle import State
from stptester.stpiss.node.node import Node
from stptester.stpiss.node.primitives import Request
from stptester.stpiss.node.semantics import DATA_KINDS, ack_for
from stptester.stpiss.simulator.build import build_firmware
from stptester.stpiss.simulator.defects import DEFECTS
from stptester.stpiss.simulator.oddities import ODDITIES
from stptester.stpiss.wire.packet import Kind
from stptester.text import MILLISECOND
from tests.stpiss.legal_benches import bench_from

BENCH = bench_from({"device": {"buffer_packets": 4, "background_applications": [77]}})


class Searching(Node):
    """Looks at every buffered packet each time."""

    def next_deadline_ns(self):
        return min(map(self._deadline_ns, self.entries()), default=None)

    def first_ready(self):
        ready = [entry for entry in self.entries() if entry.state is not State.AWAITING_ACK]
        return min(ready, key=self.rank, default=None)

    def due(self, now_ns):
        due = [entry for entry in self.entries() if self._deadline_ns(entry) <= now_ns]
        return sorted(due, key=self._deadline_ns)

    def is_taken(self, packet_id):
        return any(entry.packet.packet_id == packet_id for entry in self.entries())

    def candidates_for(self, ack):
        return self.entries()


def behaviour(node, seed):
    """All that it shows under random inputs. Time moves in coarse steps, so that timers tie."""
    random, now, sent, shown = Random(seed), 0, [], []
    for tag in range(400):
        match random.choices(("request", "ack", "wait", "hold", "flush", "reset"), (20, 8, 10, 4, 1, 1))[0]:
            case "request":
                kind = random.choice(DATA_KINDS)
                payload = random.randbytes(node.codec.shape(kind).smallest)
                shown.append(
                    node.request(Request(tag, kind, random.random() < 0.8, node.peer, 1, payload), now)
                )
            case "ack" if sent:
                ack = ack_for(node.codec, random.choice(sent[-8:]), node.peer, node.address)
                node.receive(node.codec.encode(ack), False, now)
            case "wait":
                now += random.choice((20, 20, 40, 100)) * MILLISECOND
                node.run_timers(now)
            case "hold":
                node.held = not node.held
            case "flush":
                node.flush()
            case "reset":
                node.reset()
        for _ in range(random.randrange(3)):
            shown.append(data := node.transmit(now))
            packet = data and node.codec.decode(data).packet
            sent += [packet] if packet and packet.kind is not Kind.ACK else []
        shown += [node.next_deadline_ns(), *iter(node.next_event, None)]
    return shown


@pytest.mark.parametrize(
    ("device", "defect"), [*((name, None) for name in ODDITIES), *(("ordinary", name) for name in DEFECTS)]
)
def test_it_behaves_as_a_node_that_searches_its_buffers(device, defect):
    indexed, searching = (build_firmware(BENCH, device, defect) for _ in range(2))
    searching.__class__ = type("Plain", (type(indexed), Searching), {})
    assert behaviour(indexed, 1) == behaviour(searching, 1)
