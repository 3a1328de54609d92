"""Plain data: numbers, text, arrays, random generators, and containers of those. It can be copied and stored safely."""

import base64
import collections
import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

_ATOMS = (bool, int, float, str, bytes, type(None), np.number, np.bool_)
_SEQUENCES = {"tuple": tuple, "list": list}
_MAPPINGS = {"dict": dict, "OrderedDict": collections.OrderedDict}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class GeneratorState(NamedTuple):
    """Stands for a RandomState, or else a Generator. Making a real one takes 0.2 ms, so that is put off."""

    legacy: bool
    state: dict[str, Any]


def is_serializable(value: Any, depth: int = 50) -> bool:
    """A container that holds itself is not plain, and nor is one nested deeper than `depth`."""
    if type(value) in (tuple, list, collections.deque, *_MAPPINGS.values()):
        parts = value.items() if isinstance(value, dict) else value
        return depth > 0 and all(is_serializable(part, depth - 1) for part in parts)
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biufcU"
    return isinstance(value, (*_ATOMS, GeneratorState, np.random.RandomState, np.random.Generator))


def freeze(value: Any) -> Any:
    """Returns a copy that shares nothing that can change, with states in place of generators."""
    if isinstance(value, np.random.RandomState):
        return GeneratorState(True, dict(value.get_state(legacy=False)))
    if isinstance(value, np.random.Generator):
        return GeneratorState(False, dict(value.bit_generator.state))
    return _rebuilt(value, freeze)


def thaw(value: Any, reuse: Any = None) -> Any:
    """Returns a copy to work with. A generator in `reuse` is given the state, since others may hold it too."""
    if not isinstance(value, GeneratorState):
        return _rebuilt(value, thaw)
    kind = value.state["bit_generator"]
    if kind not in _BIT_GENERATORS:
        raise ValueError(f"Unknown kind of random generator {kind!r}.")
    cls = np.random.RandomState if value.legacy else np.random.Generator
    if isinstance(reuse, cls):
        with contextlib.suppress(ValueError):  # it is of another kind
            return _with_state(reuse, value)
    return _with_state(cls(getattr(np.random, kind)()), value)


def same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    if type(a) in (int, str, bool) and type(b) is type(a):
        return bool(a == b)
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    with contextlib.suppress(TypeError):  # only numbers can be NaN
        return np.array_equal(a, b, equal_nan=True)
    return np.array_equal(a, b)


def to_json(value: Any) -> Any:
    """Returns frozen data as JSON can hold it. All but JSON's own atoms become [type, ...]."""
    if isinstance(value, np.ndarray | np.generic):
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        return [kind, value.dtype.str, list(value.shape), base64.b64encode(value.tobytes()).decode()]
    if isinstance(value, bytes):
        return ["bytes", base64.b64encode(value).decode()]
    if isinstance(value, GeneratorState):
        return ["generator", value.legacy, to_json(value.state)]
    if isinstance(value, collections.deque):
        return ["deque", value.maxlen, *map(to_json, value)]
    if isinstance(value, Mapping):
        return [type(value).__name__, *([to_json(key), to_json(entry)] for key, entry in value.items())]
    return [type(value).__name__, *map(to_json, value)] if isinstance(value, list | tuple) else value


def from_json(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    kind, *parts = value
    if kind in ("array", "scalar"):
        array = np.frombuffer(base64.b64decode(parts[2]), parts[0]).reshape(parts[1]).copy()
        return array if kind == "array" else array[()]
    if kind == "bytes":
        return base64.b64decode(parts[0])
    if kind == "generator":
        return GeneratorState(parts[0], from_json(parts[1]))
    if kind == "deque":
        return collections.deque(map(from_json, parts[1:]), parts[0])
    if kind in _MAPPINGS:
        return _MAPPINGS[kind]((from_json(key), from_json(entry)) for key, entry in parts)
    return _SEQUENCES[kind](map(from_json, parts))


def _with_state(generator: Any, frozen: GeneratorState) -> Any:
    if frozen.legacy:
        generator.set_state(frozen.state)
    else:
        generator.bit_generator.state = frozen.state
    return generator


def _rebuilt(value: Any, convert: Any) -> Any:
    kind = type(value)
    if kind in (tuple, list):
        return kind(map(convert, value))
    if kind is collections.deque:
        return kind(map(convert, value), value.maxlen)
    if kind in _MAPPINGS.values():
        return kind((key, convert(entry)) for key, entry in value.items())
    return value.copy() if isinstance(value, np.ndarray) else value
