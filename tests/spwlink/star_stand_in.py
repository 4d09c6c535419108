"""A Brick without the hardware: compiles star_stand_in.c, and gives the `star://` URL that loads it.

with star_stand_in(server.link_url) as brick:   # or star_stand_in(), for a cable between links 1 and 2
    with open_link(brick.url) as link: ...      # in this process or another
    assert brick.counts() == CLEAN
"""

import ctypes
import mmap
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address
from pathlib import Path
from urllib.parse import quote, urlsplit

MODELS = {"mk2": 9, "mk3": 19, "mk4": 36}
OTHER_MODELS = {"router-mk2s": 7, "pcie": 11, "gbe": 31, "pcie-mk2": 38}
CLEAN = {"leaks": 0, "double_frees": 0, "misuses": 0}
DISTRIBUTION_AT_POWER_ON = 0b11110

_SETTINGS = (
    "model bricks host port unplugged cut stuck parity_error incoming_mbit_s rate_mbit_s distribution"
    " hold_ms master misrouted counter channel_0_opens external_codes old_fpga"
)


class Board(ctypes.Structure):
    """Shared with the C code. Set `unplugged`, `cut`, `stuck` or `parity_error` to 1 for that fault."""

    _fields_ = tuple((name, ctypes.c_int) for name in (*CLEAN, *_SETTINGS.split()))


@dataclass
class StandIn:
    folder: Path
    board: Board

    @property
    def url(self):
        """Link 1, unless `&link=2` is added."""
        return f"star://?library={quote(str(self.folder))}"

    def counts(self):
        """Summed over every process. What an open link holds counts as leaked."""
        return {name: getattr(self.board, name) for name in CLEAN}


@contextmanager
def star_stand_in(server_url=None, model="mk3", compiler_options=()):
    """`server_url` is a TCP server's `link_url`. SSDTP has no link state, so its far end sees no restart."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "libstar-api.so").write_bytes(_compiled(*compiler_options))
        (folder / "libstar_conf_api_generic.so").symlink_to("libstar-api.so")
        board = Board(
            model=(MODELS | OTHER_MODELS)[model],
            bricks=1,
            incoming_mbit_s=200,
            distribution=DISTRIBUTION_AT_POWER_ON,
            hold_ms=20,
            counter=17,
        )
        if server_url:
            server = urlsplit(server_url)
            board.host, board.port = int(IPv4Address(server.hostname)), server.port
        (folder / "board").write_bytes(board)
        with (folder / "board").open("r+b") as file:
            shared = Board.from_buffer(mmap.mmap(file.fileno(), 0))
        yield StandIn(folder, shared)


@cache
def _compiled(*options):
    with tempfile.TemporaryDirectory() as name:
        library, source = Path(name, "library.so"), Path(__file__).with_suffix(".c")
        # Symbolic, so that two copies in one process never call each other.
        subprocess.run(
            ["gcc", "-shared", "-fPIC", "-Wl,-Bsymbolic", *options, "-o", library, source, "-ldl"], check=True
        )
        return library.read_bytes()
