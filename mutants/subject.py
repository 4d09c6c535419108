"""What a protocol says of its reference device, and that device's own copy of the mutated modules."""

import ast
import builtins
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from inspect import getsource
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, NamedTuple

from mutants.operators import AWAKE, Change, apply, changes_in
from spwlink import FarEnd
from stptester.settings import Bench

SUBJECTS = {"stp-iss": "mutants.stpiss:SUBJECT", "rmap": "mutants.rmap:SUBJECT"}

Copies = Mapping[str, ModuleType]


class Mutant(NamedTuple):
    module: str
    change: str
    #: The upheaval until which it lies dormant, if any.
    after: str = ""

    def __str__(self) -> str:
        return f"{self.change}  [after {self.after}]" if self.after else self.change


@dataclass(frozen=True)
class Subject:
    #: Each comes after those of them that it imports.
    modules: Sequence[str]
    #: Whether a statement, given by its function and its text, is no part of the device's behaviour.
    is_exempt: Callable[[str, str], bool]
    upheavals: Sequence[str]
    #: The functions that run only while the device is built, so that a dormant mutant would never wake.
    constructors: Sequence[str]
    benches: Callable[[], Sequence[Bench]]
    #: From the copies and the bench. The device calls the third argument with each upheaval that it meets.
    build: Callable[[Copies, Any, Callable[[str], None]], FarEnd]
    #: Selectors for the scenarios that are likeliest to fail a mutant, by its upheaval.
    likeliest: Callable[[str], Sequence[str]]
    #: By a mutant's name, why no rule can tell it from the original.
    equivalent: Mapping[str, str]

    def mutants(self) -> list[Mutant]:
        return [Mutant(module, each.name) for module in self.modules for each in self._changes(_tree(module))]

    def device(self, mutant: Mutant | None, bench: Bench) -> FarEnd:
        """The tester's modules are left as they are."""
        met = {""}
        copies: dict[str, ModuleType] = {}

        def import_copy(name: str, *arguments: Any) -> ModuleType:
            return copies.get(name) or builtins.__import__(name, *arguments)

        for name in self.modules:
            tree, module = _tree(name), ModuleType(name)
            if mutant and mutant.module == name:
                tree = apply(tree, next(each for each in self._changes(tree) if each.name == mutant.change))
                vars(module)[AWAKE] = lambda: mutant.after in met
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_copy}
            exec(compile(tree, f"<copy of {name}>", "exec"), vars(module))
            copies[name] = module
        return self.build(copies, bench, met.add)

    def _changes(self, tree: ast.Module) -> Iterator[Change]:
        return changes_in(tree, self.is_exempt)


@cache
def subject_of(protocol: str) -> Subject:
    subject: Subject = resolve_name(SUBJECTS[protocol])
    return subject


def equivalent_in(name: str) -> dict[str, str]:
    table = tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    return {mutant: group["reason"] for group in table.get("group", []) for mutant in group["mutants"]}


def _tree(module: str) -> ast.Module:
    return ast.parse(getsource(import_module(module)))
