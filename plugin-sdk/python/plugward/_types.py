"""From type hints to a JSON Schema, and from JSON to values of those types."""

import dataclasses
import enum
import inspect
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal, Union

from ._errors import PluginError

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


@dataclasses.dataclass(frozen=True)
class Shape:
    """One type, as a model is told of it and as it is read."""

    schema: dict[str, Any]
    read: Callable[[Any, str], Any]
    """Checks and converts a JSON value. The second argument names the value in an error."""

    @staticmethod
    def of(hint: Any) -> "Shape":
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is Annotated:
            inner = Shape.of(arguments[0])
            description = " ".join(note for note in arguments[1:] if isinstance(note, str))
            return Shape(inner.schema | {"description": description}, inner.read) if description else inner
        if origin is Any:
            return Shape({}, lambda value, _: value)
        if origin in _SCALARS:
            return _scalar(origin)
        if origin in (Union, types.UnionType):
            return _union([Shape.of(argument) for argument in arguments])
        if origin is Literal:
            return _choice({value: value for value in arguments})
        if origin is list:
            return _list(Shape.of(arguments[0] if arguments else Any))
        if origin is dict:
            return _dict(Shape.of(arguments[1] if arguments else Any))
        if isinstance(origin, enum.EnumMeta):
            return _choice({member.value: member for member in typing.cast(list[enum.Enum], origin)})
        if isinstance(origin, type) and dataclasses.is_dataclass(origin):
            fields = Shape.of_parameters(origin)
            return Shape(fields.schema, lambda value, where: origin(**fields.read(value, where)))
        raise TypeError(f"{hint} has no JSON form; use a scalar, list, dict, Literal, Enum, union or dataclass")

    @staticmethod
    def of_parameters(function: Callable[..., Any]) -> "Shape":
        """An object that is read as the keyword arguments of `function`."""
        hints = typing.get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        shapes = {name: Shape.of(hints.get(name, Any)) for name in parameters}
        required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]

        def read(value: Any, where: str) -> dict[str, Any]:
            _expect(isinstance(value, dict), where, "an object")
            for name in required:
                _expect(name in value, f"{where}: {name}", "given")
            return {name: shapes[name].read(value[name], f"{where}: {name}") for name in shapes if name in value}

        properties = {name: shape.schema for name, shape in shapes.items()}
        return Shape({"type": "object", "properties": properties, "required": required}, read)


def _expect(holds: bool, where: str, expected: str) -> None:
    if not holds:
        raise PluginError(f"{where} must be {expected}")


def _scalar(kind: type) -> Shape:
    def read(value: Any, where: str) -> Any:
        # JSON does not tell 2 from 2.0.
        if kind in (int, float) and type(value) in (int, float) and kind(value) == value:
            return kind(value)
        _expect(type(value) is kind, where, f"of type {_SCALARS[kind]}")
        return value

    return Shape({"type": _SCALARS[kind]}, read)


def _choice(choices: dict[Any, Any]) -> Shape:
    def read(value: Any, where: str) -> Any:
        _expect(value in list(choices), where, f"one of {list(choices)}")
        return choices[value]

    return Shape({"enum": list(choices)}, read)


def _union(shapes: list[Shape]) -> Shape:
    def read(value: Any, where: str) -> Any:
        errors = []
        for shape in shapes:
            try:
                return shape.read(value, where)
            except PluginError as error:
                errors.append(error)
        raise errors[0]

    return Shape({"anyOf": [shape.schema for shape in shapes]}, read)


def _list(item: Shape) -> Shape:
    def read(value: Any, where: str) -> list[Any]:
        _expect(isinstance(value, list), where, "a list")
        return [item.read(each, f"{where}[{index}]") for index, each in enumerate(value)]

    return Shape({"type": "array", "items": item.schema}, read)


def _dict(item: Shape) -> Shape:
    def read(value: Any, where: str) -> dict[str, Any]:
        _expect(isinstance(value, dict), where, "an object")
        return {key: item.read(each, f"{where}: {key}") for key, each in value.items()}

    return Shape({"type": "object", "additionalProperties": item.schema}, read)
