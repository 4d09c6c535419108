"""`doctor` on the layout by itself: what it leaves unjudged, and what no example confirms."""

from collections.abc import Iterator

from stptester.findings import Finding, note, ok
from stptester.stpiss.wire.filler import filler_list, filler_warnings
from stptester.stpiss.wire.layout import Layout


def check_layout(layout: Layout) -> Iterator[Finding]:
    if listed := filler_list(layout):
        yield ok("filler", listed)
    yield from (note("filler", warning) for warning in filler_warnings(layout))
    if layout.unconfirmed:
        text = f"No example confirms the shape of: {', '.join(layout.unconfirmed)}."
        yield note("examples", text, "Put a real packet of each in examples under [layout].")
