"""The standard's times, in ns, and by how much the pins may seem to miss them."""

from typing import NamedTuple


class Limits(NamedTuple):
    what: str
    low_ns: int
    high_ns: int
    #: The pins lag the state machine, so a time fails only if it misses the limits by more than these.
    below_ns: int
    above_ns: int


#: Silence for this long is a disconnect to every receiver.
SILENCE_NS = 1000
#: A bit at 2 Mbit/s less 10%.
LONGEST_BIT_NS = 555
#: Between the fall of one pin and that of the other, by issue.
LONGEST_FALL_NS = {"2019": 500, "2008": 555}
#: A transmitter may finish its character before it stops.
FINISHING_BITS = 10

START_BIT = Limits("bit period before Run (9 to 11 Mbit/s)", 91, 111, 1, 1)
DISCONNECT = Limits("disconnect time", 727, 1000, 10, 10)
ERROR_RESET = Limits("ErrorReset (6.4 us timer)", 5820, 7220, 300, 700)
ERROR_WAIT = Limits("ErrorWait (12.8 us timer)", 11_640, 14_330, 700, 700)
STARTED = Limits("Started (12.8 us timer)", 11_640, 14_330, 500, 1400)
#: It may also have to finish its first NULL before it moves on to Connecting.
CONNECTING = Limits("Connecting (12.8 us timer)", 11_640, 14_330, 500, 2400)
RESTART = Limits("silence before a start", 17_460, 21_550, 0, 700)
