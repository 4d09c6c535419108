from pathlib import Path
from typing import Annotated

import typer


def command(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A run's folder, or its report.json.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later run's folder, or its report.json.")],
) -> None:
    """Show what was fixed, what broke, what is no longer judged, and which settings and timings changed.

    Exits 1 if any verdict got worse.
    """
    from stptester.errors import InputError
    from stptester.report.earlier import Comparison, read_report
    from stptester.text import printable, write_output

    before, after = read_report(old), read_report(new)
    if before.protocol != after.protocol:
        raise InputError(f"a run of {after.protocol}, but {old} is one of {before.protocol}", new)
    comparison = Comparison(before, after)
    write_output("".join(f"{printable(line)}\n" for line in comparison.lines()))
    raise typer.Exit(int(comparison.got_worse))
