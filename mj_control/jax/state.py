"""What `reset` and `step` take and return."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
from typing_extensions import Self

from mj_control.utils import validation


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Fields:
    """Arrays under MuJoCo's names and in its shapes, as in `state.data.qpos` or `state.model["opt.gravity"]`."""

    arrays: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.arrays[name]

    def __getattr__(self, name: str) -> Any:
        arrays = vars(self).get("arrays", {})
        if name not in arrays:
            raise AttributeError(validation.unknown("field in this state", name, arrays))
        return arrays[name]

    def replace(self, **arrays: Any) -> "Fields":
        for name, array in arrays.items():
            if (shape := jax.numpy.shape(array)) != (own := getattr(self, name).shape):
                raise ValueError(f"The new {name} has shape {shape}, but this state's has shape {own}.")
        return Fields(self.arrays | arrays)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Episode:
    """All that an engine needs to go on.

    Attributes:
        data: MuJoCo's integration state, and any derived fields that were asked for.
        model: The fields of the model that starts change.
        task: What the task stores: at its start, and in its steps.
        exact: On the `cpu` engine in float32, the bits of those three in float64. Else it is empty.
    """

    data: Fields
    model: Fields
    task: Fields
    exact: Any


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State(Episode):
    """One row, or under `vmap` many. Every leaf has the rows' axes in front.

    Attributes:
        obs: The observation. After an automatic reset it is the new episode's first.
        reward: That of the last step.
        done: 1 if that step ended an episode, and else 0.
        metrics: The named parts of the reward.
        info: How the step went, in the keys that the manual lists. Keys of your own are passed on.
        steps: How many the present episode has had.
        key: From which this row's next starts are drawn.
    """

    obs: Any
    reward: Any
    done: Any
    metrics: Mapping[str, Any]
    info: Mapping[str, Any]
    steps: Any
    key: Any

    def replace(self, **fields: Any) -> Self:
        return dataclasses.replace(self, **fields)

    @property
    def episode(self) -> Episode:
        return Episode(self.data, self.model, self.task, self.exact)
