"""What pcap and pcapng files are both refused for."""

from stptester.errors import InputError
from stptester.trace.captures.capture import Capture

#: DLT_USER0 to DLT_USER15.
USER_LINK_TYPES = range(147, 163)
#: Checked before reading, since a damaged length could ask for 4 GiB.
MAX_BLOCK_BYTES = 16 << 20


def no_user_link_type(capture: Capture) -> InputError:
    return InputError(
        "no interface has a user link type (147 to 162); if its frames are bare SpaceWire packets,"
        " relabel them with `editcap -T user2 IN OUT`",
        capture.path,
    )


def cut_short(capture: Capture, offset: int) -> InputError:
    cause = f"cut short or damaged at byte {offset:,}; `editcap IN OUT` keeps the packets before it"
    return InputError(cause, capture.path)


def require_whole(capture: Capture, number: int, captured: int, size: int) -> None:
    """A shortened packet would look like the device's fault."""
    if captured < size:
        cause = f"only {captured} of its {size} bytes were captured"
        raise capture.error(f"{cause}; capture again with no snapshot length", number)
