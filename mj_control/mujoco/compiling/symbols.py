"""Arrays that note what is done with them. To `utils.arrays` they are foreign, as JAX's are."""

import abc
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from mj_control.mujoco.compiling.source import Source
from mj_control.utils.arrays import Array

# These give the same bits on Python's floats as NumPy does.
_ELEMENTWISE = {
    "where": "{1} if {0} else {2}",
    "maximum": "{0} if {0} >= {1} or {0} != {0} else {1}",
    "minimum": "{0} if {0} <= {1} or {0} != {0} else {1}",
    "fmax": "{0} if {0} >= {1} or {1} != {1} else {1}",
    "fmin": "{0} if {0} <= {1} or {1} != {1} else {1}",
    "float_power": "{0} ** {1}",
    "square": "{0} * {0}",
}
# These might not, so NumPy computes them, a whole array at a time.
_NUMPYS = ("arcsinh", "cos", "cosh", "exp", "log1p", "sin", "tanh")
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "and": "and", "or": "or"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


class Symbol:
    """An array, or with no axes a number, whose entries are terms of a `Source`."""

    __array_ufunc__ = None  # so that NumPy's arrays leave their operators to ours

    def __init__(self, namespace: "Symbols", terms: Any) -> None:
        self.namespace, self.terms = namespace, np.asarray(terms, object)
        self.shape, self.ndim, self.size = self.terms.shape, self.terms.ndim, self.terms.size

    def __array_namespace__(self) -> "Symbols":
        return self.namespace

    def __getitem__(self, key: Any) -> "Symbol":
        return Symbol(self.namespace, self.terms[key])

    def __len__(self) -> int:
        return len(self.terms)

    def __neg__(self) -> "Symbol":
        return self.namespace.apply("-{0}", self)

    def __abs__(self) -> "Symbol":
        return self.namespace.apply("abs({0})", self)

    def __bool__(self) -> NoReturn:
        raise TypeError("A symbol has no value.")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("A symbol has no value.")

    def astype(self, dtype: Any) -> "Symbol":
        return self.namespace.asarray(self, dtype)

    def copy(self) -> "Symbol":
        return self

    def ravel(self) -> "Symbol":
        return self.reshape(-1)

    def reshape(self, *shape: Any) -> "Symbol":
        return Symbol(self.namespace, self.terms.reshape(*shape))

    def take(self, indices: Any, axis: int) -> "Symbol":
        return Symbol(self.namespace, self.terms.take(indices, axis))


def _operator(template: str) -> Callable[[Symbol, Any], Symbol]:
    return lambda symbol, other: symbol.namespace.apply(template, symbol, other)


for _name, _sign in (_ARITHMETIC | _COMPARISONS).items():
    setattr(Symbol, f"__{_name}__", _operator(f"{{0}} {_sign} {{1}}"))
for _name, _sign in _ARITHMETIC.items():
    setattr(Symbol, f"__r{_name}__", _operator(f"{{1}} {_sign} {{0}}"))


class Symbols(abc.ABC):
    """The namespace of the symbols of one `Source`, with as many of NumPy's functions as the tasks use."""

    def __init__(self) -> None:
        self.source = Source()

    @abc.abstractmethod
    def field(self, array: Array, varying: bool) -> Symbol:
        """Returns the symbol for an array that is read anew at each step. In a batch, a `varying` one has rows."""

    @abc.abstractmethod
    def through_numpy(self, function: Any, value: Any) -> Symbol:
        """Returns the symbol for what one of NumPy's elementwise functions gives."""

    def apply(self, template: str, *values: Any) -> Symbol:
        add = np.frompyfunc(functools.partial(self.source.add, template), len(values), 1)
        return Symbol(self, add(*map(self.terms, values)))

    def rule_out(self, condition: Symbol) -> None:
        """Leaves the steps at which a condition holds to the uncompiled hooks, which raise there."""
        self.source.exits += condition.terms.flat

    # NumPy's.

    def __getattr__(self, name: str) -> Callable[..., Symbol]:
        if name in _ELEMENTWISE:
            return functools.partial(self.apply, _ELEMENTWISE[name])
        if name in _NUMPYS:
            return functools.partial(self.through_numpy, getattr(np, name))
        raise AttributeError(f"Symbols have no {name}.")

    def sqrt(self, value: Any) -> Symbol:
        return self.apply(self.source.name(math.sqrt) + "({0})", value)

    def asarray(self, value: Any, dtype: Any = None) -> Symbol:
        if dtype not in (None, float):
            raise TypeError(f"Symbols compute in float64, and not in {dtype}.")
        return Symbol(self, self.terms(value)) if dtype is None else self.apply("{0} * 1.0", value)

    def broadcast_arrays(self, *values: Any) -> list[Symbol]:
        return [Symbol(self, terms) for terms in np.broadcast_arrays(*map(self.terms, values))]

    def stack(self, values: Sequence[Any], axis: int = 0) -> Symbol:
        return Symbol(self, np.stack(list(map(self.terms, values)), axis))

    def concatenate(self, values: Sequence[Any], axis: int = 0) -> Symbol:
        return Symbol(self, np.concatenate(list(map(self.terms, values)), axis))

    def terms(self, value: Any) -> Array:
        if isinstance(value, Symbol):
            return value.terms
        numbers = np.asarray(value)
        if numbers.dtype.kind not in "bi" and numbers.dtype != np.float64:
            raise TypeError(f"Symbols compute in float64, and this is {numbers.dtype}.")
        convert = bool if numbers.dtype == bool else float
        return np.array([f"({convert(number)!r})" for number in numbers.flat], object).reshape(numbers.shape)
