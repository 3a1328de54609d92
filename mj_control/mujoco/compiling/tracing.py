"""Running a task's hooks once, on symbols."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mj_control.mujoco import axes
from mj_control.mujoco.compiling.guards import Guards
from mj_control.mujoco.compiling.symbols import Symbols
from mj_control.rl import observations
from mj_control.rl.interfaces import Task

_OF_STRUCTURE = ("names_of", "name2id", "id2name")


class Trace(NamedTuple):
    conditions: list[str]  # on `task` and `physics`, under which the rest holds
    reward: Any
    discount: Any
    observation: Any
    terms: dict[str, Any]  # of the reward, if they were asked for


def trace(
    symbols: Symbols, task: Task, physics: Any, flat: bool, varying: Callable[[str], bool], with_terms: bool = False
) -> Trace:
    """Raises if the hooks run code that is not ours, write anything, or do what symbols cannot.

    `varying` tells whether a field of the model differs by row.
    """
    guards = Guards(symbols.source)
    model, data = _Arrays(physics.model, symbols, varying), _Arrays(physics.data, symbols, lambda _: True)
    twin = physics.with_arrays(model, data, lambda extent: axes.row_axis(physics.model, extent))
    twin, task_twin = guards.watching("physics", physics, twin), guards.watching("task", task, task)

    task_twin.after_step(twin)
    reward, discount = task_twin.get_reward(twin), task_twin.get_termination(twin)
    observation = task_twin.get_observation(twin)
    if flat:
        entries = symbols.concatenate(
            [symbols.asarray(each).ravel() for each in observations.flat_entries(observation)]
        )
        observation = type(observation)([(observations.FLAT_OBSERVATION_KEY, entries)])
    terms = task_twin.get_reward_terms(twin) if with_terms else {}
    return Trace(guards.conditions(), reward, discount, observation, terms)


def require_same(compiled: Any, uncompiled: Any) -> None:
    """Raises unless two results have the same type, shape and bits."""
    facts = [(type(each), np.shape(each), np.asarray(each).tobytes()) for each in (compiled, uncompiled)]
    if facts[0] != facts[1]:
        raise ValueError("The compiled hooks differ from the uncompiled ones.")


class _Arrays:
    """Stands for the model or the data. Floats become symbols; the model's ids and sizes are taken as they are."""

    def __init__(self, struct: Any, symbols: Symbols, varying: Callable[[str], bool]) -> None:
        vars(self).update(_struct=struct, _symbols=symbols, _varying=varying)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._struct, name)
        if isinstance(value, np.ndarray) and value.dtype == np.float64:
            value = vars(self)[name] = self._symbols.field(value, self._varying(name))
            return value
        is_structure = name in _OF_STRUCTURE or np.asarray(value).dtype.kind == "i"
        if not is_structure or self._varying(name):
            raise TypeError(f"{name} cannot be traced.")
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        raise TypeError(f"A write to {name} cannot be traced.")
