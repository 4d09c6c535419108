import errno
import sys
from unittest.mock import Mock

import pytest
import usb.core
from serial.tools.list_ports_common import ListPortInfo

from spwlink import open_link
from spwlink.discovery import UDEV_RULE, BrickStatus, SerialPort, find_bricks, find_serial_ports
from tests.spwlink.star_stand_in import CLEAN, star_stand_in


@pytest.fixture(autouse=True)
def find(monkeypatch):
    monkeypatch.setattr("usb.core.find", Mock(side_effect=usb.core.NoBackendError()))
    return usb.core.find


def plug_in(find, *products, error=None):
    find.side_effect = None
    find.return_value = [
        Mock(idProduct=each, get_active_configuration=Mock(side_effect=error)) for each in products
    ]


def test_no_libusb(tmp_path):
    search = find_bricks(str(tmp_path))
    assert search.status is BrickStatus.NO_LIBUSB
    on_windows = sys.platform == "win32"
    assert ("star-api.dll" if on_windows else "libstar-api.so") in search.advice
    assert ("Debian" in search.advice) != on_windows


def test_no_device(find, tmp_path):
    plug_in(find)
    assert find_bricks(str(tmp_path)).status is BrickStatus.NO_DEVICE
    find.assert_called_once_with(find_all=True, idVendor=0x1825)


@pytest.mark.unix("udev")
def test_no_permission_offers_the_rule_and_tells_of_the_library_too(find, tmp_path):
    plug_in(find, 0x1109, error=usb.core.USBError("Access denied", errno=errno.EACCES))
    search = find_bricks(str(tmp_path))
    assert search.status is BrickStatus.NO_PERMISSION
    assert UDEV_RULE in search.advice.splitlines()
    assert "install STAR-System" in search.advice


@pytest.mark.parametrize("error", [None, usb.core.USBError("Busy", errno=errno.EBUSY), NotImplementedError()])
def test_a_brick_with_no_library(find, tmp_path, error):
    plug_in(find, 0x1102, 0x4444, error=error)
    search = find_bricks(str(tmp_path))
    assert (search.status, search.bricks) == (BrickStatus.NO_LIBRARY, ())
    assert "Brick Mk2, a STAR-Dundee device 0x4444" in search.advice


@pytest.mark.needs("gcc")
def test_a_brick_that_the_library_does_not_list(find):
    plug_in(find, 0x1109)
    with star_stand_in() as brick:
        brick.board.bricks = 0
        assert find_bricks(str(brick.folder)).status is BrickStatus.NO_DRIVER


@pytest.mark.needs("gcc")
def test_ready_bricks_need_no_libusb_and_their_urls_open():
    with star_stand_in(model="mk4") as brick:
        brick.board.bricks = 2
        search = find_bricks(str(brick.folder))
        assert search.status is BrickStatus.READY
        assert [(each.serial, each.type) for each in search.bricks] == [
            ("Sn0001", "Brick Mk4"),
            ("Sn0002", "Brick Mk4"),
        ]
        open_link(search.bricks[0].url).close()
        assert brick.counts() == CLEAN


def test_serial_ports_in_natural_order(monkeypatch):
    monkeypatch.setattr(
        "serial.tools.list_ports.comports", lambda: [ListPortInfo("COM10"), ListPortInfo("COM3")]
    )
    assert find_serial_ports() == [
        SerialPort(name, "n/a", f"ssdtp+serial://{name}") for name in ("COM3", "COM10")
    ]
