"""Loading users' own modules by name or by path, and handing their functions to other processes."""

import importlib
import inspect
import os
import pickle
import sys
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

import cloudpickle

import mj_control
from mj_control.utils import validation

_OURS = os.path.dirname(mj_control.__file__) + os.sep, "<frozen", os.path.dirname(importlib.__file__)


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
    if "." in path.stem:
        raise ValueError(f"Python cannot import a file with a dot in its name. Rename {name!r}.")
    _search_first(str(path.parent))
    importlib.invalidate_caches()
    module = importlib.import_module(path.stem)
    if Path(module.__file__ or "").resolve() != path:
        raise ValueError(f"Another module named {path.stem!r} is loaded already. Rename {name!r}.")
    return module


def _search_first(folder: str) -> None:
    if folder not in sys.path:
        sys.path.insert(0, folder)


def find_function(name: str) -> Callable[..., Any]:
    """Returns the function or class that "package.module:name" or "file.py:name" stands for."""
    module_name, _, path = name.rpartition(":")
    if not module_name or not path:
        raise ValueError(f"{name!r} does not name a function. Write file.py:function, or package.module:function.")
    found: Any = import_user_module(module_name)
    for part in path.split("."):
        if not hasattr(found, part):
            public = [key for key, value in vars(found).items() if callable(value) and not key.startswith("_")]
            raise ValueError(validation.unknown(f"function in {module_name}:", part, public))
        found = getattr(found, part)
    if not callable(found):
        raise ValueError(f"{name} is a {type(found).__name__}, not a function.")
    return found


def name_of(function: Callable[..., Any]) -> str | None:
    """Returns the name by which another process can find a function, if it has one."""
    name, home = getattr(function, "__qualname__", "<unnamed>"), home_of(function)
    if home is None or "<" in name or inspect.ismethod(function):
        return None
    return f"{home}:{name}"


def home_of(function: Callable[..., Any]) -> str | None:
    """Returns the module that defines a function, or the file if that is the running script. A notebook is neither."""
    module = inspect.getmodule(function)
    path = getattr(module, "__file__", None) or ""
    if module is None or not os.path.isfile(path):
        return None
    return path if module.__name__ == "__main__" else module.__name__


def pickled(value: Any, what: str) -> bytes:
    """Returns a pickle that also holds the code of whatever another process cannot import."""
    try:
        return cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise ValueError(
            f"{what} is sent to the workers as a pickle, with all that it refers to, and that failed: {error}. "
            "Make that object inside the function, or define the function at the top level of a .py file."
        ) from None


def format_traceback(error: BaseException) -> str:
    """Returns the traceback from the first frame that is not ours, or only the error if all are."""
    return "".join(traceback.format_exception(type(error), error, _first_frame_outside(error, _OURS))).rstrip()


def traceback_of_user(error: BaseException) -> str | None:
    """Returns the traceback from the first frame that is in no installed library, if there is one."""
    libraries = (*_OURS, "<", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
    frame = _first_frame_outside(error, libraries)
    return frame and "".join(traceback.format_exception(type(error), error, frame)).rstrip()


def _first_frame_outside(error: BaseException, folders: tuple[str, ...]) -> TracebackType | None:
    frame = error.__traceback__
    while frame and _is_within(frame.tb_frame.f_code.co_filename, folders):
        frame = frame.tb_next
    return frame


def _is_within(file: str, folders: tuple[str, ...]) -> bool:
    """A compiled library, such as PyAV, names its sources by relative paths, which are not here."""
    return file.startswith(folders) or not (os.path.isabs(file) or file.startswith("<") or os.path.exists(file))
