"""The STAR-System C functions that the driver uses, bound when first called, and the Bricks found."""

import ctypes
import os
import sys
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_int,
    c_uint,
    c_uint8,
    c_uint16,
    c_uint32,
    c_void_p,
    string_at,
)
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spwlink.star.calls import logged

LIBRARY_VARIABLE = "SPWLINK_STAR_LIBRARY"

if sys.platform == "win32":
    _Library = ctypes.WinDLL
    _DATA_FILE, _CONFIGURATION_FILE = "star-api.dll", "star_conf_api_generic.dll"
    _USUAL_FOLDERS: tuple[str, ...] = ()
else:
    _Library = ctypes.CDLL
    _DATA_FILE, _CONFIGURATION_FILE = "libstar-api.so", "libstar_conf_api_generic.so"
    _USUAL_FOLDERS = ("/usr/local/STAR-Dundee/STAR-System/lib/x86-64",)


class StarError(Exception):
    """The library is missing, or a call failed."""


class FeatureMissingError(StarError):
    """The adapter, or its present FPGA image, cannot do what a configuration call asks."""


_MISSING_FEATURES = {
    -257: "this kind of adapter cannot do that",
    -258: "the adapter's FPGA is too old for that; update it with STAR-System's tools",
}
_FAILURES = {
    -256: "the call failed",
    -259: "the library cannot read the adapter's description",
    -260: "the adapter cannot send time-codes on those ports",
    **dict.fromkeys((-264, -265, -266, -268, -269, -271, -272), "the adapter has no such link or port"),
    **dict.fromkeys((-280, -311, -313), "the adapter cannot make that rate"),
}


class StreamItem(Structure):
    """Only the start of the vendor's structure; the rest is private."""

    _fields_ = (("type", c_int), ("item", c_void_p))


class LinkStatus(Structure):
    _fields_ = (
        *((name, c_uint8) for name in ("tri_state", "disable", "start", "auto_start", "running")),
        ("state", c_int),
    )


LINK_ERRORS = ("disconnect", "parity", "escape", "credit", "sequence")


class LinkErrors(Structure):
    _fields_ = tuple((name, c_uint8) for name in ("count", "address", "timeout", *LINK_ERRORS))


