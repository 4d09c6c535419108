"""`stptester verify`: model checking, by our own labelling or by SPIN."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stptester.errors import InputError
from stptester.text import printable

if TYPE_CHECKING:
    from stptester.logic.formula import Formula
    from stptester.logic.graphs.kripke import Kripke
    from stptester.spin.results import SearchVerdict

_EXIT_CODES: "dict[SearchVerdict, int]" = {"pass": 0, "fail": 1, "inconclusive": 4}


def command(
    model: Annotated[Path, typer.Argument(help="A Kripke structure (.json) or a Promela model (.pml).")],
    formulas: Annotated[
        list[str] | None,
        typer.Option("--formula", metavar="F", help="A CTL formula; may repeat. Default: the file's own."),
    ] = None,
    fair: Annotated[
        list[str] | None,
        typer.Option(metavar="F", help="Count only paths on which F holds infinitely often; may repeat."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Print the states that satisfy each subformula.")
    ] = False,
    promela: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the structure and formulas as Promela.")
    ] = None,
    defines: Annotated[
        list[str] | None,
        typer.Option("--define", "-D", metavar="NAME[=VALUE]", help="For .pml: set a macro; may repeat."),
    ] = None,
    non_progress: Annotated[
        bool, typer.Option("--non-progress", help="For .pml: also search for non-progress cycles.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Check CTL formulas on a Kripke structure, or a Promela model through SPIN.

    Exits 0 if everything holds and 1 if something does not.
    """
    kind = model.suffix.lower()
    if kind == ".pml":
        given = {"--formula": formulas, "--fair": fair, "--explain": explain, "--promela": promela}
        _refuse(given, "a Kripke structure (.json); a Promela model carries its own ltl claims")
        raise typer.Exit(_verify_promela(model, defines or [], non_progress, as_json))
    if kind != ".json":
        raise InputError("a model is a Kripke structure (.json) or a Promela model (.pml)", model)
    _refuse({"--define": defines, "--non-progress": non_progress}, "a Promela model (.pml)")
    raise typer.Exit(_verify_structure(model, formulas or [], fair or [], explain, promela, as_json))


def _refuse(options: Mapping[str, object], fitting_model: str) -> None:
    for option, value in options.items():
        if value:
            raise InputError(f"{option} is for {fitting_model}")


def _verify_promela(model: Path, defines: list[str], non_progress: bool, as_json: bool) -> int:
    from stptester.interrupts import interrupt_on_signal

    # So that SPIN's verifier is killed, and its folder removed, on the way out.
    with interrupt_on_signal():
        return _EXIT_CODES[_run_spin(model, defines, non_progress, as_json)]


def _run_spin(model: Path, defines: list[str], non_progress: bool, as_json: bool) -> "SearchVerdict":
    """A search can take minutes, so each result is printed as soon as it arrives."""
    from stptester.report.spin import print_json, print_result, print_summary
    from stptester.spin.check import check_promela
    from stptester.spin.results import Result, Unreached, worst_verdict

    results: list[Result] = []
    unreached = Unreached(None)
    with closing(check_promela(model, defines, non_progress)) as findings:
        for finding in findings:
            if isinstance(finding, Unreached):
                unreached = finding
                continue
            results.append(finding)
            if not as_json:
                print_result(finding)
    if as_json:
        print_json(results, unreached)
    else:
        print_summary(results, unreached)
    return worst_verdict(results)


def _verify_structure(
    model: Path, texts: list[str], fair: list[str], explain: bool, promela: Path | None, as_json: bool
) -> int:
    from stptester.logic.graphs.check import check_graph
    from stptester.logic.graphs.kripke import load_kripke
    from stptester.report.verification import print_results

    kripke = load_kripke(model)
    checked = texts or list(kripke.formulas)
    if not checked and not promela:
        raise InputError('nothing to check: give --formula, or list "formulas" in the file', model)
    formulas = _parsed(checked, kripke, None if texts else model)
    constraints = _parsed(fair, kripke, None)
    if promela:
        _export(kripke, formulas, promela, model, bool(fair))
    results = [(text, check_graph(f, kripke, constraints)) for text, f in zip(checked, formulas, strict=True)]
    print_results(kripke, results, explain, as_json)
    return 0 if all(outcome.holds for _, outcome in results) else 1


def _parsed(texts: list[str], kripke: "Kripke", file: Path | None) -> "list[Formula]":
    from stptester.logic.graphs.check import require_checkable
    from stptester.logic.parser import FormulaError, parse

    try:
        formulas = [parse(text) for text in texts]
        for formula in formulas:
            require_checkable(formula, kripke)
    except FormulaError as error:
        raise FormulaError(error.cause, file) from None
    return formulas


def _export(
    kripke: "Kripke", formulas: "list[Formula]", path: Path, model: Path, with_fairness: bool
) -> None:
    from stptester.report.verification import warn
    from stptester.spin.export.promela import export_promela

    if path.exists() and path.samefile(model):
        raise InputError("--promela would overwrite the model", path)
    export = export_promela(kripke, formulas)
    try:
        path.write_text(export.text, encoding="utf-8")
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(str(error.strerror), path) from error
    typer.echo(printable(f"wrote {path}"), err=True)
    for formula in export.left_out:
        warn(f"left out of {path}, because LTL cannot express it: {formula}")
    if with_fairness:
        warn(f"--fair is not exported: the claims in {path} are about every path")
