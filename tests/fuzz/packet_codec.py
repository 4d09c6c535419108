"""Any bytes decode and can be explained, in three layouts; with a right CRC too, to reach past its check."""

from stptester.stpiss.wire.codec import codec_for
from stptester.stpiss.wire.diagnosis import diagnose, explain
from stptester.stpiss.wire.layout import Layout
from stptester.stpiss.wire.packet import Kind, Packet, Status
from tests.stpiss.wire.layouts import ACK, COMMAND, MESSAGE, ODD, REAL

_CODECS = codec_for(Layout()), codec_for(ODD), codec_for(REAL)
_NODES = {0x20: "tester", 0x40: "device"}

SEEDS: list[bytes] = [
    MESSAGE,
    ACK,
    COMMAND,
    b"\x01\x02" + MESSAGE,
    *(_CODECS[1].encode(Packet(kind, 0x40, 0x20, 1, 7, True, b"ab" * (kind != Kind.ACK))) for kind in Kind),
    _CODECS[2].encode(Packet(Kind.GENERAL, 0x40, 0x20, 1, 7, True, b"abcd"), {"has_time": 1}),
    _CODECS[2].encode(Packet(Kind.COMMAND, 0x40, 0x20, 1, 7, True, b"ab")),
]


def run_one(data: bytes) -> None:
    for codec in _CODECS:
        _check(codec, data)
        shape = codec.shape_of(data)
        if len(shape.body(data)) >= shape.header_size:
            _check(codec, shape.seal(shape.body(data)))


def _check(codec, data: bytes) -> None:
    decoded = codec.decode(data)
    correct = decoded.status is Status.CORRECT
    assert correct == (not decoded.faults) == (not diagnose(codec, data))
    assert codec.decode(data, eep=True).status is not Status.CORRECT
    assert all(line.isprintable() for line in explain(codec, data, False, _NODES))
    if correct:
        assert codec.decode(codec.encode(decoded.packet)) == decoded
