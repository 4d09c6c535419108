"""SpaceWire links, opened by URL."""

from spwlink.items import (
    MAX_PACKET_BYTES,
    ControlCode,
    Disturbance,
    Insight,
    Item,
    LinkState,
    Outgoing,
    Packet,
    Text,
)
from spwlink.link import (
    Capability,
    DesignStoppedError,
    FarEnd,
    Link,
    LinkError,
    LinkLostError,
    OpenError,
    UnsupportedError,
    UrlError,
)
from spwlink.registry import capabilities_of, open_link
from spwlink.url import LinkUrl

__all__ = [
    "MAX_PACKET_BYTES",
    "Capability",
    "ControlCode",
    "DesignStoppedError",
    "Disturbance",
    "FarEnd",
    "Insight",
    "Item",
    "Link",
    "LinkError",
    "LinkLostError",
    "LinkState",
    "LinkUrl",
    "OpenError",
    "Outgoing",
    "Packet",
    "Text",
    "UnsupportedError",
    "UrlError",
    "capabilities_of",
    "open_link",
]
