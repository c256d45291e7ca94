"""What can go wrong in a handler, and in a request to the host."""

import functools
import re
import traceback
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from componentize_py_types import Err
from wit_world.imports import types

P = ParamSpec("P")
T = TypeVar("T")


class PluginError(Exception):
    """A failure that the plugin expects. Its message is shown with no traceback."""


class HostError(PluginError):
    """Why the host did not do what it was asked."""


class Refused(HostError):
    """The grant does not allow it. The host has recorded the refusal."""


class Unavailable(HostError):
    """This host, or this kind of call, does not offer the service."""


class NotFound(HostError):
    """There is nothing of that name."""


class Invalid(HostError):
    """An argument is malformed, or past a limit."""


class Conflict(HostError):
    """The state key is not at the expected version."""


class Failed(HostError):
    """It was tried, and it failed."""


_KINDS: dict[type, type[HostError]] = {
    types.Error_Refused: Refused,
    types.Error_Unavailable: Unavailable,
    types.Error_NotFound: NotFound,
    types.Error_Invalid: Invalid,
    types.Error_Conflict: Conflict,
    types.Error_Failed: Failed,
}


def checked(call: Callable[P, T]) -> Callable[P, T]:
    """Makes a function that calls imports raise their errors as `HostError`."""

    @functools.wraps(call)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return call(*args, **kwargs)
        except Err as error:
            raise _KINDS[type(error.value)](error.value.value) from None

    return wrapper


def describe(error: BaseException) -> str:
    """The error, with the frames that are not the SDK's, innermost first."""
    if isinstance(error, PluginError):
        return str(error)
    lines = [f"{type(error).__name__}: {error}"]
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if not frame.f_globals.get("__name__", "").startswith(("plugward", "importlib")):
            # The build mounts each source folder under a number.
            file = re.sub(r"^/\d+/", "", frame.f_code.co_filename)
            lines.append(f"    at {frame.f_code.co_name} ({file}:{line})")
    if error.__cause__:
        lines.append(f"caused by {describe(error.__cause__)}")
    return "\n".join(lines)