_DEVICE, _PORT = (c_uint32,), (c_uint32, c_uint8)
# The result, then the arguments. A string that must be freed is c_void_p: c_char_p would lose its address.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "STAR_getDeviceList": (POINTER(c_uint32), POINTER(c_uint32)),
    "STAR_destroyDeviceList": (None, c_void_p),
    "STAR_getDeviceSerialNumber": (c_void_p, *_DEVICE),
    "STAR_destroyString": (None, c_void_p),
    "STAR_getDeviceType": (c_uint32, *_DEVICE),
    "STAR_openChannelToLocalDevice": (c_uint32, *_DEVICE, c_int, c_uint8, c_int),
    "STAR_closeChannel": (c_int, c_uint32),
    "STAR_createPacket": (c_void_p, c_void_p, c_char_p, c_uint, c_int),
    "STAR_createTimeCode": (c_void_p, c_uint8),
    "STAR_destroyStreamItem": (None, c_void_p),
    "STAR_getPacketData": (c_void_p, c_void_p, POINTER(c_uint)),
    "STAR_destroyPacketData": (None, c_void_p),
    "STAR_getPacketEOP": (c_int, c_void_p),
    "STAR_getTimeCodeValue": (c_uint8, c_void_p),
    "STAR_getLinkStateEventPort": (c_uint8, c_void_p),
    "STAR_isLinkStateEventLinkRunning": (c_int, c_void_p),
    "STAR_isLinkStateEventDisconnectError": (c_int, c_void_p),
    "STAR_isLinkStateEventParityError": (c_int, c_void_p),
    "STAR_isLinkStateEventEscapeError": (c_int, c_void_p),
    "STAR_isLinkStateEventReceiveCreditError": (c_int, c_void_p),
    "STAR_isLinkStateEventTransmitCreditError": (c_int, c_void_p),
    "STAR_createTxOperation": (c_void_p, POINTER(c_void_p), c_uint),
    "STAR_createRxOperation": (c_void_p, c_int, c_int),
    "STAR_submitTransferOperation": (c_int, c_uint32, c_void_p),
    "STAR_getTransferOperationStatus": (c_int, c_void_p),
    "STAR_waitOnTransferOperationCompletion": (c_int, c_void_p, c_int),
    "STAR_disposeTransferOperation": (c_int, c_void_p),
    "STAR_getTransferItem": (POINTER(StreamItem), c_void_p, c_uint),
    "CFG_setTransmitSignallingRate": (c_int, *_PORT, c_uint32),
    "CFG_getTransmitSignallingRate": (c_int, *_PORT, POINTER(c_uint32)),
    "CFG_getMeasuredLinkSpeed": (c_int, *_PORT, POINTER(c_uint16)),
    "CFG_startLink": (c_int, *_PORT),
    "CFG_stopLink": (c_int, *_PORT),
    "CFG_getPortStatusControl": (c_int, *_PORT, POINTER(c_uint32)),
    "CFG_getSpaceWireLinkStatus": (c_int, c_uint32, POINTER(LinkStatus)),
    "CFG_getSpaceWireLinkErrors": (c_int, c_uint32, POINTER(LinkErrors)),
    "CFG_clearPortErrors": (c_int, *_PORT),
    "CFG_getInterfaceModeEnabled": (c_int, *_DEVICE, POINTER(c_int)),
    "CFG_enableInterfaceMode": (c_int, *_DEVICE),
    "CFG_enableInterfaceModeOnPort": (c_int, *_PORT),
    "CFG_disableInterfaceModeOnPort": (c_int, *_PORT),
    "CFG_getPortRoutingAddress": (c_int, *_PORT, POINTER(c_uint8)),
    "CFG_setPortRoutingAddress": (c_int, *_PORT, c_uint8),
    "CFG_enableIdentifySource": (c_int, *_DEVICE),
    "CFG_enableIdentifySourceOnPort": (c_int, *_PORT),
    "CFG_disableIdentifySource": (c_int, *_DEVICE),
    "CFG_enableStateChangeEventsOnPort": (c_int, *_PORT),
    "CFG_disableStateChangeEventsOnPort": (c_int, *_PORT),
    "CFG_getTimeCodeDistributionPorts": (c_int, *_DEVICE, POINTER(c_uint32)),
    "CFG_setTimeCodeDistributionPorts": (c_int, *_DEVICE, c_uint32),
    "CFG_getTimeCodeValue": (c_int, *_DEVICE, POINTER(c_uint8)),
    "CFG_disableTimeCodeMaster": (c_int, *_DEVICE),
    "CFG_getExternalTimeCodeSelectionEnabled": (c_int, *_DEVICE, POINTER(c_int)),
    "CFG_enableExternalTimeCodeSelection": (c_int, *_DEVICE),
    "CFG_disableExternalTimeCodeSelection": (c_int, *_DEVICE),
}


