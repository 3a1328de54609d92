"""Makes actions take effect late."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mj_control.mujoco import actions
from mj_control.rl import wrapping
from mj_control.rl.interfaces import Env
from mj_control.suite.wrappers.perturbing import Perturbation
from mj_control.utils import memory, validation
from mj_control.utils.arrays import Array

MAX_DELAY = 10_000


class Wrapper(Perturbation):
    """Applies each action `delay` actions later. Until an episode's first one arrives, the action is zero."""

    def __init__(self, env: Env, delay: int) -> None:
        """`delay` counts actions."""
        shape = validation.check_int("action_delay", delay, 1, MAX_DELAY), *env.action_spec().shape
        memory.require_room("queues of actions", getattr(env, "num_envs", 1), 8 * int(np.prod(shape)))
        super().__init__(env, queue=np.zeros(shape))

    def config_fields(self, config: Any) -> dict[str, Any]:
        return {"action_delay": self._memory["queue"].shape[1]}

    def hold_actions_for(self, steps: int) -> None:
        """`action_repeat.Wrapper` calls this on the wrappers inside it."""
        if steps != wrapping.action_repeat_of(self):
            raise ValueError(
                "action_delay counts the agent's actions, so an action repeat cannot wrap it. Set action_repeat in "
                "the config."
            )

    def _before_step(self, action: Any, stepping: Array) -> Any:
        queue = self._memory["queue"]
        due, newest = queue[:, 0].copy(), np.zeros(queue[:, 0].shape)
        if stepping.any():
            newest[stepping] = self._checked(action, newest.shape)[stepping]
            # Refused now, since it would otherwise stop a later step, whatever that one's action.
            actions.require_finite(np.where(getattr(self._bare, "action_mask", True), newest, 0), None)
            queue[stepping] = np.concatenate([queue[stepping, 1:], newest[stepping, None]], axis=1)
        return due if self._is_batch else due[0]

    def _begin_episodes(self, rows: Sequence[int]) -> None:
        self._memory["queue"][rows] = 0

    def _checked(self, action: Any, shape: tuple[int, ...]) -> Array:
        try:
            return np.broadcast_to(self._shaped(action), shape)
        except ValueError:
            wanted = shape if self._is_batch else shape[1:]
            raise ValueError(f"The action has shape {np.shape(action)}, but must have {wanted}.") from None
