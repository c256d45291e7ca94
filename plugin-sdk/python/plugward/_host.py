"""The log, and facts about the plugin and the call in hand."""

import dataclasses
import json
from typing import Any, Literal, TypeVar

from wit_world.imports import host
from wit_world.imports.host import Locations as Locations

from ._errors import checked
from ._types import Shape

T = TypeVar("T")


def log(level: Literal["debug", "info", "warn", "error"], message: str) -> None:
    """Adds a line to the call's log, which the user can see and the model cannot. So does `print`."""
    host.log(host.Level[level.upper()], message)


def option(key: str) -> Any:
    """The user's value, or else the default, of an option that the manifest's `userConfig` declares."""
    text = host.get_option(key)
    return None if text is None else json.loads(text)


def options(kind: type[T]) -> T:
    """All options, as a dataclass with a field for each."""
    values = {field.name: option(field.name) for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    read: T = Shape.of(kind).read({key: value for key, value in values.items() if value is not None}, "options")
    return read


@checked
def env(name: str) -> str | None:
    """A variable of the caller's environment. Raises `Refused` unless it is granted."""
    return host.get_env(name)


def locations() -> Locations:
    """The absolute paths of the package, its data folder, the workspace and the user's home."""
    return host.get_locations()
