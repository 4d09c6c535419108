from enum import StrEnum
from typing import Annotated

import typer

from stptester.cli.options import BenchFile, LinkUrl, ProtocolName, Selectors
from stptester.errors import InputError


class Names(StrEnum):
    ATOMS = "atoms"
    CHECKS = "checks"
    FAULTS = "faults"


def command(
    selectors: Selectors = None,
    bench: BenchFile = None,
    link: LinkUrl = None,
    protocol: ProtocolName = None,
    names: Annotated[
        Names | None,
        typer.Option(case_sensitive=False, help="List these names, which scenario files use, instead."),
    ] = None,
) -> None:
    """List what would run, and what would be skipped and why. Sends nothing, and starts no program."""
    from stptester.bench.bench_file import BenchSource, load_bench
    from stptester.bench.selection import select
    from stptester.session.session import Session
    from stptester.text import printable

    if names:
        if selectors:
            raise InputError("--names lists no scenarios, so it takes no selector")
        _print_names(names, load_bench(bench, link, protocol).protocol)
        return
    with Session(BenchSource(bench, link, protocol), only_looking=True) as session:
        scenarios = select(selectors or [], session.suite.name)
        plans = [session.plan(scenario) for scenario in scenarios]
    width = max(len(scenario.id) for scenario in scenarios)
    for scenario, plan in zip(scenarios, plans, strict=True):
        words = scenario.header.title
        if plan.skip or plan.unplayable:
            words = f"skipped: {plan.skip}" if plan.skip else f"cannot run: {plan.unplayable}"
        print(printable(f"{scenario.id:{width}}  {scenario.header.rule:15}  {words}"))
        for omission in [] if plan.skip else plan.omitted:
            print(printable(f"{'':{width + 19}}{omission}"))
    skipped = sum(bool(plan.skip) for plan in plans)
    unplayable = sum(bool(plan.unplayable) for plan in plans)
    print(f"\n{len(plans) - skipped - unplayable} would run, {skipped} would be skipped.")
    if session.traits.assumed:
        print(
            "The link was not opened, so a run may also skip scenarios that need a feature which this"
            " adapter lacks."
        )
    if unplayable:
        print(f"{unplayable} cannot run, which would make the run inconclusive.")


def _print_names(names: Names, protocol: str) -> None:
    from stptester.bench.checks import common_checks
    from stptester.protocol import suite_named

    suite = suite_named(protocol)
    if names is Names.ATOMS:
        rows = {name: f"{atom.view:7}  {atom.meaning}" for name, atom in suite.vocabulary.atoms.items()}
        heading = "Atoms, each with the view that it needs and when it holds:"
    elif names is Names.CHECKS:
        rows = {
            name: f"rule {check.rule}: {check.says}\n      {check.formula}"
            for name, check in common_checks(protocol).items()
        }
        heading = "Common checks, for `like`:"
    else:
        rows = dict(suite.faults)
        heading = "Faults, for a step's `fault`:" if rows else "This protocol's steps take no `fault`."
    print(heading)
    width = max(map(len, rows), default=0)
    for name, text in rows.items():
        print(f"  {name:{width}}  {text}")
