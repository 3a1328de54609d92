"""The tasks' entries in Gymnasium's registry, and the short way to make them."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import gymnasium

from mj_control import suite, versions
from mj_control.gym import tasks
from mj_control.gym.adapter import set_step_limit
from mj_control.suite import EnvConfig
from mj_control.utils import migrating

__getattr__ = migrating.for_pickles(__name__, _UsersSpec="compat.migrations.pickles:_UsersSpec")


def register_tasks() -> None:
    """Registers the tasks that are not yet. It runs at import, and whenever a domain or a task is added.

    They have no `max_episode_steps`, which would cut a longer `time_limit` short. A task ends its own episodes.
    """
    for domain, task in suite.tasks_tagged(None, extras=True):
        if _id_of(name := f"{domain}-{task}") not in gymnasium.registry and task.isidentifier():
            entry_points: Any = {"entry_point": "mj_control.gym:Env", "vector_entry_point": "mj_control.gym:VectorEnv"}
            gymnasium.register(_id_of(name), kwargs={"task": name}, **entry_points)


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


def make(name: str | EnvConfig, seed: int | None = None, max_episode_steps: int | None = None, **options: Any) -> Any:
    """Returns a task's `gymnasium.Env`, whose spec gives the true length of its episodes.

    Args:
        name: Such as "dmc:walker-walk", "walker-walk" or "mj_control/walker-walk-v0". With the extra `manipulation`,
            also one of dm_control's own, such as "dmc:manipulation-reach_site_features". Or an `EnvConfig`.
        seed: For the first reset and for the action space.
        max_episode_steps: The length of an episode in actions, in place of the task's own. It may be longer.
        **options: The fields of `EnvConfig`, and `render_mode`, `render_height`, `render_width`, `videos` and `colors`.
    """
    unlimited = dataclasses.replace(gymnasium.spec(_registered_id(name)), max_episode_steps=None)
    env = gymnasium.make(unlimited, seed=seed, **_keywords_of(name), **options)
    steps = _set_length(env.unwrapped, max_episode_steps)
    return env if steps is None else gymnasium.wrappers.TimeLimit(env, steps)


def make_vec(
    name: str | EnvConfig, num_envs: int, seed: int | None = None, max_episode_steps: int | None = None, **options: Any
) -> Any:
    """Returns a task's `VectorEnv`. It takes what `make` does, and these options.

    `autoreset_mode` is Gymnasium's, and `num_threads` the batch's. With `tensors="torch"` it takes and returns
    PyTorch's tensors. With `engine="warp"` or `"mjx"`, JAX steps the rows on its default device.
    """
    versions.require_vector_interface()
    if isinstance(name, list | tuple):
        raise TypeError("make_vec takes one task's name. For several tasks at once, call gym.make_mixed(tasks).")
    if "vectorization_mode" in options:
        raise ValueError(
            "mj_control.gym.make_vec always gives our own vector environment. To choose a vectorization_mode, call "
            "gymnasium.make_vec."
        )
    envs: Any = gymnasium.make_vec(
        _registered_id(name), num_envs, seed=seed, max_episode_steps=None, **_keywords_of(name), **options
    )
    del envs.spec.kwargs["max_episode_steps"]  # it would overrule the spec's own, in one made from that
    steps = _set_length(envs, max_episode_steps)
    if isinstance(envs, gymnasium.vector.SyncVectorEnv) and envs.spec:  # whose spec does not follow it
        envs.spec.max_episode_steps = steps
    return envs


def make_mixed(
    tasks: Iterable[Any],
    envs_per_task: int = 1,
    seed: int | None = None,
    max_episode_steps: int | None = None,
    **options: Any,
) -> Any:
    """Returns `suite.load_mixed`'s batch as a `VectorEnv`. The other arguments are those of `make_vec`."""
    from mj_control.gym.vector import MixedVectorEnv

    envs = MixedVectorEnv(tasks, envs_per_task, seed, **options)
    set_step_limit(envs.dm_env, max_episode_steps)
    return envs


def _set_length(env: Any, steps: int | None) -> int | None:
    """Returns the length of the episodes of a single or vector environment, once it is set to `steps`."""
    parts: Any = env.envs if isinstance(env, gymnasium.vector.SyncVectorEnv) else [env]
    dm_envs = [part.unwrapped.dm_env for part in parts]
    for dm_env in dm_envs:
        set_step_limit(dm_env, steps)
    return getattr(dm_envs[0], "step_limit", None)


def _id_of(task_name: str) -> str:
    return f"mj_control/{task_name}-v0"


def _keywords_of(name: str | EnvConfig) -> dict[str, Any]:
    return {"config": name} if isinstance(name, EnvConfig) else {}


def _registered_id(name: str | EnvConfig) -> str:
    if not isinstance(name, str | EnvConfig):
        raise TypeError(f"Give a task's name, such as 'walker-walk', or a suite.EnvConfig, not {name!r}.")
    register_tasks()  # for domains that were put straight into `suite._DOMAINS`
    domain, task = tasks.parse_task(name.required_task if isinstance(name, EnvConfig) else name)
    if tasks.is_manipulation(domain):
        register_manipulation_tasks()
    return _id_of(f"{domain}-{task}")
