"""The adapters that the library can see. Here each is called a Brick."""

from ctypes import byref, c_uint32, string_at
from dataclasses import dataclass

from spwlink.star.api import StarApi, StarError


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
