"""Builds the design, starts the simulator, and attaches where its test bench says."""

import os

from spwlink.hdl.edges import EdgeLink
from spwlink.hdl.link import HdlLink, StreamLink
from spwlink.hdl.messages import Messages, quoted
from spwlink.hdl.model import BusModel, build
from spwlink.hdl.pins import PinLink
from spwlink.hdl.settings import Commands, HdlSettings
from spwlink.link import Link, LinkLostError, OpenError
from spwlink.url import LinkUrl


def open_hdl(url: LinkUrl, context: object) -> Link:
    settings = HdlSettings.from_url(url)
    commands = Commands.of(url, getattr(context, "simulator", None))
    if os.name != "posix":
        raise OpenError("hdl:// needs Linux or macOS; on Windows, use WSL")
    messages = Messages()
    for command in commands.build:
        build(command, commands.folder, settings.build_timeout_s, messages)
    model = BusModel(commands.run, commands.folder, settings.timeout_s, messages)
    kind: type[HdlLink] = PinLink if model.attachment == "pins" else StreamLink
    link = (EdgeLink if getattr(context, "plays_edges", False) else kind)(model, settings, commands.name)
    try:
        link.start()
    except BaseException as error:
        link.close()
        if isinstance(error, LinkLostError):
            untold = (each.text for each in messages.all() if each.text not in str(error))
            raise OpenError(f"{error}{quoted(untold)}") from error
        raise
    return link
