"""What passes on the wire. A symbol below 256 is a data character."""

from enum import IntEnum, IntFlag


class Symbol(IntEnum):
    EOP = 256
    EEP = 257
    FCT = 258
    ESC = 259
    NULL = 260
    PARITY_ERROR = 261
    ESCAPE_ERROR = 262
    # Only the tester sends the rest.
    JUNK = 263
    FALSE_NULL = 264
    LONE_EDGE = 265
    BOTH_EDGES = 266
    #: A parity error and then silence, so that either of the two is enough to end a connection.
    BREAK = 267


class Controls(IntFlag):
    """What spw_link does on the codec's host side."""

    READ = 1
    LINK_START = 2
    AUTO_START = 4
    DISABLE = 8


#: A time-code is this plus its value.
TIME_CODE = 512
#: Added to a character whose parity will be wrong.
SPOILT = 2048
END_MARKERS = (Symbol.EOP, Symbol.EEP)
#: In the order in which they are sent.
CONTROL_BITS: dict[int, str] = {Symbol.FCT: "00", Symbol.EOP: "01", Symbol.EEP: "10", Symbol.ESC: "11"}
NULL_BITS = "01110100"
#: The level of the pins is the sum of these.
DATA, STROBE = 2, 1

CREDIT_PER_FCT = 8
MOST_CREDIT = 56

_WORDS: dict[int, str] = {
    Symbol.PARITY_ERROR: "a wrong parity bit",
    Symbol.ESCAPE_ERROR: "an escape error (ESC followed by ESC, EOP or EEP)",
    Symbol.JUNK: "random bits (no NULL)",
    Symbol.FALSE_NULL: "NULL with wrong parity",
    Symbol.LONE_EDGE: "one edge",
    Symbol.BOTH_EDGES: "an edge on both pins at once",
    Symbol.BREAK: "stops sending (a disconnect)",
}


def is_nchar(symbol: int) -> bool:
    return symbol <= Symbol.EEP


def is_time_code(symbol: int) -> bool:
    """Or any other broadcast code."""
    return TIME_CODE <= symbol <= TIME_CODE + 0xFF


def name_of(symbol: int) -> str:
    symbol &= ~SPOILT
    if 0 <= symbol < Symbol.EOP:
        return f"0x{symbol:02X}"
    if is_time_code(symbol):
        return f"time-code {symbol - TIME_CODE}"
    return _WORDS.get(symbol) or (Symbol(symbol).name if 0 <= symbol <= Symbol.NULL else "unknown levels")
