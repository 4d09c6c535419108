"""What the built-in URLs mean. Kept apart from the drivers, so that a URL is checked without loading them."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from spwlink.link import Capability
from spwlink.url import LinkUrl

SSDTP_PORT = 10030
#: Every SpaceWire link starts at this rate, so every device takes it.
START_RATE_MBIT_S = 10

_BRIDGE_CLOCK_MHZ = 125


@dataclass(frozen=True)
class BridgeSettings:
    """The options of an SSDTP bridge, whatever carries its frames."""

    interrupts: bool
    rate_mbit_s: float
    divider: int | None

    @classmethod
    def from_url(cls, url: LinkUrl) -> Self:
        rate_mbit_s = url.number("rate", START_RATE_MBIT_S, 0.001, 10_000)
        divider = url.integer("divider", None, 0, 63)
        if divider is not None:
            rate_mbit_s = min(rate_mbit_s, _BRIDGE_CLOCK_MHZ / (divider + 1))
        return cls(url.flag("interrupts", False), rate_mbit_s, divider)

    @property
    def capabilities(self) -> frozenset[Capability]:
        always = frozenset({Capability.EEP, Capability.TIME_CODES})
        return always | {Capability.INTERRUPTS} if self.interrupts else always


@dataclass(frozen=True)
class TcpSettings:
    host: str
    port: int
    bridge: BridgeSettings

    @classmethod
    def from_url(cls, url: LinkUrl) -> Self:
        settings = cls(*_host_and_port(url), BridgeSettings.from_url(url))
        url.refuse_unknown()
        return settings


@dataclass(frozen=True)
class SerialSettings:
    device: str
    baud: int
    bridge: BridgeSettings

    @classmethod
    def from_url(cls, url: LinkUrl) -> Self:
        if not url.target:
            raise url.error("name the port, as in ssdtp+serial:///dev/ttyUSB0 or ssdtp+serial://COM3")
        if url.target.startswith("dev/"):
            raise url.error(f"a path needs a third slash: ssdtp+serial:///{url.target}")
        settings = cls(
            url.target, url.integer("baud", 230_400, 300, 100_000_000), BridgeSettings.from_url(url)
        )
        url.refuse_unknown()
        return settings


@dataclass(frozen=True)
class StarSettings:
    serial: str
    link: int
    rate_mbit_s: int
    library: str | None

    capabilities = frozenset(
        {Capability.EEP, Capability.TIME_CODES, Capability.RESTART, Capability.LINK_STATE}
    )

    @classmethod
    def from_url(cls, url: LinkUrl) -> Self:
        settings = cls(
            url.target.removesuffix("/"),
            url.integer("link", 1, 1, 8),
            url.integer("rate", START_RATE_MBIT_S, 2, 400),
            url.text("library", None),
        )
        url.refuse_unknown()
        return settings


def _host_and_port(url: LinkUrl) -> tuple[str, int]:
    target = url.target.removesuffix("/")
    try:
        parts = urlsplit(f"//{target}")
        if parts.hostname and parts.netloc == target and parts.port != 0 and not {"@", " "} & set(target):
            parts.hostname.encode("idna")
            return parts.hostname, parts.port or SSDTP_PORT
    except ValueError:
        pass
    raise url.error(f"{target!r} is not HOST or HOST:PORT (1 to 65535), as in ssdtp://192.168.1.100:10030")
