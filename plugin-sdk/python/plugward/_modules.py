"""A component holds only the modules that were imported while it was built."""

import importlib
import sys
from importlib.machinery import BuiltinImporter, FrozenImporter
from typing import NoReturn

# The standard library imports these only when it needs them, which an author cannot be expected to know.
for _name in ("_strptime", "encodings.ascii", "encodings.latin_1", "encodings.utf_16", "encodings.utf_8_sig"):
    importlib.import_module(_name)


class _LeftOut:
    @staticmethod
    def find_spec(name: str, *_: object) -> NoReturn:
        raise ModuleNotFoundError(f"{name} is not in the component; import it at the top of a file", name=name)


def stop_searching() -> None:
    """Keeps a late import from looking in the build's folders, which would count as an attempt to read them."""
    sys.meta_path = [BuiltinImporter, FrozenImporter, _LeftOut]
