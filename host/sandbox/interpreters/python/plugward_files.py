"""Makes WASI's files look like Linux's: the same errors, and a stop at devices and file modes."""

import builtins
import errno
import io
import os
from collections.abc import Callable
from typing import Any

from plugward_limits import unsupported
from wit_world.imports import system

# WASI numbers its errors differently, and scripts print them.
LINUX_ERRORS = {
    "EPERM": (1, "Operation not permitted"),
    "ENOENT": (2, "No such file or directory"),
    "EACCES": (13, "Permission denied"),
    "EEXIST": (17, "File exists"),
    "EXDEV": (18, "Invalid cross-device link"),
    "ENOTDIR": (20, "Not a directory"),
    "EISDIR": (21, "Is a directory"),
    "EINVAL": (22, "Invalid argument"),
    "ENAMETOOLONG": (36, "File name too long"),
    "ENOTEMPTY": (39, "Directory not empty"),
    "ELOOP": (40, "Too many levels of symbolic links"),
}
BY_WASI_NUMBER = {getattr(errno, name): error for name, error in LINUX_ERRORS.items()}
WASI_NOT_FOUND = errno.ENOENT

PATH_FUNCTIONS = """
    link listdir lstat mkdir open readlink remove rename replace rmdir scandir stat symlink truncate unlink utime
"""

real_open, change_folder = io.open, os.chdir


def like_linux(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        path = arguments[0] if arguments else None
        path = os.fspath(path) if isinstance(path, os.PathLike) else path
        if isinstance(path, int):
            unsupported("a file descriptor")
        # A guard may only be looking at a path in its event. Opening a device is unsupported.
        if isinstance(path, str) and path.startswith(("/dev/", "/proc/", "/sys/")):
            system.doubt()
        try:
            if path == "":
                # WASI's C library would take it for the current folder.
                raise FileNotFoundError(WASI_NOT_FOUND, "", path)
            return function(*arguments, **options)
        except OSError as error:
            linux = BY_WASI_NUMBER.get(error.errno) or unsupported(f"a file that gave {error}")
            error.errno, error.strerror = error.args = linux
            raise

    return call


def open_file(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
    if "a" in mode and "+" in mode:
        # WASI's C library cannot seek in such a file.
        unsupported("a file that is both read and appended to")
    return real_open(file, mode, *arguments, **options)


def without_mode(make_folder: Callable[..., None]) -> Callable[..., None]:
    def call(path: Any, mode: int = 0o777, **options: Any) -> None:
        return make_folder(path, **options) if mode == 0o777 else unsupported("a file mode")

    return call


def install() -> None:
    vars(os)["mkdir"] = without_mode(os.mkdir)
    for name in PATH_FUNCTIONS.split():
        vars(os)[name] = like_linux(vars(os)[name])
    vars(builtins)["open"] = vars(io)["open"] = like_linux(open_file)
    vars(errno).update({name: number for name, (number, _) in LINUX_ERRORS.items()})
