"""A vector environment for tasks that have no batch."""

import functools
from typing import Any

import gymnasium
from gymnasium.vector import SyncVectorEnv

from mj_control.gym.single import Env
from mj_control.gym.vector import AutoresetMode, parse_autoreset_mode
from mj_control.utils import memory, validation

_LEAST_ROW_BYTES = 10_000_000  # of a manipulation task, with its meshes


class _Looped(SyncVectorEnv):
    def step(self, actions: Any) -> Any:
        observations, rewards, *rest = super().step(actions)
        return observations, rewards.astype(self.envs[0].get_wrapper_attr("reward_type")), *rest


def make_looped(
    task: str,
    num_envs: int = 1,
    seed: int | None = None,
    num_threads: int | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    max_episode_steps: int | None = None,
    **options: Any,
) -> SyncVectorEnv:
    """Returns a `SyncVectorEnv` with row i at `seed + i`. It takes what `VectorEnv` does."""
    if num_threads not in (None, 1):
        raise ValueError(
            f"The environments of {task} are stepped one by one, so leave out num_threads. For a process each, call "
            "gymnasium.make_vec with vectorization_mode='async'."
        )

    def make_row(row: int) -> gymnasium.Env[Any, Any]:
        env = Env(task, None if seed is None else int(seed) + row, **options)
        if max_episode_steps is None or max_episode_steps == -1:
            return env
        return gymnasium.wrappers.TimeLimit(env, validation.check_int("max_episode_steps", max_episode_steps, 1))

    if seed is not None:
        validation.check_int("A seed", seed, 0)
    memory.require_room("environments", validation.check_int("num_envs", num_envs, 1), _LEAST_ROW_BYTES)
    rows = [functools.partial(make_row, row) for row in range(num_envs)]
    envs = _Looped(rows, autoreset_mode=parse_autoreset_mode(autoreset_mode))
    if seed is not None:
        envs.action_space.seed(int(seed))
    return envs
