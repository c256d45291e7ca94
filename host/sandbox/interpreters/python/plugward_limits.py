"""Stops a script at whatever this interpreter would not do as a real one does."""

import builtins
import codecs
import importlib
import json
import os
import re
import sys
import time
import types
import warnings
from typing import Any, NoReturn

from wit_world.imports import system

with open(os.path.join(os.path.dirname(__file__), "supported.json")) as listing:
    SUPPORTED = json.load(listing)

# What the supported modules import only when they need it. The snapshot is all the library there is.
IMPORTED_LATE = """
    _strptime annotationlib ast copyreg encodings.ascii encodings.latin_1 encodings.unicode_escape
    encodings.utf_16 encodings.utf_16_be encodings.utf_16_le encodings.utf_8_sig inspect ipaddress locale
"""

# Members that exist here, and differ from a real process's.
DIFFERENT = {
    os: "access chdir chmod cpu_count fdopen getpid open read uname write",
    sys: "executable maxsize prefix version version_info",
    time: "altzone ctime daylight mktime process_time timezone tzname",
}

# The directives of strftime in which WASI's C library and glibc agree.
PORTABLE_FORMAT = re.compile(r"(?:[^%]|%[%AaBbdeFHIjMmpSTwYy]|%-[dHIm])*")

# Whether these are shown depends on the version of Python, and the older ones keep quiet.
QUIET_WARNINGS = (DeprecationWarning, ImportWarning, PendingDeprecationWarning, ResourceWarning, SyntaxWarning)

DOUBTFUL = "doubtful"
MODULES = frozenset(SUPPORTED["modules"])
SCRIPT_BUILTINS: dict[str, Any] = {}
is_utc = True


def unsupported(what: str) -> NoReturn:
    system.unsupported(what)
    raise AssertionError("the host ends the run")


def load_library() -> None:
    for name in (*MODULES, *IMPORTED_LATE.split()):
        importlib.import_module(name)


def import_for_script(name: str, scope: Any = None, _locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    # C code imports through its caller's builtins too, and passes a list.
    is_statement = level == 0 and not isinstance(fromlist, list)
    if is_statement and name not in MODULES and name.partition(".")[0] in sys.stdlib_module_names:
        unsupported(f"the module {name}")
    return builtins.__import__(name, scope, None, fromlist, level)


class Missing:
    """The last finder. A real Python might have the module."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        unsupported(f"the module {name}")


def hide(module: types.ModuleType, names: list[str]) -> None:
    """Keeps `names` for the library alone, and stops a script that asks for them or for what is missing."""
    hidden = {name: vars(module).pop(name) for name in names if name in vars(module)}

    def look_up(name: str) -> Any:
        if not name.startswith("__") and sys._getframe(1).f_builtins is SCRIPT_BUILTINS:
            unsupported(f"{module.__name__}.{name}")
        if name not in hidden:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return hidden[name]

    vars(module)["__getattr__"] = look_up


def limit_time() -> None:
    real_strftime, real_localtime = time.strftime, time.localtime

    def strftime(form: str, *moment: Any) -> str:
        if not is_utc or not PORTABLE_FORMAT.fullmatch(form):
            unsupported(f"the time format {form}")
        return real_strftime(form, *moment)

    def localtime(*seconds: Any) -> time.struct_time:
        return real_localtime(*seconds) if is_utc else unsupported("local time")

    vars(time).update(strftime=strftime, localtime=localtime)


def doubt_encoding(error: UnicodeError) -> NoReturn:
    system.doubt()
    raise error


def install() -> None:
    limit_time()
    codecs.register_error(DOUBTFUL, doubt_encoding)
    warnings.resetwarnings()
    for category in QUIET_WARNINGS:
        warnings.simplefilter("ignore", category)
    vars(warnings)["showwarning"] = lambda *_: system.doubt()
    for module in list(sys.modules.values()):
        if hasattr(module, "__path__"):
            module.__path__ = []
    sys.meta_path.append(Missing)
    sys.platform = "linux"
    os.environ.clear()
    SCRIPT_BUILTINS.update(vars(builtins), __import__=import_for_script)
    for module, names in DIFFERENT.items():
        hide(module, names.split())
