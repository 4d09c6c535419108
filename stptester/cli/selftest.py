from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from stptester.cli.options import ProtocolName

if TYPE_CHECKING:
    from stptester.protocol import Simulator
    from stptester.session.selftest import DefectOutcome, DeviceOutcome

_MOST_COMPLAINTS_SHOWN = 8


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Defects and devices. Default: all.", show_default=False),
    ] = None,
    protocol: ProtocolName = None,
    list_only: Annotated[bool, typer.Option("--list", help="Describe the defects and devices.")] = False,
    seeds: Annotated[
        int,
        typer.Option(
            min=1,
            max=100_000,
            help=("Also run each conforming device with the seeds from 2 up to this number."),
        ),
    ] = 1,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=61, help="Processes. Default: one for each core.")
    ] = None,
) -> None:
    """Measure the suite: it must fail each defective simulated device, and pass each conforming one."""
    from stptester.bench.simulation import simulator_of
    from stptester.errors import InputError, suggest
    from stptester.protocol import suite_named
    from stptester.session.selftest import try_defects, try_devices, unbroken_clauses
    from stptester.settings import DEFAULT_PROTOCOL
    from stptester.workers import workers

    chosen = suite_named(protocol or DEFAULT_PROTOCOL)
    simulator, wanted = simulator_of(chosen.name), [name.lower() for name in names or []]
    if list_only:
        _describe(simulator)
        return
    known = [*simulator.defects, *simulator.devices]
    for name in wanted:
        if name not in known:
            raise InputError(f"unknown defect or device '{name}'{suggest(name, known)}")
    defects = [name for name in simulator.defects if not wanted or name in wanted]
    devices = [name for name in simulator.devices if not wanted or name in wanted]
    with workers(jobs) as pool:
        outcomes = _print_defects(try_defects(pool, chosen, defects), simulator) if defects else []
        wronged = _print_devices(try_devices(pool, chosen, devices, seeds)) if devices else 0
    missed = sum(not (each.caught and each.exact) for each in outcomes)
    subtle = sum(simulator.defects[name].subtle for name in defects)
    rules = {rule for name in defects for rule in simulator.defects[name].breaks}
    print(f"\nCaught {len(defects) - missed} of {len(defects)} defects ({subtle} subtle), ", end="")
    print(f"which break {len(rules)} of the {len(chosen.rules)} rules.")
    if unbroken := [] if wanted else unbroken_clauses(chosen, outcomes):
        print(f"No defect breaks these requirements of the standard: {', '.join(unbroken)}.")
    print(f"Passed {len(devices) - wronged} of {len(devices)} conforming devices.")
    print("FAIL" if missed or wronged or unbroken else "PASS")
    raise typer.Exit(1 if missed or wronged or unbroken else 0)


def _describe(simulator: "Simulator") -> None:
    print("Defects, for sim://?defect=NAME:")
    for name, defect in simulator.defects.items():
        print(f"  {name:27} {', '.join(defect.breaks):19} {defect.description}")
    print("\nConforming devices, for sim://?device=NAME:")
    for name, description in simulator.devices.items():
        print(f"  {name:27} {description}")


def _print_defects(outcomes: Iterable["DefectOutcome"], simulator: "Simulator") -> list["DefectOutcome"]:
    """Prints each as it comes, and gives them all."""
    print(f"{'':8}{'Defect':28}{'':8}{'Breaks':20}Failed in the whole suite")
    printed = []
    for each in outcomes:
        name, caught, exact, failed, _ = each
        defect = simulator.defects[name]
        printed.append(each)
        outcome = "caught" if caught and exact else "INEXACT" if caught else "MISSED"
        marks = f"{outcome:8}{name:27} {'subtle' * defect.subtle:8}"
        print(f"{marks}{', '.join(defect.breaks):19} {', '.join(failed) or 'nothing'}", flush=True)
    return printed


def _print_devices(outcomes: Iterable["DeviceOutcome"]) -> int:
    """Gives how many did not pass."""
    print(f"\n{'':8}{'Conforming device':28}Runs of the whole suite")
    wronged = 0
    for name, runs, complaints in outcomes:
        wronged += bool(complaints)
        print(f"{'WRONGED' if complaints else 'passed':8}{name:28}{runs}", flush=True)
        for complaint in complaints[:_MOST_COMPLAINTS_SHOWN]:
            print(f"{'':8}{complaint}")
    return wronged
