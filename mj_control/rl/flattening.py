"""Joining an observation's entries into one vector."""

import collections
from collections.abc import Collection, MutableMapping
from typing import Any

import numpy as np

FLAT_OBSERVATION_KEY = "observations"


def flatten_observation(observation: Any, output_key: str = FLAT_OBSERVATION_KEY) -> Any:
    """Joins the entries of an observation into one vector, in a mapping of the same type."""
    flat = np.concatenate([observation[key] for key in flattening_order(observation)], axis=None)
    return type(observation)([(output_key, flat)])


def flat_entries(observation: Any) -> Collection[Any]:
    """Returns the entries of an observation, or of its spec, as they are flattened. An array is its own only entry."""
    if isinstance(observation, collections.OrderedDict):
        return observation.values()
    if isinstance(observation, MutableMapping):
        return [observation[key] for key in flattening_order(observation)]
    return [observation]


def flattening_order(observation: Any) -> list[str]:
    """Returns the keys as they are flattened: in stored order for an OrderedDict, else sorted."""
    if isinstance(observation, collections.OrderedDict):
        return list(observation)
    if isinstance(observation, MutableMapping):
        return sorted(observation)
    raise ValueError(f"Only a dict of arrays can be flattened, not a {type(observation).__name__}.")
