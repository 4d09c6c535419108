"""`doctor` with no bench: the adapters on this computer."""

from collections.abc import Iterator

from spwlink.discovery import BrickStatus, find_bricks, find_serial_ports
from stptester.errors import BenchError, InputError
from stptester.findings import Finding, fix, note, ok


def survey() -> Iterator[Finding]:
    search = find_bricks()
    for brick in search.bricks:
        yield ok("brick", f"{brick.type}, serial number {brick.serial}", f'url = "{brick.url}"')
    if not search.bricks:
        is_there = search.status not in (BrickStatus.NO_DEVICE, BrickStatus.NO_LIBUSB)
        yield (fix if is_there else note)("brick", *search.advice.split("\n"))
    ports = find_serial_ports()
    for port in ports:
        uses = f'as a link: url = "{port.url}"', f'as a console: console = "{port.device}"'
        yield ok("serial", f"{port.device} ({port.description})", *uses)
    if not ports:
        yield note("serial", "There is no serial port.")
    yield note("ethernet", "The network is not searched. Name a bridge with --link ssdtp://HOST:10030.")


def only_brick_url() -> str:
    search = find_bricks()
    if not search.bricks:
        raise BenchError(f"found no Brick to check; name another link with --link.\n{search.advice}")
    if len(search.bricks) > 1:
        urls = ", ".join(brick.url for brick in search.bricks)
        raise InputError(f"there are several Bricks; choose one with --link: {urls}")
    return search.bricks[0].url
