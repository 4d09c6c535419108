"""The Bricks that the library can see."""

from ctypes import byref, c_uint32, string_at
from dataclasses import dataclass

from spwlink.star.api import StarApi, StarError

MK2 = "Brick Mk2"
_MODELS = {9: MK2, 19: "Brick Mk3", 36: "Brick Mk4"}


@dataclass(frozen=True)
class Device:
    id: int
    model: str
    serial: str

    def __str__(self) -> str:
        return f"{self.model} {self.serial}"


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
        raise StarError("STAR-System finds no Brick Mk2, Mk3 or Mk4")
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
