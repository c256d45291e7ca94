"""Runs a script as `python3 SCRIPT` would.

All that this module does on import is done once, and kept in the interpreter's snapshot.
"""

import builtins
import gc
import io
import os
import sys
import types
from contextlib import suppress
from typing import Any

import plugward_caches as caches
import plugward_doubts as doubts
import plugward_files as files
import plugward_limits as limits
import wit_world
from wit_world.imports import system


class Stream(io.BytesIO):
    """The bytes of a standard stream, which outlast its closing."""

    def close(self) -> None:
        pass

    def fileno(self) -> int:
        limits.unsupported("a file descriptor")

    def __getattr__(self, name: str) -> Any:
        limits.unsupported(f"a standard stream's {name}")


STDIN, STDOUT, STDERR = Stream(), Stream(), Stream()
BUFFERED = frozenset((io.BufferedRandom, io.BufferedWriter, io.TextIOWrapper))
MAIN = types.ModuleType("__main__")


def open_text(stream: Stream, errors: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, encoding="utf-8", errors=errors, newline="\n")


def set_up(invocation: system.Invocation) -> None:
    STDIN.write(invocation.input.encode())
    STDIN.seek(0)
    # What Python does with half a surrogate pair depends on the locale, so that counts as a doubt.
    streams = open_text(STDIN, "strict"), open_text(STDOUT, limits.DOUBTFUL), open_text(STDERR, "backslashreplace")
    for name, stream in zip(("stdin", "stdout", "stderr"), streams, strict=True):
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    sys.argv = invocation.arguments
    sys.path[:] = [os.path.dirname(invocation.path), *filter(None, [os.environ.get("PYTHONPATH")])]
    sys.modules["__main__"] = MAIN
    os.environ["PWD"] = invocation.cwd
    files.change_folder(invocation.cwd)
    limits.is_utc = invocation.is_utc
    caches.load(invocation.cache)


def run_script(invocation: system.Invocation) -> int:
    """Gives the exit code."""
    name = os.path.join(invocation.cwd, invocation.arguments[0])
    vars(MAIN).update(__file__=name, __builtins__=limits.SCRIPT_BUILTINS)
    code = caches.compile_file(invocation.path, name)
    try:
        exec(code, vars(MAIN))
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        # Another version of Python might not have raised it.
        system.doubt()
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 1
    return 0


def flush_all() -> None:
    """Flushes all that the script left open, as the end of a process does. The snapshot's objects are not listed."""
    left_open = [made for made in gc.get_objects() if type(made) in BUFFERED]
    for stream in (sys.stdout, sys.stderr, *left_open):
        # The script may have closed, detached or removed it.
        with suppress(AttributeError, ValueError):
            stream.flush()


class WitWorld(wit_world.WitWorld):
    def run(self, invocation: system.Invocation) -> None:
        set_up(invocation)
        code = run_script(invocation)
        flush_all()
        doubts.check_output(STDOUT.getvalue() + STDERR.getvalue())
        caches.save()
        system.exit(code, STDOUT.getvalue(), STDERR.getvalue())


def leave(code: object = None) -> None:
    raise SystemExit(code)


vars(builtins).update(exit=leave, quit=leave)
limits.load_library()
files.install()
caches.install()
doubts.install()
limits.install()
# A collection would write to every page of the snapshot, and each would have to be copied.
gc.collect()
gc.freeze()
