"""SpaceWire links, opened by URL."""

from spwlink.items import ControlCode, Disturbance, Insight, Item, LinkState, Outgoing, Packet, Text
from spwlink.link import Capability, FarEnd, Link, LinkError, LinkLostError, OpenError, UnsupportedError, UrlError
