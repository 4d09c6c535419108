"""Conformance tester for STP-ISS-13 and RMAP on SpaceWire. `connect` drives a unit from a script."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stptester.api.unit import Result, Unit, connect
    from stptester.errors import BenchError, InputError, NoReply, Refused, Unsupported
    from stptester.stpiss.tester.caller import Message, Sent

__version__ = "0.2.0"
__all__ = [
    "BenchError",
    "InputError",
    "Message",
    "NoReply",
    "Refused",
    "Result",
    "Sent",
    "Unit",
    "Unsupported",
    "__version__",
    "connect",
]

#: Loaded on first use, since pytest imports this package in every project.
_HOMES = {
    **dict.fromkeys(("Result", "Unit", "connect"), "api.unit"),
    **dict.fromkeys(("BenchError", "InputError", "NoReply", "Refused", "Unsupported"), "errors"),
    **dict.fromkeys(("Message", "Sent"), "stpiss.tester.caller"),
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
