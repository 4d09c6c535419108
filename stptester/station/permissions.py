"""What may go out on a link: the bench file has to allow it, and the link has to be able to send it."""

from spwlink import Capability
from stptester.settings import Bench
from stptester.station.station import LinkTraits


class LinkLacks(str):
    """A reason that no setting can remove."""


class Permissions:
    """Each method gives the reason against it, or "" if there is none."""

    def __init__(self, bench: Bench, traits: LinkTraits) -> None:
        self._allowed = bench.device.allow if traits.hardware else bench.device.permissions
        self._meanings = bench.device.permissions
        self._capabilities = traits.capabilities

    def why_not(self, permission: str) -> str:
        if permission in self._allowed:
            return ""
        return (
            f"needs permission for the tester to {self._meanings[permission]};"
            f' if that cannot harm the unit, add "{permission}" to `allow` under [device]'
        )

    def why_unable(self, capability: Capability) -> str:
        return (
            ""
            if capability in self._capabilities
            else LinkLacks(f"needs a link adapter that supports {capability}; this one does not")
        )

    def why_no_restart(self) -> str:
        return self.why_unable(Capability.RESTART) or self.why_not("link-restart")
