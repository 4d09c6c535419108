"""Finds the adapters on this computer and, where a Brick cannot be used, the reason. Opens no link."""

import errno
import sys
from dataclasses import dataclass
from enum import StrEnum
from typing import Any
from urllib.parse import quote

import usb.core
import usb.util
from serial.tools import list_ports

from spwlink.star.api import KNOWN_MODELS, Device, StarApi, StarError, list_bricks

STAR_DUNDEE_VENDOR_ID = 0x1825
UDEV_RULE_FILE = "/etc/udev/rules.d/60-star-dundee.rules"
UDEV_RULE = 'SUBSYSTEM=="usb", ATTR{idVendor}=="1825", MODE="0660", GROUP="plugdev", TAG+="uaccess"'

# The Mk4's product id is not known, so devices are matched on the vendor alone.
_PRODUCTS = {0x1101: "Router Mk2S", 0x1102: "Brick Mk2", 0x1109: "Brick Mk3"}

if sys.platform == "win32":
    _NO_LIBUSB = "USB was not searched. Device Manager shows whether a Brick is plugged in."
    _ASK_FOR_DRIVER = "Does Device Manager show it with STAR-System's driver?"
else:
    _NO_LIBUSB = "USB cannot be searched: libusb is missing or cannot start (on Debian it is libusb-1.0-0)."
    _ASK_FOR_DRIVER = "Is its driver (star_spw_usb) loaded?"


class BrickStatus(StrEnum):
    READY = "ready"
    NO_LIBUSB = "no-libusb"
    NO_DEVICE = "no-device"
    NO_PERMISSION = "no-permission"
    NO_LIBRARY = "no-library"
    #: The device is on the bus and the library loads, but it lists no Brick.
    NO_DRIVER = "no-driver"


@dataclass(frozen=True)
class FoundBrick:
    serial: str
    type: str
    url: str


@dataclass(frozen=True)
class BrickSearch:
    status: BrickStatus
    #: What was seen and what to do about it, in one or more lines; empty when ready.
    advice: str = ""
    bricks: tuple[FoundBrick, ...] = ()


@dataclass(frozen=True)
class SerialPort:
    """`description` is the device's own text. `device` is a console's URL, and `url` a link's."""

    device: str
    description: str
    url: str


def find_bricks(library: str | None = None) -> BrickSearch:
    """Asks the vendor's library first, since a Brick that it lists needs no libusb."""
    try:
        devices = list_bricks(StarApi(library))
    except StarError as error:
        return _diagnose(str(error))
    if not devices:
        return _diagnose(None)
    return BrickSearch(BrickStatus.READY, bricks=tuple(_found(device, library) for device in devices))


def find_serial_ports() -> list[SerialPort]:
    return [
        SerialPort(port.device, port.description, f"ssdtp+serial://{quote(port.device)}")
        for port in sorted(list_ports.comports())
    ]


def _found(device: Device, library: str | None) -> FoundBrick:
    folder = f"&library={quote(library)}" if library else ""
    return FoundBrick(device.serial, device.model.name, f"star://{quote(device.serial)}?link=1{folder}")


def _diagnose(library_problem: str | None) -> BrickSearch:
    try:
        devices = list(usb.core.find(find_all=True, idVendor=STAR_DUNDEE_VENDOR_ID))
    except (usb.core.NoBackendError, usb.core.USBError):
        return BrickSearch(BrickStatus.NO_LIBUSB, _unseen(_NO_LIBUSB, library_problem))
    if not devices:
        return BrickSearch(
            BrickStatus.NO_DEVICE, _unseen("No STAR-Dundee device is on USB.", library_problem)
        )
    seen = f"USB has {', '.join(map(_product, devices))}"
    if any(map(_is_forbidden, devices)):
        advice = (
            f"{seen}, but this user may not open it. Put this line in {UDEV_RULE_FILE} and plug it in again:"
            f"\n{UDEV_RULE}"
        )
        return BrickSearch(
            BrickStatus.NO_PERMISSION, advice + (f"\nAlso, {library_problem}." if library_problem else "")
        )
    if library_problem:
        return BrickSearch(
            BrickStatus.NO_LIBRARY, f"{seen}, which needs the vendor's library: {library_problem}."
        )
    advice = f"{seen}, but STAR-System lists none of these: {KNOWN_MODELS}. {_ASK_FOR_DRIVER}"
    return BrickSearch(BrickStatus.NO_DRIVER, advice)


def _unseen(on_usb: str, library_problem: str | None) -> str:
    """The library comes first: only it can find an adapter on PCIe or Ethernet."""
    by_library = f"A Brick needs the vendor's library: {library_problem}." if library_problem else ""
    return f"{by_library or 'STAR-System lists no Brick.'}\n{on_usb}"


def _product(device: Any) -> str:
    return f"a STAR-Dundee {_PRODUCTS.get(device.idProduct, f'device 0x{device.idProduct:04x}')}"


def _is_forbidden(device: Any) -> bool:
    try:
        device.get_active_configuration()  # Opens the device, and neither claims nor changes it.
    except (usb.core.USBError, NotImplementedError) as error:
        # On Windows, libusb cannot open a device that has the vendor's driver; that is no fault.
        return sys.platform != "win32" and getattr(error, "errno", None) == errno.EACCES
    finally:
        usb.util.dispose_resources(device)
    return False
