"""The `star://` driver."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter_ns, sleep

from spwlink.items import ControlCode, Item, Outgoing, Packet
from spwlink.link import Link, LinkLostError, OpenError, UnsupportedError, byte_time_ns
from spwlink.settings import StarSettings
from spwlink.star.api import FeatureMissingError, StarApi, StarError, choose_brick
from spwlink.star.brick import Brick
from spwlink.star.channel import ChannelBusyError
from spwlink.url import LinkUrl

#: Past its deadline, `receive` stops looking behind this many items that are not for this link.
MAX_LATE_ITEMS = 256

_MILLISECOND_NS = 1_000_000
_NAP_NS = 100_000


def open_star(url: LinkUrl, context: object) -> Link:
    settings = StarSettings.from_url(url)
    try:
        api = StarApi(settings.library)
        return _StarLink(Brick.shared(api, choose_brick(api, settings.serial)), settings)
    except StarError as error:
        raise OpenError(str(error)) from error


class _StarLink(Link):
    capabilities = StarSettings.capabilities

    def __init__(self, brick: Brick, settings: StarSettings) -> None:
        self._brick = brick
        self._port, slower_mbit_s = brick.open_port(settings.link, settings.rate_mbit_s)
        self.byte_ns = byte_time_ns(slower_mbit_s)
        self._lost: str | None = None
        self._closed = False

    def send(self, item: Outgoing) -> None:
        self.check_sendable(item)
        with self._in_working_order():
            if isinstance(item, Packet):
                self._brick.send_packet(self._port, item)
            elif isinstance(item, ControlCode):
                self._brick.send_code(self._port, item)

    def receive(self, deadline_ns: int) -> Item | None:
        inbox, late_items = self._port.inbox, 0
        with self._in_working_order():
            while not inbox and late_items < MAX_LATE_ITEMS:
                left_ns = deadline_ns - perf_counter_ns()
                if self._brick.collect(self._port):
                    late_items += left_ns <= 0
                elif left_ns <= 0:
                    break
                else:
                    self._pause(left_ns)
        return inbox.popleft() if inbox else None

    def expect_time_codes(self) -> None:
        with self._in_working_order():
            self._brick.take_up_codes(self._port)

    def restart(self) -> None:
        with self._in_working_order():
            self._brick.restart(self._port)

    def close(self) -> None:
        if not self._closed:
            working = self._lost is None
            self._closed, self._lost = True, self._lost or "the link is closed"
            self._brick.close_port(self._port, finish_sending=working)

    def _pause(self, left_ns: int) -> None:
        # The library waits in whole milliseconds and on one channel; time-codes come by another.
        if left_ns >= _MILLISECOND_NS:
            self._brick.wait(self._port, 1)
        else:
            sleep(min(left_ns, _NAP_NS) / 1e9)

    @contextmanager
    def _in_working_order(self) -> Iterator[None]:
        if self._lost is not None:
            raise LinkLostError(self._lost)
        try:
            yield
        except (ChannelBusyError, FeatureMissingError) as error:
            raise UnsupportedError(str(error)) from error
        except StarError as error:
            self._lost = f"{self._brick.device}, link {self._port.number}: {error}"
            raise LinkLostError(self._lost) from error
