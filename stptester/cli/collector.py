"""When Python looks for garbage: rarely, to save time, or often, so that no one look stalls a real link."""

import gc

_USUAL = gc.get_threshold()
_RARELY_EVERY_OBJECTS = 300_000


def collect_rarely() -> None:
    gc.set_threshold(_RARELY_EVERY_OBJECTS)


def collect_briefly() -> None:
    """Leaves out all that is loaded by now, since to search it takes tens of milliseconds."""
    gc.freeze()
    gc.set_threshold(*_USUAL)
