"""A `stptester simulate` whose host stands still is the bench's fault."""

import time

from stptester.stpiss.simulator.served import StallReporter
from tests.bench.rigs import Tapped, served


class Freezes(Tapped):
    frozen = False

    def receive(self, item, now_ns):
        if len(self.items) == 3 and not self.frozen:
            self.frozen = True
            time.sleep(2)
        super().receive(item, now_ns)


def test_a_freeze_of_two_seconds_fails_nothing(run):
    with served(StallReporter(Freezes())) as server:
        done = run(
            "receive/ack/urgent", "--link", server.link_url, bench=f'device.console = "{server.console_url}"'
        )
    (scenario,) = done.report["scenarios"]
    assert (scenario["verdict"], bool(scenario["earlier_tries"])) == ("pass", True)
