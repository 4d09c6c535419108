"""`python -m tests.step_stub` writes stptester/api/steps.pyi, from the types of the steps."""

import subprocess
import sys
from inspect import Parameter
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from msgspec.structs import fields

from stptester.api.methods import every_step, parameters_of
from stptester.settings import Hex

STUB = Path(__file__).parents[1] / "stptester" / "api" / "steps.pyi"
HEAD = """# Written by `python -m tests.step_stub`, from the types of the steps.

from collections.abc import Mapping, Sequence
from typing import Literal

from stptester.stpiss.tester.caller import Sent

class Steps:
"""
RESULTS = {"send": "Sent", "read": "bytes"}


def alternatives(kind):
    """The types that a Python call may give for a key of this type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Hex or (origin is Annotated and "hex" in arguments):
        return ["bytes", "str"]
    if origin is Annotated:
        return alternatives(arguments[0])
    if origin in (Union, UnionType):
        return list(dict.fromkeys(each for argument in arguments for each in alternatives(argument)))
    if origin is tuple:
        one = alternatives(arguments[0])
        return sorted([*one, f"Sequence[{' | '.join(one)}]"], key=lambda each: each == "None")
    if origin is dict:
        return [f"Mapping[str, {alternatives(arguments[1])[0]}]"]
    if origin is Literal:
        return [f"Literal{list(arguments)}"]
    return ["None" if kind is NoneType else kind.__name__]


def method(name, step):
    types = {field.name: " | ".join(alternatives(field.type)) for field in fields(step)}
    parameters = [
        f"{each.name}: {types[key]}" + ("" if each.default is Parameter.empty else f" = {each.default!r}")
        for key, each in parameters_of(step).items()
    ]
    head = f"def {name}({', '.join(['self', *parameters])}) -> {RESULTS.get(name)}"
    return f'    {head}:\n        """{step.__doc__}"""\n'


def stub():
    text = HEAD + "\n".join(method(*each) for each in every_step().items())
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", STUB]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
