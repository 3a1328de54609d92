"""Another library's arrays, as a traced task meets them."""

import copy
import operator
import types

import numpy as np


class Foreign:
    """An array that, like a traced one, computes but never tells its values to Python or to NumPy."""

    __array_ufunc__ = None

    def __init__(self, values):
        self.hidden = np.array(values)
        self.shape, self.ndim = self.hidden.shape, self.hidden.ndim

    def __array_namespace__(self):
        return NAMESPACE

    def _refuse(self, *args, **kwargs):
        raise TypeError("A foreign array's values were asked for.")

    __array__ = __array_function__ = __bool__ = __float__ = __index__ = __iter__ = _refuse


def on_foreign(function):
    def hidden(value):
        if isinstance(value, list | tuple):
            return type(value)(map(hidden, value))
        return value.hidden if isinstance(value, Foreign) else value

    def call(*arguments, **keywords):
        result = function(*hidden(arguments), **keywords)
        return list(map(Foreign, result)) if isinstance(result, list | tuple) else Foreign(result)

    return call


class Namespace:
    def __getattr__(self, name):
        return on_foreign(getattr(np, name))


NAMESPACE = Namespace()
for name in ("add", "sub", "mul", "truediv", "and"):
    operation = getattr(operator, f"__{name}__")
    setattr(Foreign, f"__{name}__", on_foreign(operation))
    setattr(Foreign, f"__r{name}__", on_foreign(lambda a, b, operation=operation: operation(b, a)))
for name in ("abs", "neg", "eq", "lt", "le", "gt", "ge", "getitem"):
    setattr(Foreign, f"__{name}__", on_foreign(getattr(operator, name)))
for name in ("astype", "copy", "ravel", "reshape", "take"):
    setattr(Foreign, name, on_foreign(getattr(np.ndarray, name)))


def is_real(value):
    return isinstance(value, np.ndarray | np.floating) and value.dtype.kind == "f"


class Disguise:
    """Gives every real number of a model, its data or their named views as a foreign array."""

    def __init__(self, original):
        self.original = original

    def __getattr__(self, name):
        value = getattr(self.original, name)
        return Disguise(value) if hasattr(value, "axes") else Foreign(value) if is_real(value) else value

    def __getitem__(self, key):
        value = self.original[key]
        return Foreign(value) if is_real(value) else value


def foreign_twins(task, physics):
    """Returns copies whose simulated data, model and values measured at the start are all foreign."""
    foreign_task, foreign_physics = copy.copy(task), object.__new__(type(physics))
    vars(foreign_task).update({name: Foreign(value) for name, value in vars(task).items() if is_real(value)})
    named = types.SimpleNamespace(model=Disguise(physics.named.model), data=Disguise(physics.named.data))
    vars(foreign_physics).update(vars(physics), model=Disguise(physics.model), data=Disguise(physics.data), named=named)
    return foreign_task, foreign_physics


def assert_same(foreign, expected):
    if isinstance(expected, dict):
        assert list(foreign) == list(expected)
        for key in expected:
            assert_same(foreign[key], expected[key])
    else:
        assert isinstance(foreign, Foreign)
        np.testing.assert_array_equal(foreign.hidden, np.asarray(expected), strict=True)
