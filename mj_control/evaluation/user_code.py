"""Loading users' own modules by name or by path."""

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType


def import_user_module(name: str) -> ModuleType:
    """Imports "package.module" or "folder/file.py", as a script in the working folder, or in the file's, would."""
    if all(part.isidentifier() for part in name.split(".")) and not name.endswith(".py"):
        _search_first(os.getcwd())
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise  # the module is there, and one of its own imports is not
            raise ValueError(f"There is no module {name!r}. For a file, give its path, ending in .py.") from None

    path = Path(name).expanduser().resolve()
    if not path.is_file() or path.suffix != ".py":
        raise FileNotFoundError(f"There is no Python file {name!r} in {os.getcwd()}.")
    _search_first(str(path.parent))
    importlib.invalidate_caches()
    module = importlib.import_module(path.stem)
    if Path(module.__file__ or "").resolve() != path:
        raise ValueError(f"Another module named {path.stem!r} is loaded already. Rename {name!r}.")
    return module


def _search_first(folder: str) -> None:
    if folder not in sys.path:
        sys.path.insert(0, folder)
