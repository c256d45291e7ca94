"""Keeps compiled modules and regular expressions, which take longer to make than most hooks take to run.

Each is found by its whole source, so none can be stale. The file is in the plugin's own data folder.
"""

import dataclasses
import marshal
import os
import sys
import types
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from plugward_files import real_open
from plugward_limits import SCRIPT_BUILTINS, unsupported

# A script that builds patterns from its events must not grow the file without end.
MAX_ENTRIES = 512

entries: dict[Any, bytes] = {}
file_name = ""
loaded_count = 0


def read(path: str) -> bytes:
    with real_open(path, "rb", buffering=0) as file:
        return file.read()


def load(path: str) -> None:
    global file_name, loaded_count
    with suppress(OSError, EOFError, TypeError, ValueError):
        entries.update(marshal.loads(read(path)))
    file_name, loaded_count = path, len(entries)


def save() -> None:
    if len(entries) > loaded_count:
        staged = f"{file_name}.{os.urandom(8).hex()}"
        with suppress(OSError):
            with real_open(staged, "wb") as file:
                # A full cache starts again, so that what is in use gets back in.
                file.write(marshal.dumps(entries if len(entries) <= MAX_ENTRIES else {}))
            os.replace(staged, file_name)


def cached(key: Any, make: Callable[[], Any]) -> Any:
    if key in entries:
        return marshal.loads(entries[key])
    made = make()
    entries[key] = marshal.dumps(made)
    return made


def compile_source(source: bytes | str, name: str) -> types.CodeType:
    code: types.CodeType = cached((name, source), lambda: compile(source, name, "exec", dont_inherit=True))
    return code


def compile_file(path: str, name: str) -> types.CodeType:
    try:
        return compile_source(read(path), name)
    except (OSError, SyntaxError, ValueError) as error:
        unsupported(f"a file that does not compile ({error})")


class Modules:
    """Finds and loads a script's own modules, with a `stat` where Python's own finder lists a folder."""

    @classmethod
    def find_spec(cls, name: str, folders: list[str] | None = None, _target: object = None) -> ModuleSpec | None:
        portions, store = [], cls.store()
        for folder in sys.path if folders is None else folders:
            if folder == store:
                continue
            stem = os.path.join(folder or os.getcwd(), name.rpartition(".")[2])
            if os.path.isfile(f"{stem}/__init__.py"):
                return cls.spec(name, f"{stem}/__init__.py", [stem])
            if os.path.isfile(f"{stem}.py"):
                return cls.spec(name, f"{stem}.py", None)
            if os.path.isdir(stem):
                portions.append(stem)
        return cls.spec(name, None, portions) if portions else None

    @staticmethod
    def store() -> str | None:
        """Where a plugin that imports itself by name looks first. That is refused, so it is given `PYTHONPATH`."""
        return os.path.dirname(os.environ["CLAUDE_PLUGIN_ROOT"]) if "PYTHONPATH" in os.environ else None

    @classmethod
    def spec(cls, name: str, file: str | None, folders: list[str] | None) -> ModuleSpec:
        loader: Any = cls
        spec = ModuleSpec(name, loader, origin=file)
        spec.submodule_search_locations, spec.has_location = folders, file is not None
        return spec

    @staticmethod
    def create_module(_spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: Any) -> None:
        vars(module)["__builtins__"] = SCRIPT_BUILTINS
        if file := module.__spec__.origin:
            exec(compile_file(file, file), vars(module))


def install() -> None:
    compiler: Any = sys.modules["re._compiler"]
    compile_pattern, engine = compiler.compile, compiler._sre

    def plain(pattern: Any, flags: int, code: list[int], *groups: Any) -> tuple[Any, ...]:
        return pattern, int(flags), list(map(int, code)), *groups

    def compile_cached(pattern: Any, flags: int = 0) -> Any:
        key = (int(flags), pattern) if type(pattern) in (str, bytes) else unsupported("a pattern of another type")
        return engine.compile(*cached(key, lambda: compile_pattern(pattern, flags)))

    # The compiler now gives the arguments of its last step, which can be kept.
    compiler._sre = types.SimpleNamespace(**vars(engine) | {"compile": plain})
    compiler.compile = compile_cached
    vars(dataclasses)["exec"] = lambda source, *scopes: exec(compile_source(source, "<string>"), *scopes)
    finders: list[Any] = sys.meta_path
    finders[finders.index(PathFinder)] = Modules
