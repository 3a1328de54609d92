"""A batch as a `gymnasium.vector.VectorEnv`."""

from collections.abc import Iterable, Sequence, Sized
from typing import Any

import dm_env
import gymnasium
import numpy as np
from gymnasium.vector.utils import batch_space

from mj_control import versions
from mj_control.batch.environment import FIRST, LAST
from mj_control.gym import adapter
from mj_control.gym.adapter import Adapter
from mj_control.gym.spaces import space_of
from mj_control.gym.tasks import with_task
from mj_control.gym.tensors import NumpyArrays, conversion
from mj_control.suite import EnvConfig
from mj_control.utils import validation
from mj_control.utils.arrays import Array

versions.require_vector_interface()
from gymnasium.vector import AutoresetMode  # noqa: E402

Info = dict[str, Any]
_ROOM = ("max_contacts", "max_constraints")  # on Warp


class VectorEnv(Adapter, gymnasium.vector.VectorEnv[Any, Any, Array]):
    """Gives what `SyncVectorEnv` over single environments does, from one batch."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array", "depth_array"]}  # noqa: RUF012
    _first_seeds: list[int | None] | None = None  # those that the batch could not be built at, until they are used
    _arrays = NumpyArrays()

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        seed: int | None = None,
        num_threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        tensors: str = "numpy",
        engine: str | None = None,
        **options: Any,
    ) -> None:
        """`seed` is for the first reset, at `seed + i` in row i, and for the action spaces."""
        self._arrays = conversion(tensors, is_for_jax=engine is not None)
        if engine is not None or tensors == "torch":
            options.setdefault("float32", True)
        room = {name: options.pop(name) for name in _ROOM if name in options and engine is not None}
        self.autoreset_mode = parse_autoreset_mode(autoreset_mode)
        first = adapter.row_seeds(seed, validation.check_int("num_envs", num_envs, 1))
        if isinstance(first, list) and np.isscalar(seed):  # a batch is built at consecutive seeds only
            self._first_seeds, first = first, 0

        def load(config: EnvConfig, seed: int | None) -> Any:
            if engine is None:
                return self._load(task, config, num_envs, seed, num_threads)
            from mj_control.jax import batch

            return batch.load(with_task(config, task), num_envs, seed, num_threads, engine, **room)

        self._build(load, first, render_mode, options)
        self.num_envs, self.metadata["autoreset_mode"] = self.presented.num_envs, self.autoreset_mode

        self.single_observation_space = space_of(self.presented.observation_spec())
        self.single_action_space = space_of(self.presented.action_spec())
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        if seed is not None:
            super().reset(seed=int(seed))
            self.action_space.seed(int(seed))
            self.single_action_space.seed(int(seed))

        self._max_steps = None  # as Gymnasium's TimeLimit, which can only cut the task's own episodes short
        if max_episode_steps not in (None, -1):
            self._max_steps = validation.check_int("max_episode_steps", max_episode_steps, 1)
        self._elapsed = np.zeros(self.num_envs, int)
        self._ended: Array | None = None  # the rows that await a reset, if there are any
        self._started = False

    def reset(self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Resets every row, or those in `options["reset_mask"]`. `seed` is that of row 0, or a list of one each."""
        mask = self._arrays.from_mask((options or {}).get("reset_mask"))
        rows = self.presented.rows_of(mask)
        time_step = self.presented.reset(mask, seed=self._with_first_seeds(adapter.row_seeds(seed, self.num_envs)))
        if isinstance(seed, int):
            super().reset(seed=seed)
        if self._first_seeds is not None:
            for row in rows:
                self._first_seeds[row] = None
            if all(each is None for each in self._first_seeds):
                self._first_seeds = None
        self._elapsed[rows], self._started = 0, True
        if self._ended is not None:
            self._ended[rows] = False
            self._ended = self._ended if self._ended.any() else None
        return self._arrays.observations(time_step.observation), {}

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        arrays = self._arrays
        time_step = self._advance(arrays.from_actions(actions))
        observations = arrays.observations(time_step.observation)
        rewards = time_step.reward.astype(self.reward_type, copy=False)
        ended = time_step.step_type == LAST
        self._elapsed += time_step.step_type != FIRST
        cut = self._elapsed >= (self._max_steps or np.inf)
        if not (np.count_nonzero(ended) or np.count_nonzero(cut)):  # the usual step
            return arrays.result(observations, rewards, ended, cut, {})

        terminated = ended & (time_step.discount < 1)
        truncated = cut | (ended & ~terminated)
        done, diverged = ended | cut, self.presented.diverged
        info: Info = {"diverged": diverged, "_diverged": diverged.copy()} if diverged.any() else {}
        self._ended = done.copy()
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            final = np.full(self.num_envs, None)
            for row in done.nonzero()[0].tolist():
                final[row] = arrays.row_of(observations, row)
            info = {"final_obs": final, "_final_obs": done, "final_info": info, "_final_info": done.copy()}
            observations, _ = self.reset(options={"reset_mask": done})
        return arrays.result(observations, rewards, terminated, truncated, info)

    def render(self) -> tuple[Array, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(self.presented.render(**self._view, depth=self.render_mode == "depth_array"))

    def close_extras(self, **_: Any) -> None:
        self.presented.close()

    def _load(self, task: Any, config: EnvConfig, num_envs: int, seed: int | None, num_threads: int | None) -> Any:
        return with_task(config, task).load_batch(num_envs, seed, num_threads)

    def _with_first_seeds(self, given: Any) -> Any:
        if self._first_seeds is None:
            return given
        if isinstance(given, list) and len(given) == self.num_envs:
            return [first if each is None else each for each, first in zip(given, self._first_seeds, strict=True)]
        return self._first_seeds if given is None else given

    def _advance(self, actions: Any) -> dm_env.TimeStep:
        if not self._started:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset first.")
        ended = self._ended
        if ended is None:
            return self.presented.step(actions)
        if self.autoreset_mode is AutoresetMode.DISABLED:
            raise gymnasium.error.ResetNeeded(
                f"The episode of row {ended.argmax()} has ended, and autoreset is disabled. "
                "Call reset(options={'reset_mask': terminated | truncated}) first."
            )
        if ended.all():
            self.presented.shaped(actions)
        else:
            self.presented.step(actions, mask=~ended)
        self._elapsed[ended], self._ended = 0, None
        return self.presented.reset(ended)


class MixedVectorEnv(VectorEnv):
    """Different tasks in one vector environment. The attributes are those of `suite.load_mixed`'s batch."""

    def __init__(self, tasks: Iterable[Any], envs_per_task: int = 1, seed: int | None = None, **options: Any) -> None:
        if options.get("engine") is not None:
            raise ValueError("An engine runs one task. Leave out engine, or call gym.make_vec for each task.")
        self._envs_per_task = validation.check_int("envs_per_task", envs_per_task, 1)
        listed: Any = tasks if isinstance(tasks, Sized) else list(tasks)
        super().__init__(listed, max(1, len(listed)) * envs_per_task, seed, **options)
        self.tasks, self.task_ids = self.presented.tasks, self.presented.task_ids
        self.observation_mask, self.action_mask = self.presented.observation_mask, self.presented.action_mask

    def _load(self, task: Any, config: EnvConfig, num_envs: int, seed: int | None, num_threads: int | None) -> Any:
        return config.load_mixed(task, self._envs_per_task, seed, num_threads)


def parse_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    modes = {each.value: each for each in AutoresetMode}
    if getattr(mode, "value", mode) not in modes:
        raise ValueError(validation.unknown("autoreset_mode", mode, modes))
    return AutoresetMode(mode)
