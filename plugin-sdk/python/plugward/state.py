"""A store of JSON values that belongs to the plugin, and lasts across calls, sessions and updates."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from wit_world.imports import state

from ._errors import Conflict, checked

T = TypeVar("T")

Condition = int | Literal["always", "absent"]
"""What must hold for a change to be made; a number is the key's version. Otherwise it raises `Conflict`."""

_PAGE = 256


@dataclass
class Entry:
    """A stored value."""

    key: str
    value: Any
    version: int
    """Grows with each write."""


@checked
def get(key: str) -> Entry | None:
    """The entry under `key`."""
    entry = state.get(key)
    return None if entry is None else _lifted(entry)


@checked
def put(key: str, value: Any, *, condition: Condition = "always", ttl_ms: int | None = None) -> int:
    """Returns the new version. With `ttl_ms`, the entry disappears after that long."""
    return state.put(key, json.dumps(value).encode(), _lowered(condition), ttl_ms)


def update(key: str, change: Callable[[Any], T]) -> T:
    """Replaces a value, or `None`, atomically. `change` runs again if another call wrote first."""
    while True:
        entry = get(key)
        value = change(entry.value if entry else None)
        try:
            put(key, value, condition=entry.version if entry else "absent")
        except Conflict:
            continue
        return value


@checked
def delete(key: str, *, condition: Condition = "always") -> bool:
    """Returns whether there was such an entry."""
    return state.delete(key, _lowered(condition))


def scan(prefix: str = "") -> Iterator[Entry]:
    """The entries whose keys start with `prefix`, in key order."""
    after = None
    while page := checked(state.scan)(prefix, after, _PAGE):
        after = page[-1].key
        yield from map(_lifted, page)


def _lifted(entry: state.Entry) -> Entry:
    return Entry(entry.key, json.loads(entry.value), entry.version)


def _lowered(condition: Condition) -> state.Condition:
    if isinstance(condition, int):
        return state.Condition_Version(condition)
    return state.Condition_Absent() if condition == "absent" else state.Condition_Always()
