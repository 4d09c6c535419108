"""Recognises a hex dump with offsets, which Wireshark's text2pcap converts."""

import re
import shlex
from pathlib import Path

from stptester.errors import InputError
from stptester.trace.captures.pcapng.writer import LINK_TYPE

_FIRST_BYTES = re.compile(r"(?:[IO]\s.{0,40}?)?\b0{4,8}:?\s+[0-9a-f]{2}\s+[0-9a-f]{2}\b", re.IGNORECASE)
_MARK = re.compile(r"[IO](?:\s+(?=[0-9])|$)", re.IGNORECASE)
_TIME_FORMS = {
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}T": "ISO",
    r"[0-9]{4}-[0-9]{2}-[0-9]{2} ": "%Y-%m-%d %H:%M:%S.%f",
    r"[0-9]{1,2}:[0-9]{2}:": "%H:%M:%S.%f",
    r"[0-9]+\.[0-9]": "%s.%f",
}


def refuse_hex_dump(path: Path, first_lines: list[str]) -> None:
    lines = [line.strip() for line in first_lines]
    marked = [line[mark.end() :] for line in lines if (mark := _MARK.match(line))]
    if not marked or not any(map(_FIRST_BYTES.match, lines)):
        return
    form = next((form for pattern, form in _TIME_FORMS.items() if re.match(pattern, marked[0])), None)
    options = ["-D", *(("-t", form) if form else ()), "-l", str(LINK_TYPE)]
    command = shlex.join(["text2pcap", *options, str(path), f"{path}.pcapng"])
    caveat = "" if form else ". It has no times, so text2pcap invents some, and no deadline means anything"
    raise InputError(f"a hex dump with direction marks; convert it with `{command}`{caveat}", path)