class StarApi:
    def __init__(self, folder: str | None) -> None:
        """Load from the folder, else from the one in the environment, else from the vendor's usual places."""
        self.folder = folder or os.environ.get(LIBRARY_VARIABLE) or None
        self._data = _load(_DATA_FILE, self.folder)
        self._configuration = _load(_CONFIGURATION_FILE, self.folder)
        self._bound: dict[str, Any] = {}

    @property
    def handle(self) -> int:
        """The same for every load of the same library."""
        return self._data._handle

    def call(self, name: str, *arguments: object) -> Any:
        return (self._bound.get(name) or self._bind(name))(*arguments)

    def require(self, name: str, *arguments: object) -> Any:
        """A data call, which fails by giving 0 or NULL."""
        result = self.call(name, *arguments)
        if not result:
            raise StarError(f"{name} failed")
        return result

    def configure(self, name: str, *arguments: object) -> None:
        """A configuration call, which fails by giving a negative number."""
        status = self.call(name, *arguments)
        failure = f"{name} failed with status {status}" if status < 0 else ""
        if status in _MISSING_FEATURES:
            raise FeatureMissingError(f"{failure}: {_MISSING_FEATURES[status]}")
        if -256 < status < 0:
            raise StarError(f"{failure}: the adapter refused it with RMAP status {-status}")
        if failure:
            raise StarError(f"{failure}: {_FAILURES.get(status, 'the adapter takes no such value')}")

    def query(self, name: str, *arguments: object) -> Any:
        """A configuration call whose last argument points at its answer."""
        answer = _PROTOTYPES[name][-1]._type_()
        self.configure(name, *arguments, ctypes.byref(answer))
        return answer

    def _bind(self, name: str) -> Any:
        library = self._configuration if name.startswith("CFG_") else self._data
        try:
            function = library[name]
        except AttributeError as error:
            raise StarError(f"{library._name} has no {name}; STAR-System 4.01 or later is needed") from error
        function.restype, *function_arguments = _PROTOTYPES[name]
        function.argtypes = function_arguments
        self._bound[name] = logged(name, function)
        return self._bound[name]


def _load(file: str, folder: str | None) -> ctypes.CDLL:
    if folder is None:
        places = [file, *(str(Path(usual, file)) for usual in _USUAL_FOLDERS if Path(usual, file).exists())]
    else:
        places = [str(Path(os.path.expanduser(folder), file).absolute())]  # noqa: PTH111 (Path's can raise)
    for place in places:
        try:
            return _Library(place)
        except OSError as error:
            cause = error
    raise StarError(
        f"cannot load STAR-System's {file} ({cause}); install STAR-System, "
        f"or name its folder with ?library=FOLDER or {LIBRARY_VARIABLE}"
    )


@dataclass(frozen=True)
class Model:
    name: str
    links: int
    #: All links share channel 1, and a packet's leading byte names its link.
    has_one_channel: bool = False


_MODELS = {
    7: Model("Router Mk2S", 8, has_one_channel=True),
    9: Model("Brick Mk2", 2, has_one_channel=True),
    11: Model("PCIe", 3),
    19: Model("Brick Mk3", 2),
    31: Model("GbE Brick", 2),
    36: Model("Brick Mk4", 2),
    38: Model("PCIe Mk2", 3),
}
KNOWN_MODELS = ", ".join(sorted(model.name for model in _MODELS.values()))


@dataclass(frozen=True)
class Device:
    id: int
    model: Model
    serial: str

    def __str__(self) -> str:
        return f"{self.model.name} {self.serial}"


def list_bricks(api: StarApi) -> list[Device]:
    models = {device: _MODELS.get(api.call("STAR_getDeviceType", device)) for device in _device_ids(api)}
    return [Device(device, model, _serial(api, device)) for device, model in models.items() if model]


def choose_brick(api: StarApi, serial: str) -> Device:
    """The Brick with this serial number, or the only one if the serial is empty."""
    bricks = list_bricks(api)
    chosen = [brick for brick in bricks if serial.lower() in ("", brick.serial.lower())]
    if len(chosen) == 1:
        return chosen[0]
    if not bricks:
        raise StarError(f"STAR-System finds no Brick; the driver knows these: {KNOWN_MODELS}")
    problem = "name one Brick, as star://SERIAL" if chosen else f"no Brick has the serial number {serial}"
    raise StarError(f"{problem}; found {', '.join(map(str, bricks))}")


def _device_ids(api: StarApi) -> list[int]:
    count = c_uint32()
    devices = api.call("STAR_getDeviceList", byref(count))
    if not devices:
        return []
    ids: list[int] = devices[: count.value]
    api.call("STAR_destroyDeviceList", devices)
    return ids


def _serial(api: StarApi, device: int) -> str:
    address = api.call("STAR_getDeviceSerialNumber", device)
    if not address:
        return ""
    serial = string_at(address).decode("ascii", "replace")
    api.call("STAR_destroyString", address)
    return "".join(filter(str.isprintable, serial)).strip()
