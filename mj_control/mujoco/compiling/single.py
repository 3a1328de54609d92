"""One simulation's hooks as one function on Python's floats."""

import struct
from typing import Any

import numpy as np

from mj_control.mujoco.compiling import tracing
from mj_control.mujoco.compiling.symbols import Symbol, Symbols
from mj_control.rl import observations
from mj_control.rl.interfaces import CompiledHooks, Task
from mj_control.utils.arrays import Array


def compile_hooks(task: Task, physics: Any, flat: bool) -> CompiledHooks:
    """Raises if the hooks cannot be traced."""
    symbols = _FloatSymbols()
    source, trace = symbols.source, tracing.trace(symbols, task, physics, flat, lambda _: False)
    reward, observation = task.get_reward(physics), task.get_observation(physics)
    if flat:
        observation = observations.flatten_observation(observation)

    if trace.discount is not None:  # which is NaN while the episode goes on
        source.exits.append(source.add("{0} == {0}", symbols.item(trace.discount)))
    observed = {key: symbols.result(trace.observation[key], value) for key, value in observation.items()}
    conditions = [f"flat is {flat}", *trace.conditions]
    function = source.function(conditions, symbols.result(trace.reward, reward), type(observation), observed)

    found: Any = function(task, physics, flat)
    tracing.require_same(found and found[0], reward)
    for key, value in observation.items():
        tracing.require_same(found[1][key], value)
    return function


class _FloatSymbols(Symbols):
    def __init__(self) -> None:
        super().__init__()
        self._places: dict[str, tuple[Array, int]] = {}  # of the terms that are entries of a field
        self._arrays: dict[tuple[str, ...], str] = {}  # the terms of arrays that NumPy has made, by their entries
        self._handed_out: set[str] = set()

    def field(self, array: Array, varying: bool) -> Symbol:
        flat = array.reshape(-1)
        name = self.source.name(flat.data)  # a memoryview, which gives Python's floats, several times as quickly
        terms = [f"{name}[{place}]" for place in range(flat.size)]
        self._places.update({term: (flat, place) for place, term in enumerate(terms)})
        return Symbol(self, terms).reshape(array.shape)

    def through_numpy(self, function: Any, value: Any) -> Symbol:
        terms = self.terms(value)
        array = self.source.call(function, self._new_array(tuple(terms.flat)))
        listed = self.source.add("{0}.tolist()", array)
        entries = tuple(self.source.add(f"{{0}}[{place}]", listed) for place in range(terms.size))
        self._arrays[entries] = array
        return Symbol(self, entries).reshape(terms.shape)

    def item(self, value: Any) -> str:
        return self.terms(value).item()

    def result(self, value: Any, example: Any) -> str:
        """Returns the term for a value of the example's type. An array is a new one, for the caller to keep."""
        if type(example) is float:
            return self.item(value)
        if type(example) is np.float64:
            return self.source.call(np.float64, self.item(value))
        terms = self.terms(value)
        array = self._new_array(tuple(terms.flat))
        if array in self._handed_out:
            raise TypeError("Two results would share an array.")
        self._handed_out.add(array)
        return array if terms.ndim == 1 else self.source.add(f"{{0}}.reshape({terms.shape})", array)

    def _new_array(self, terms: tuple[str, ...]) -> str:
        """Entries that all come from one field are copied at once."""
        source = self.source
        if terms in self._arrays:
            return self._arrays[terms]
        fields, places = zip(*(self._places.get(term, (None, 0)) for term in terms), strict=True)
        if fields[0] is None or any(field is not fields[0] for field in fields):
            scratch = np.empty(len(terms))  # which takes half the time of np.array
            filled = source.call(struct.Struct(f"{len(terms)}d").pack_into, source.name(scratch.data), "0", *terms)
            return source.add(f"{{0}} or {source.name(scratch.copy)}()", filled)
        if places == tuple(range(places[0], places[-1] + 1)):
            return source.call(fields[0][places[0] : places[-1] + 1].copy)
        return source.add(f"{source.name(fields[0])}[{source.name(np.array(places))}]")
