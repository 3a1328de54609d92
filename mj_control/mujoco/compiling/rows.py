"""A batch's hooks as loops in machine code."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mj_control.mujoco.compiling import tracing
from mj_control.mujoco.compiling.native import Loop
from mj_control.mujoco.compiling.symbols import Symbol, Symbols
from mj_control.rl.interfaces import Task
from mj_control.utils.arrays import Array


class CompiledRows:
    """Its methods give None where the uncompiled hooks have to run: after a change, or to raise or to warn."""

    def __init__(self, task: Task, physics: Any, flat: bool) -> None:
        """Raises if the hooks cannot be traced. Nothing on the task may differ by row."""
        simulations = physics.simulations
        symbols = _RowSymbols(simulations.count)
        trace = tracing.trace(symbols, task, physics, flat, simulations.varying.__contains__, with_terms=True)
        source = symbols.source
        self._holds = source.test([f"physics.simulations.layout == {simulations.layout}", *trace.conditions])

        self._reward, self._discount = symbols.room_for(trace.reward), None
        self._terms = {name: symbols.room_for(value) for name, value in trace.terms.items()}
        results = [(self._reward, trace.reward), *zip(self._terms.values(), trace.terms.values(), strict=True)]
        if trace.discount is not None:
            self._discount = symbols.room_for(trace.discount)
            results.append((self._discount, trace.discount))
        self._work_out = symbols.job(results, [*source.exits, symbols.any_not_finite([trace.reward])])

        observed = list(trace.observation.values())
        self._mapping = type(trace.observation)
        self._entries = {key: symbols.room_for(value) for key, value in trace.observation.items()}
        results = list(zip(self._entries.values(), observed, strict=True))
        self._observe = symbols.job(results, [*source.exits, symbols.any_not_finite(observed)])

    def outcome(self, task: Task, physics: Any) -> tuple[Array, Array | None] | None:
        """Returns what `get_reward` and `get_termination` do, in arrays that the next call overwrites."""
        return (self._reward, self._discount) if self._holds(task, physics) and self._work_out() else None

    def reward_terms(self, task: Task, physics: Any) -> dict[str, Array] | None:
        return {name: values.copy() for name, values in self._terms.items()} if self.outcome(task, physics) else None

    def observation(self, task: Task, physics: Any, follows_outcome: bool = False) -> Any:
        """If nothing has happened since `outcome` gave a result, the code still holds, and that is not tested again."""
        if not ((follows_outcome or self._holds(task, physics)) and self._observe()):
            return None
        return self._mapping([(key, values.copy()) for key, values in self._entries.items()])


def compile_rows(task: Task, physics: Any, flat: bool, observation: Any, terms: Any) -> CompiledRows:
    """Raises if the hooks cannot be traced, or if the result is not the present reward, `observation` and `terms`."""
    compiled = CompiledRows(task, physics, flat)
    outcome = compiled.outcome(task, physics)
    tracing.require_same(outcome and outcome[0], task.get_reward(physics))
    pairs: Any = (compiled.observation(task, physics), observation), (compiled.reward_terms(task, physics), terms)
    for entries, expected in pairs:
        for key, values in expected.items():
            tracing.require_same(entries[key], values)
    return compiled


class _RowSymbols(Symbols):
    """A symbol is one row's value."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self._rows = rows
        self._fillers: dict[int, Callable[[], bool]] = {}  # by the identity of an array that NumPy has to fill
        self._filled: dict[tuple[Any, ...], Symbol] = {}  # so that the reward and its terms share such a call

    def field(self, array: Array, varying: bool) -> Symbol:
        if not varying:
            array = np.broadcast_to(array, (self._rows, *array.shape))
        if not array[:1].flags.c_contiguous:
            raise TypeError("A row's entries are not side by side.")
        name = self.source.name(array)
        return Symbol(self, [f"{name}[{place}]" for place in range(array[0].size)]).reshape(array.shape[1:])

    def through_numpy(self, function: Any, value: Any) -> Symbol:
        """One loop ends with its argument, and the next begins from its result."""
        call = function, self.terms(value).shape, *self.terms(value).flat
        if call not in self._filled:
            argument, result = self.room_for(value), self.room_for(value)
            prepare = self.job([(argument, value)], [])
            self._fillers[id(result)] = lambda: prepare() and function(argument, result) is result
            self._filled[call] = self.field(result, varying=True)
        return self._filled[call]

    def room_for(self, value: Any) -> Array:
        return np.empty((self._rows, *self.terms(value).shape))

    def any_not_finite(self, values: Sequence[Any]) -> str:
        add = self.source.add
        total = functools.reduce(functools.partial(add, "{0} + {1}"), (t for v in values for t in self.terms(v).flat))
        return add("{0} - {0} != 0", total)

    def job(self, results: Sequence[tuple[Array, Any]], refusals: Sequence[str]) -> Callable[[], bool]:
        """Returns a function that fills each array with its value, or gives false if a refusal holds."""
        terms = {self.source.name(array): list(self.terms(value).flat) for array, value in results}
        loop = Loop(self.source, self._rows, terms, refusals)
        steps = [self._fillers[id(array)] for array in loop.arrays if id(array) in self._fillers]
        return (lambda: all(step() for step in steps) and loop()) if steps else loop
