"""The tasks that this package serves: the suite's, and with the extra `manipulation`, dm_control's own."""

import pkgutil
from typing import Any

from mj_control import suite
from mj_control.suite import task_names

_MANIPULATION = "manipulation"
_NOT_FOR_MANIPULATION = (
    *("task_kwargs", "environment_kwargs", "visualize_reward"),
    *("distractions", "physics", "random_physics", "pushes"),
)


def parse_task(name: str) -> tuple[str, str]:
    """As `suite.parse_task`, but it knows the manipulation tasks too."""
    try:
        return suite.parse_task(name)
    except task_names.ManipulationTaskError:
        pass  # outside this block, so that a missing extra is one error and not two
    return task_names.match_task(name, manipulation_tasks())


def tasks_named(name: str) -> list[str]:
    """Returns the one task of a name such as "walker-walk", or all those of a domain such as "walker"."""
    try:
        return ["-".join(parse_task(name))]
    except suite.AmbiguousTaskError:
        raise
    except suite.UnknownTaskError as error:
        unknown = error
    try:
        domain = task_names.match_domain(name, {*suite.domains(), _MANIPULATION}, suite.domains(extras=True))
    except suite.AmbiguousTaskError:
        raise
    except suite.UnknownTaskError:
        raise unknown from None
    pairs = manipulation_tasks() if is_manipulation(domain) else suite.tasks_tagged(None, extras=True)
    if names := ["-".join(pair) for pair in pairs if pair[0] == domain]:
        return names
    raise suite.UnknownTaskError(f"The domain {domain!r} has no tasks. Add some with `@SUITE.add()`.")


def is_manipulation(domain: str) -> bool:
    """A user's domain of that name comes first."""
    return domain == _MANIPULATION and domain not in suite.domains()


def manipulation_tasks() -> list[tuple[str, str]]:
    return [(_MANIPULATION, task) for task in _from_compat("task_names")()]


def manipulation_episode_steps() -> int:
    return _from_compat("EPISODE_STEPS")


def load(domain: str, task: str, config: suite.EnvConfig, seed: int | None) -> Any:
    """Returns a task's `dm_env.Environment`, as the config describes it."""
    if not is_manipulation(domain):
        return with_task(config, f"{domain}-{task}").load(seed)
    if given := [name for name in config.fields() if name in _NOT_FOR_MANIPULATION]:
        raise ValueError(f"dm_control's manipulation tasks take no {given[0]}. Leave it out.")
    env = _from_compat("Environment")(task, seed)
    env.step_limit = config.step_limit or env.step_limit
    return config.wrap(env)


def with_task(config: suite.EnvConfig, task: str) -> suite.EnvConfig:
    if config.task not in (None, suite.canonical_task(task)):
        raise ValueError(f"This is {task}, but its config is of {config.task}. Call mj_control.gym.make(config).")
    return config.replace(task=task)


def _from_compat(name: str) -> Any:
    """By an entry point, since only `compat` may import dm_control, and that is a later layer."""
    return pkgutil.resolve_name(f"mj_control.compat.manipulation:{name}")
