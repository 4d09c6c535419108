"""A far end for the link tests, and ways to wait on a link."""

import threading
import time
from contextlib import contextmanager

from spwlink import LinkState

MS = 1_000_000
#: Only a failing test waits this long.
PATIENCE_S = 10


class Recorder:
    """Keeps what it is given; can echo it or give set answers, and send items at set times."""

    def __init__(self, echo=False, plan=()):
        self.echo = echo
        self.plan = list(plan)
        self.items, self.times, self.polls = [], [], []
        self.answers, self.outbox = [], []

    def receive(self, item, now_ns):
        self.times.append(now_ns)
        self.items.append(item)
        if self.answers:
            self.outbox += self.answers
        elif self.echo and not isinstance(item, LinkState):
            self.outbox.append(item)

    def poll(self, now_ns):
        self.polls.append(now_ns)
        while self.plan and self.plan[0][0] <= now_ns:
            self.outbox.append(self.plan.pop(0)[1])
        out, self.outbox = self.outbox, []
        return out

    def next_deadline_ns(self):
        return self.plan[0][0] if self.plan else None


def take(link, count=1):
    deadline_ns = link.now_ns() + PATIENCE_S * 1000 * MS
    return [link.receive(deadline_ns) for _ in range(count)]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


@contextmanager
def running(server):
    """Serves in a thread, then stops and closes the server."""
    with server:
        thread = threading.Thread(target=server.serve_forever, daemon=True)
        thread.start()
        try:
            yield server
        finally:
            server.stop()
            thread.join(PATIENCE_S)
            assert not thread.is_alive()
