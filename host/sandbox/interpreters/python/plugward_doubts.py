"""Notices a script that rests on what differs between versions of Python, or between 32 and 64 bits."""

import json
import pathlib
import re
import sys
from typing import Any

from plugward_limits import SCRIPT_BUILTINS
from wit_world.imports import system

# The user's own Python might not raise these at all, and a script that catches one may let an action through.
UNCERTAIN = (MemoryError, OverflowError, RecursionError, re.error)

# It would raise these too, but perhaps in other words.
REWORDED = frozenset((AttributeError, IndexError, TypeError, ValueError, ZeroDivisionError, json.JSONDecodeError))

caught: list[BaseException] = []


def on_caught(_code: object, _offset: int, error: BaseException) -> None:
    if sys._getframe(1).f_builtins is not SCRIPT_BUILTINS:
        return
    if isinstance(error, UNCERTAIN):
        system.doubt()
    elif type(error) in REWORDED:
        caught.append(error)


def check_output(output: bytes) -> None:
    if any(message and message.encode(errors="replace") in output for message in set(map(str, caught))):
        system.doubt()


def watch_globs() -> None:
    real_glob = pathlib.Path.glob

    def glob(folder: pathlib.Path, pattern: Any, **options: Any) -> Any:
        # Before 3.13, this finds only folders.
        if str(pattern).endswith("**"):
            system.doubt()
        return real_glob(folder, pattern, **options)

    pathlib.Path.glob = glob  # type: ignore[assignment, method-assign]


def install() -> None:
    watch_globs()
    monitoring = vars(sys)["monitoring"]
    tool, event = monitoring.DEBUGGER_ID, monitoring.events.EXCEPTION_HANDLED
    monitoring.use_tool_id(tool, "plugward")
    monitoring.register_callback(tool, event, on_caught)
    monitoring.set_events(tool, event)
