"""From a URL to its driver, which is imported only when it is needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name

from spwlink.link import Capability, Link, OpenError, UrlError
from spwlink.settings import SerialSettings, StarSettings, TcpSettings
from spwlink.url import LinkUrl, hint
from spwlink.windows import sharpen_timer

ENTRY_POINT_GROUP = "spwlink.drivers"

Driver = Callable[[LinkUrl, object], Link]


@dataclass(frozen=True)
class _BuiltIn:
    driver: str
    capabilities: Callable[[LinkUrl], frozenset[Capability] | None]


_BUILT_IN = {
    "hdl": _BuiltIn("spwlink.hdl.driver:open_hdl", lambda _: None),
    "ssdtp": _BuiltIn(
        "spwlink.ssdtp.tcp:open_tcp", lambda url: TcpSettings.from_url(url).bridge.capabilities
    ),
    "ssdtp+serial": _BuiltIn(
        "spwlink.ssdtp.uart:open_serial", lambda url: SerialSettings.from_url(url).bridge.capabilities
    ),
    "star": _BuiltIn("spwlink.star.link:open_star", lambda url: StarSettings.from_url(url).capabilities),
}


def open_link(url: str, context: object = None) -> Link:
    """Open the link that a URL names; `context` is handed to its driver. Raises UrlError or OpenError."""
    parsed = LinkUrl.parse(url)
    name = _driver_name(parsed.scheme)
    try:
        driver: Driver = resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise OpenError(f"the driver for {parsed.scheme}:// cannot be loaded: {error}") from error
    sharpen_timer()
    return driver(parsed, context)


def capabilities_of(url: str) -> frozenset[Capability] | None:
    """What the link will be able to do, or None if only opening it can tell. Raises UrlError."""
    parsed = LinkUrl.parse(url)
    if parsed.scheme in _BUILT_IN:
        return _BUILT_IN[parsed.scheme].capabilities(parsed)
    _driver_name(parsed.scheme)
    return None


def _driver_name(scheme: str) -> str:
    if scheme in _BUILT_IN:
        return _BUILT_IN[scheme].driver
    plug_ins = _plug_ins()
    if scheme not in plug_ins:
        raise UrlError(f"unknown link scheme '{scheme}'; {hint(scheme, {*_BUILT_IN, *plug_ins})}")
    return plug_ins[scheme]


@cache
def _plug_ins() -> dict[str, str]:
    """Cached, because the search reads every installed package's metadata."""
    from importlib.metadata import entry_points

    return {each.name.lower(): f"{each.module}:{each.attr}" for each in entry_points(group=ENTRY_POINT_GROUP)}
