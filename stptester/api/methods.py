"""A step of scenario files as a method, derived from the step's own type."""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from msgspec.structs import fields

from stptester.bench.toml_file import TomlFile
from stptester.errors import InputError
from stptester.protocol import PROTOCOLS, Step, suite_named

__tracebackhide__ = True

_Record = TypeVar("_Record")


def every_step() -> dict[str, type[Step]]:
    return {name: step for protocol in PROTOCOLS for name, step in suite_named(protocol).steps.items()}


def parameters_of(step: type[Step]) -> dict[str, Parameter]:
    """By their keys in a scenario file. A key that can have only one value is no parameter."""
    parameters = {}
    for place, field in enumerate(fields(step)):
        if get_origin(field.type) is not Literal or len(get_args(field.type)) > 1:
            default = field.default[0] if isinstance(field.default, tuple) else field.default
            parameters[field.name] = Parameter(
                field.name if place else step.argument,
                Parameter.POSITIONAL_OR_KEYWORD,
                default=Parameter.empty if field.required else default,
            )
    return parameters


def method_for(name: str, step: type[Step]) -> Callable[..., object]:
    """It hands the step's table to its object's `_call`."""
    parameters = parameters_of(step)
    signature = Signature([Parameter("self", Parameter.POSITIONAL_ONLY), *parameters.values()])
    fixed = {each.name: get_args(each.type)[0] for each in fields(step) if each.name not in parameters}

    def method(self: Any, /, *arguments: object, **keywords: object) -> object:
        given = signature.bind(self, *arguments, **keywords).arguments
        table = {key: _as_written(given.get(each.name)) for key, each in parameters.items()}
        return self._call(fixed | {key: value for key, value in table.items() if value is not None})

    method.__name__ = method.__qualname__ = name
    method.__doc__ = step.__doc__
    vars(method)["__signature__"] = signature
    return method


def read_arguments(read: Callable[[TomlFile], _Record]) -> _Record:
    """Arguments go through the reader of scenario files, so that both take and refuse the same."""
    try:
        return read(TomlFile(Path(), "", {}))
    except InputError as error:
        raise ValueError(error.cause) from None


def _as_written(value: object) -> object:
    if isinstance(value, bytes | bytearray | memoryview):
        return value.hex()
    if isinstance(value, tuple | list | range):
        return [_as_written(each) for each in value]
    return dict(value) if isinstance(value, Mapping) else value
