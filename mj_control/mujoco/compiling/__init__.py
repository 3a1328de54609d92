"""A task's reward, observation and ending as one plain function on Python's floats, from the task's own lines.

On a small model, looking up names and calling helpers takes longer than the physics. So the hooks are run once on
`symbols`, which only note what is done with them, and `source` writes that down as straight lines of Python. Those do
the same arithmetic in the same order, and read the model and the data as they are at each step. `guards` test, at
each step, everything else that the hooks went by: attributes, methods and the modules' constants.
"""

from typing import Any

import numpy as np

from mj_control.mujoco import axes
from mj_control.mujoco.compiling.guards import Guards
from mj_control.mujoco.compiling.source import Source
from mj_control.mujoco.compiling.symbols import Symbols
from mj_control.mujoco.wrapper.core import MjData
from mj_control.rl import flattening
from mj_control.rl.interfaces import CompiledHooks

_OF_STRUCTURE = ("names_of", "name2id", "id2name")


def compile_hooks(task: Any, physics: Any, flat: bool) -> CompiledHooks:
    """Raises if the hooks run code that is not ours, write anything, or do what symbols cannot."""
    source = Source()
    guards, symbols = Guards(source), Symbols(source)
    model, data = _Arrays(physics.model, symbols), _Arrays(physics.data, symbols)
    twin = physics.with_arrays(model, data, lambda extent: axes.row_axis(physics.model, extent))
    twin, task_twin = guards.watching("physics", physics, twin), guards.watching("task", task, task)
    guards.require(f"flat is {flat}")

    task_twin.after_step(twin)
    reward, discount = task_twin.get_reward(twin), task_twin.get_termination(twin)
    observation = task_twin.get_observation(twin)

    example_reward, example = task.get_reward(physics), task.get_observation(physics)
    if flat:
        entries = symbols.concatenate([symbols.asarray(each).ravel() for each in flattening.flat_entries(observation)])
        observation, example = {flattening.FLAT_OBSERVATION_KEY: entries}, flattening.flatten_observation(example)
    ending = "None" if discount is None else source.add("None if {0} != {0} else {0}", symbols.item(discount))
    observed = {key: symbols.result(observation[key], value) for key, value in example.items()}
    function = source.function(
        guards.conditions(), symbols.result(reward, example_reward), ending, type(example), observed
    )

    found = function(task, physics, flat, True)
    if not (found and _same(found[0], example_reward) and all(_same(found[1][key], example[key]) for key in example)):
        raise ValueError("The compiled hooks differ from the plain ones.")
    return function


class _Arrays:
    """Stands for the model or the data. Floats become symbols; the model's ids and sizes are taken as they are."""

    def __init__(self, struct: Any, symbols: Symbols) -> None:
        vars(self).update(_struct=struct, _symbols=symbols)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._struct, name)
        if isinstance(value, np.ndarray) and value.dtype == np.float64:
            value = vars(self)[name] = self._symbols.field(value)
            return value
        is_structure = name in _OF_STRUCTURE or np.asarray(value).dtype.kind == "i"
        if not is_structure or isinstance(self._struct, MjData):
            raise TypeError(f"{name} cannot be traced.")
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        raise TypeError(f"A write to {name} cannot be traced.")


def _same(a: Any, b: Any) -> bool:
    return type(a) is type(b) and np.shape(a) == np.shape(b) and np.asarray(a).tobytes() == np.asarray(b).tobytes()
