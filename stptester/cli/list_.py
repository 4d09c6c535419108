from stptester.cli.options import BenchFile, LinkUrl, ProtocolName, Selectors


def command(
    selectors: Selectors = None, bench: BenchFile = None, link: LinkUrl = None, protocol: ProtocolName = None
) -> None:
    """List what would run, and what would be skipped and why. Sends nothing, and starts no program."""
    from stptester.bench.bench_file import BenchSource
    from stptester.bench.selection import select
    from stptester.session.session import Session
    from stptester.text import printable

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
