"""The server's one loop: take in all that waits, let the far end act, send, sleep."""

import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from selectors import EVENT_READ, BaseSelector, SelectSelector
from time import perf_counter_ns
from typing import Self

from spwlink.items import ControlCode, Packet, Text
from spwlink.link import FarEnd
from spwlink.server.ports import HEARTBEAT_NS, Port, PtyPort, StallPort, TcpPort
from spwlink.ssdtp.frames import CODE_FROM_BRIDGE, SERIAL_GAP_NS, Decoder, FramingError, encode
from spwlink.windows import sharpen_timer

#: The far end's timers run after this many rounds of reading, even if a client never pauses.
MAX_READ_ROUNDS = 64

_LONGEST_SLEEP_NS = 100_000_000
_LOOK_FOR_CLIENT_NS = 2_000_000

_MakePort = Callable[[BaseSelector], Port]


class Server:
    """Made by `on_tcp` or `on_pty`. The far end's clock starts at 0 when the server is made."""

    link_url: str
    #: A pyserial URL.
    console_url: str | None

    @classmethod
    def on_tcp(
        cls, far_end: FarEnd, host: str = "127.0.0.1", port: int = 10030, console_port: int | None = 10031
    ) -> Self:
        server = cls(
            far_end,
            lambda selector: TcpPort(selector, host, port),
            None if console_port is None else lambda selector: TcpPort(selector, host, console_port),
        )
        server.link_url = f"ssdtp://{server._link.name}"
        server.console_url = f"socket://{server._console.name}" if server._console else None
        return server

    @classmethod
    def on_pty(cls, far_end: FarEnd, console: bool) -> Self:
        server = cls(far_end, PtyPort, PtyPort if console else None)
        server.link_url = f"ssdtp+serial://{server._link.name}"
        server.console_url = server._console.name if server._console else None
        return server

    def __init__(self, far_end: FarEnd, link: _MakePort, console: _MakePort | None) -> None:
        with ExitStack() as opened:
            # epoll and poll would round each sleep up to a whole millisecond.
            self._selector = opened.enter_context(SelectSelector())
            self._bell, self._bell_push = map(opened.enter_context, socket.socketpair())
            self._link = opened.enter_context(closing(link(self._selector)))
            self._console = opened.enter_context(closing(console(self._selector))) if console else None
            self._stalls = StallPort.beside(self._link.address, self._selector)
            if self._stalls:
                opened.callback(self._stalls.close)
            self._opened = opened.pop_all()
        self._ports = [port for port in (self._link, self._console) if port]
        self._selector.register(self._bell, EVENT_READ, lambda: self._bell.recv(1))
        self._link.on_data, self._link.on_drop = self._hear_link, self._forget_frame
        if self._console:
            self._console.on_data = lambda data: far_end.receive(Text(data), self._now_ns())
        self._far_end = far_end
        self._decoder = Decoder()
        self._heard_ns = 0
        self._stopping = False
        self._start_ns = perf_counter_ns()

    def serve_forever(self) -> None:
        """Serve until `stop`."""
        sharpen_timer()
        while not self._stopping:
            self._read_ready(self._sleep_ns())
            now_ns = self._read_the_rest()
            self._give_up_broken_frame(now_ns)
            self._let_far_end_act(now_ns)
            if self._stalls:
                self._stalls.note_awake(self._now_ns())

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        if not self._stopping:
            self._stopping = True
            with suppress(OSError):
                self._bell_push.send(b"!")

    def close(self) -> None:
        """Release the ports, once `serve_forever` has returned."""
        self._stopping = True
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _now_ns(self) -> int:
        return perf_counter_ns() - self._start_ns

    def _unwatched_ports(self) -> list[Port]:
        return [port for port in self._ports if not (port.wakes_on_connect or port.connected)]

    def _sleep_ns(self) -> int:
        longest_ns = _LOOK_FOR_CLIENT_NS if self._unwatched_ports() else _LONGEST_SLEEP_NS
        if self._stalls and self._stalls.connected:
            longest_ns = HEARTBEAT_NS
        deadline_ns = self._far_end.next_deadline_ns()
        return longest_ns if deadline_ns is None else min(longest_ns, deadline_ns - self._now_ns())

    def _read_ready(self, timeout_ns: int) -> bool:
        ready = [key for key, events in self._selector.select(timeout_ns / 1e9) if events & EVENT_READ]
        for key in ready:
            key.data()
        return bool(ready)

    def _read_the_rest(self) -> int:
        """Gives a time up to which all input has been taken in, so no timer overtakes a waiting ack."""
        for port in self._unwatched_ports():
            port.look_for_client()
        for _ in range(MAX_READ_ROUNDS):
            now_ns = self._now_ns()
            if not self._read_ready(0):
                return now_ns
        return self._now_ns()

    def _hear_link(self, data: bytes) -> None:
        self._heard_ns = self._now_ns()
        self._decoder.feed(data)
        try:
            while item := self._decoder.pop():
                self._far_end.receive(item, self._heard_ns)
        except FramingError:
            self._link.drop_client()

    def _forget_frame(self) -> None:
        self._decoder = Decoder()

    def _give_up_broken_frame(self, now_ns: int) -> None:
        # One client can follow another on a terminal unseen, and must not inherit half a frame.
        broken = self._decoder.has_unread and now_ns - self._heard_ns > SERIAL_GAP_NS
        if broken and not self._link.wakes_on_connect:
            self._forget_frame()

    def _let_far_end_act(self, now_ns: int) -> None:
        for item in self._far_end.poll(now_ns):
            if isinstance(item, (Packet, ControlCode)):
                self._link.queue(encode(item, CODE_FROM_BRIDGE))
            elif isinstance(item, Text) and self._console:
                self._console.queue(item.data)
        for port in self._ports:
            port.flush()
