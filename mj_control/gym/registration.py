"""The tasks' entries in Gymnasium's registry, and the short way to make them."""

import inspect
import math
from collections.abc import Iterable
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from mj_control import suite
from mj_control.gym import tasks
from mj_control.gym.options import set_step_limit
from mj_control.gym.vector import MixedVectorEnv

_SUITE_EPISODE_STEPS = 1000  # of every task of ours that has a time limit
_EXTRA_TASKS = suite.TDMPC2 + suite.URLB


class _UsersSpec(EnvSpec):
    """Only its model can tell how long a user's task lasts, so that is loaded when the length is first asked for."""

    @property
    def max_episode_steps(self) -> int | None:
        if "_steps" not in vars(self):
            self._steps = getattr(suite.load(*suite.parse_task(self.name)), "step_limit", None)
        return self._steps

    @max_episode_steps.setter
    def max_episode_steps(self, steps: int | None) -> None:
        if steps is not None or hasattr(self, "name"):  # the constructor's None means "not known yet"
            self._steps = steps


def register_tasks() -> None:
    """Registers the tasks that are not yet. It runs at import, and whenever a domain or a task is added."""
    for domain, task in suite.tasks_tagged(None, extras=True):
        name, factory = f"{domain}-{task}", suite.find_factory(domain, task)
        entry = gymnasium.registry.get(_id_of(name))
        hides_ours = type(entry) is EnvSpec and not suite.is_built_in(factory) and (domain, task) in _EXTRA_TASKS
        if (entry and not hides_ours) or not task.isidentifier():
            continue
        entry_points = {"entry_point": "mj_control.gym:Env", "vector_entry_point": "mj_control.gym:VectorEnv"}
        settings: Any = {"id": _id_of(name), "kwargs": {"task": name}, **entry_points}
        if suite.is_built_in(factory):
            endless = inspect.signature(factory).parameters["time_limit"].default == math.inf
            gymnasium.register(**settings, max_episode_steps=None if endless else _SUITE_EPISODE_STEPS)
        else:
            gymnasium.registry[_id_of(name)] = _UsersSpec(**settings)


def register_manipulation_tasks() -> None:
    """Registers dm_control's manipulation tasks. That imports dm_control, so it waits until one is asked for."""
    for name in map("-".join, tasks.manipulation_tasks()):
        if _id_of(name) not in gymnasium.registry:
            gymnasium.register(
                _id_of(name),
                entry_point="mj_control.gym:Env",
                vector_entry_point="mj_control.gym.looped:make_looped",
                max_episode_steps=tasks.manipulation_episode_steps(),
                kwargs={"task": name},
            )


def make(name: str, seed: int | None = None, max_episode_steps: int | None = None, **options: Any) -> Any:
    """Returns a task's `gymnasium.Env`, whose spec gives the true length of its episodes.

    Args:
        name: Such as "dmc:walker-walk", "walker-walk" or "mj_control/walker-walk-v0". With the extra `manipulation`,
            also one of dm_control's own, such as "dmc:manipulation-reach_site_features".
        seed: For the first reset and for the action space.
        max_episode_steps: The length of an episode in actions, in place of the task's own. It may be longer.
        **options: `render_mode`, and the fields of `Options`.
    """
    env = gymnasium.make(_registered_id(name), max_episode_steps=-1, seed=seed, **options)
    steps = _set_length(env.unwrapped, max_episode_steps)
    return env if steps is None else gymnasium.wrappers.TimeLimit(env, steps)


def make_vec(
    name: str, num_envs: int, seed: int | None = None, max_episode_steps: int | None = None, **options: Any
) -> Any:
    """Returns a task's `VectorEnv`. It takes what `make` does, and `autoreset_mode` and `num_threads`."""
    if isinstance(name, list | tuple):
        raise TypeError("make_vec takes one task's name. For several tasks at once, call gym.make_mixed(tasks).")
    if "vectorization_mode" in options:
        raise ValueError("This gives the native vector environment. For a vectorization_mode, call gymnasium.make_vec.")
    envs: Any = gymnasium.make_vec(_registered_id(name), num_envs, seed=seed, max_episode_steps=None, **options)
    del envs.spec.kwargs["max_episode_steps"]  # it would overrule the spec's own, in one made from that
    envs.spec.max_episode_steps = _set_length(envs, max_episode_steps)
    return envs


def make_mixed(
    tasks: Iterable[Any],
    envs_per_task: int = 1,
    seed: int | None = None,
    max_episode_steps: int | None = None,
    **options: Any,
) -> MixedVectorEnv:
    """Returns `suite.load_mixed`'s batch as a `VectorEnv`. The other arguments are those of `make_vec`."""
    envs = MixedVectorEnv(tasks, envs_per_task, seed, **options)
    set_step_limit(envs.dm_env, max_episode_steps)
    return envs


def _set_length(env: Any, steps: int | None) -> int | None:
    """Returns the length of the episodes of a single or vector environment, once it is set to `steps`."""
    parts: Any = env.envs if isinstance(env, gymnasium.vector.SyncVectorEnv) else [env]
    dm_envs = [part.unwrapped.dm_env for part in parts]
    own = getattr(dm_envs[0], "step_limit", None)
    for dm_env in dm_envs:
        set_step_limit(dm_env, steps)
    if steps is not None and own is not None and (steps == -1 or steps >= own):
        env.spec.kwargs["step_limit"] = steps  # a spec's max_episode_steps can only shorten the task's episodes
    return getattr(dm_envs[0], "step_limit", None)


def _id_of(task_name: str) -> str:
    return f"mj_control/{task_name}-v0"


def _registered_id(name: str) -> str:
    register_tasks()  # for domains that were put straight into `suite._DOMAINS`
    domain, task = tasks.parse_task(name)
    if tasks.is_manipulation(domain):
        register_manipulation_tasks()
    return _id_of(f"{domain}-{task}")
