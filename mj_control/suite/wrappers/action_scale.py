"""Lets the agent act in another range."""

from typing import Any

import dm_env
import numpy as np
import numpy.typing as npt
from dm_env import specs

from mj_control.batch.multi_task import action_bounds
from mj_control.rl.interfaces import Env
from mj_control.suite.wrappers import base
from mj_control.utils import migrating


class Wrapper(base.Wrapper):
    """Maps actions from [minimum, maximum] linearly onto the environment's own bounds, without clipping."""

    not_saved = ("_inner_spec", "_inner_minimum", "_minimum", "_scale", "_action_spec")

    def __init__(self, env: Env, minimum: npt.ArrayLike, maximum: npt.ArrayLike) -> None:
        super().__init__(env)
        inner = env.action_spec()
        if not isinstance(inner, specs.BoundedArray):
            raise ValueError(f"Actions can be scaled only if their spec is one BoundedArray, but it is {inner}.")
        minimum, maximum = np.array(minimum), np.array(maximum)
        for name, bound in (
            ("minimum", minimum),
            ("maximum", maximum),
            ("The environment's minimum", inner.minimum),
            ("The environment's maximum", inner.maximum),
        ):
            _require_valid_bound(name, bound, inner.shape)
        if np.any(minimum >= maximum):
            raise ValueError(f"minimum ({minimum}) must be below maximum ({maximum}).")

        self._inner_spec = inner
        self._minimum = minimum
        self._inner_minimum, inner_maximum = action_bounds(env)
        self._scale = (inner_maximum - self._inner_minimum) / (maximum - minimum)
        dtype = np.result_type(minimum, maximum, inner.dtype)
        self._action_spec = inner.replace(minimum=minimum, maximum=maximum, dtype=dtype)

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        scaled = self._inner_minimum + self._scale * (self._shaped(action) - self._minimum)
        return self._env.step(scaled.astype(self._inner_spec.dtype, copy=False), **rows)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state if "_inner_minimum" in state else migrating.migration("pickles.action_scale")(state))

    def config_fields(self, config: Any) -> dict[str, Any]:
        """A config knows no other range than -1 to 1."""
        is_unit = np.all(self._action_spec.minimum == -1) and np.all(self._action_spec.maximum == 1)
        return {"scale_actions": True} if is_unit else {}

    def action_spec(self) -> specs.BoundedArray:
        return self._action_spec


def _require_valid_bound(name: str, bound: Any, shape: tuple[int, ...]) -> None:
    if not np.isfinite(bound).all():
        raise ValueError(f"{name} must be finite, but it is {bound}.")
    try:
        np.broadcast_to(bound, shape)
    except ValueError:
        raise ValueError(f"{name} has shape {bound.shape}, which does not fit actions of shape {shape}.") from None
