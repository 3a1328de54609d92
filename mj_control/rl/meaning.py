"""What the numbers in observations and rewards are."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mj_control.rl import observations
from mj_control.rl.interfaces import Physics, Task
from mj_control.utils.batching import undeclared_methods


class Meaning(NamedTuple):
    """What one observation is."""

    description: str  # a line, with the units
    elements: tuple[str, ...]  # a name for each number, in the order of `ravel`


def unnamed(key: str, shape: tuple[int, ...], description: str = "") -> Meaning:
    """Returns a Meaning whose elements are named by their indices."""
    return Meaning(description, tuple(key + (str(list(index)) if index else "") for index in np.ndindex(shape)))


def of_observations(task: Task, physics: Physics, flat: bool) -> dict[str, Meaning]:
    observation, known = task.get_observation(physics), task.describe_observations(physics)
    meanings: dict[str, Meaning] = collections.OrderedDict()
    for key, value in observation.items() if isinstance(observation, Mapping) else [("observation", observation)]:
        fits = key in known and len(known[key].elements) == np.size(value)  # a subclass may have changed it
        meanings[key] = known[key] if fits else unnamed(key, np.shape(value))
    return flattened(meanings, observations.flattening_order(observation)) if flat else meanings


def flattened(meanings: Mapping[str, Meaning], keys: Sequence[str]) -> dict[str, Meaning]:
    """Returns the meaning of these observations as one vector."""
    elements = tuple(f"{key}/{element}" for key in keys for element in meanings[key].elements)
    return collections.OrderedDict(
        {observations.FLAT_OBSERVATION_KEY: Meaning(f"{', '.join(keys)}, end to end.", elements)}
    )


def reward_terms(task: Any, physics: Any) -> dict[str, Any]:
    """Terms are false if the way from them to the reward was replaced after they were written."""
    combining, replaced = set(getattr(task, "reward_methods", ["get_reward"])), set(undeclared_methods(task))
    if "get_reward_terms" in replaced or not combining & replaced:
        for owner in (task, *type(task).__mro__):
            defined = getattr(owner, "__dict__", {})
            if "get_reward_terms" in defined:
                return dict(task.get_reward_terms(physics))
            if combining & defined.keys():
                break
    return {"reward": task.get_reward(physics)}
