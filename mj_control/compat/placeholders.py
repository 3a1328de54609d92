"""What stands for dm_control's other parts where it is not installed. They can be imported, but not used."""

import abc
import functools
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

_TASK_LISTS = ("ALL", "TAGS")
_DECORATORS = ("cached_property", "observable")  # which the bodies of subclasses use


def spec_of(name: str, unsupported_reason: str) -> ModuleSpec:
    return ModuleSpec(name, _Loader(unsupported_reason), is_package=True)  # type: ignore[arg-type]


def is_placeholder(module: ModuleType) -> bool:
    return isinstance(getattr(module, "__loader__", None), _Loader)


class _Loader:
    def __init__(self, unsupported_reason: str) -> None:
        self._complaint = unsupported_reason

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__.replace("mj_control", "dm_control", 1)
        vars(module)["__getattr__"] = functools.partial(_member, path, self._complaint)


class _Missing:
    """A function, a constant or a module: only its use could tell which."""

    def __init__(self, path: str, unsupported_reason: str) -> None:
        self.__name__ = self.__qualname__ = path.rpartition(".")[2]
        self._path, self._complaint = path, unsupported_reason

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _member(self._path, self._complaint, name)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ImportError(f"{self._path} {self._complaint}")

    __call__ = __iter__ = __getitem__ = __float__ = __index__ = __bool__ = __fspath__ = __mul__ = __rmul__ = _refuse

    def __repr__(self) -> str:
        return f"<placeholder for {self._path}>"


@functools.cache
def _member(owner: str, unsupported_reason: str, name: str) -> Any:
    path = f"{owner}.{name}"
    if name.startswith("__"):
        raise AttributeError(name)
    if name in _TASK_LISTS:
        return ()
    if name == "get_environments_by_tag":
        return lambda tag: ()
    if name in _DECORATORS and owner.startswith("dm_control.composer") and not owner.endswith("observation"):
        return property
    if not name[0].isupper() or name.isupper():
        return _Missing(path, unsupported_reason)

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise ImportError(f"{path} {unsupported_reason}")

    return _MissingClass(
        name, (), {"__new__": refuse, "__module__": owner, "_stands_for": _Missing(path, unsupported_reason)}
    )


class _MissingClass(abc.ABCMeta):
    """Its class methods, such as `mjcf.Physics.from_mjcf_model`, explain themselves too."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or "_stands_for" not in vars(cls):
            raise AttributeError(name)
        return getattr(vars(cls)["_stands_for"], name)
