"""Vector environments for Stable-Baselines3, which this module needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common import vec_env

from mj_control.gym.vector import AutoresetMode
from mj_control.rl.observations import row_of
from mj_control.utils.arrays import Array


class VecEnv(vec_env.VecEnv):
    """Stable-Baselines3's own vector interface, which resets a row in the step where its episode ends.

    Attributes:
        vector_env: What `gym.make_vec` or `gym.make_mixed` gave, in any autoreset mode and with any wrappers.
    """

    def __init__(self, vector_env: Any) -> None:
        if not hasattr(vector_env, "single_observation_space"):
            raise TypeError(f"VecEnv takes what gym.make_vec(task, num_envs) gives, not {vector_env!r}.")
        self.vector_env = vector_env
        super().__init__(vector_env.num_envs, vector_env.single_observation_space, vector_env.single_action_space)
        self.metadata["render_fps"] = vector_env.metadata["render_fps"]

    def reset(self) -> Any:
        observations, _ = self.vector_env.reset(seed=self._seeds)
        self._reset_seeds()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.vector_env.step(self._actions)
        done = terminated | truncated
        has_reset = self.vector_env.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
        infos = [_info_of(info, row) for row in range(self.num_envs)]
        for row in done.nonzero()[0].tolist():
            infos[row] |= infos[row].pop("final_info", {})
            last = infos[row].pop("final_obs") if has_reset else row_of(observations, row)
            infos[row] |= {"terminal_observation": last, "TimeLimit.truncated": not terminated[row]}
        if done.any() and not has_reset:
            observations, _ = self.vector_env.reset(options={"reset_mask": done.copy()})
        return observations, rewards.astype(np.float32), done, infos

    def get_images(self) -> Sequence[Array | None]:
        return self.vector_env.render() or [None] * self.num_envs

    def close(self) -> None:
        self.vector_env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Every row gives the vector environment's own attribute."""
        holder = self.vector_env if hasattr(self.vector_env, attr_name) else self.vector_env.unwrapped
        return [getattr(holder, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if len(set(self._get_indices(indices))) < self.num_envs:
            raise ValueError("The environments of a batch share their attributes. Leave out indices.")
        setattr(self.vector_env, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise TypeError(
            "The environments of a batch are not separate objects. Call the method on vector_env.unwrapped.dm_env "
            "instead."
        )

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _info_of(info: dict[str, Any], row: int) -> dict[str, Any]:
    """Gymnasium has an array for each key, and under "_key" says which rows have a value in it."""
    present = {
        key: value
        for key, value in info.items()
        if not key.startswith("_") and (f"_{key}" not in info or info[f"_{key}"][row])
    }
    return {key: _info_of(value, row) if isinstance(value, dict) else value[row] for key, value in present.items()}
