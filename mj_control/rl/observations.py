"""Working on observations, each of which is an array or a mapping of them: entry by entry, or as one vector."""

import collections
import copy
from collections.abc import Callable, Collection, Mapping, MutableMapping, Sequence
from operator import itemgetter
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


def entries_of(observation: Any) -> Mapping[Any, Any]:
    """Returns an observation as a mapping. An array is its own only entry, under the key None."""
    return observation if isinstance(observation, Mapping) else {None: observation}


def named_arrays(observation: Any, name: str = "observation") -> dict[str, Any]:
    """Returns the arrays at any depth, under names such as "observation['arm']['angle']"."""
    if not isinstance(observation, Mapping):
        return {name: observation}
    return {k: v for key, entry in observation.items() for k, v in named_arrays(entry, f"{name}[{key!r}]").items()}


def map_arrays(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Returns an observation like `first`, in which each array is `function` of the arrays at that place in all."""
    if not isinstance(first, Mapping):
        return function(first, *others)
    mapping: Any = type(first)
    return mapping((key, map_arrays(function, first[key], *map(itemgetter(key), others))) for key in first)


def row_of(observation: Any, row: int) -> Any:
    """Returns a copy of one row of a batch's observation."""
    return map_arrays(lambda array: np.array(array[row]), observation)


def stack_rows(observations: Sequence[Any]) -> Any:
    """Returns single environments' observations as a batch's, with a leading axis."""

    def stack(*rows: Any) -> Any:
        try:
            return np.array(rows, order="C")
        except ValueError:  # their shapes differ
            return np.fromiter(copy.deepcopy(rows), object)

    return map_arrays(stack, *observations)
