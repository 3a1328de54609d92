"""The tasks, and the lists of them.

Attributes:
    ALL_TASKS: Every (domain, task) pair.
    BENCHMARKING, EASY, HARD, NO_REWARD_VIZ: The pairs with that tag.
    EXTRA, REWARD_VIZ: The pairs that are not in BENCHMARKING, and those not in NO_REWARD_VIZ.
    TASKS_BY_DOMAIN: The names of each domain's tasks.
    TDMPC2, URLB: The tasks that those papers added, which are in none of the lists above.
    MT30: TD-MPC2's multi-task set, in its order.
"""

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Collection, Iterable
from types import ModuleType
from typing import Any

from mj_control import batch
from mj_control.batch import asynchronous, building, relabelling
from mj_control.rl.control import Environment
from mj_control.suite import base as base
from mj_control.suite import extras, registry
from mj_control.suite import wrappers as wrappers
from mj_control.suite.base import Kwargs, Seed
from mj_control.suite.config import EnvConfig as EnvConfig
from mj_control.suite.config import split_seed
from mj_control.suite.registry import TaskList
from mj_control.suite.registry import canonical_domain as canonical_domain
from mj_control.suite.registry import canonical_task as canonical_task
from mj_control.suite.registry import domains as domains
from mj_control.suite.registry import find_factory as find_factory
from mj_control.suite.registry import find_tasks as find_tasks
from mj_control.suite.registry import is_built_in as is_built_in
from mj_control.suite.registry import parse_task as parse_task
from mj_control.suite.registry import tasks_tagged as tasks_tagged
from mj_control.suite.task_names import AmbiguousTaskError as AmbiguousTaskError
from mj_control.suite.task_names import UnknownTaskError as UnknownTaskError
from mj_control.utils import containers, migrating

__getattr__ = migrating.for_pickles(__name__, _rebuilt="compat.migrations.pickles:_rebuilt")

ALL_TASKS: TaskList
BENCHMARKING: TaskList
EASY: TaskList
HARD: TaskList
EXTRA: TaskList
NO_REWARD_VIZ: TaskList
REWARD_VIZ: TaskList
TASKS_BY_DOMAIN: dict[str, tuple[str, ...]]


def load(
    domain_name: str,
    task_name: str,
    task_kwargs: Kwargs = None,
    environment_kwargs: Kwargs = None,
    visualize_reward: bool = False,
    *,
    seed: Seed = None,
) -> Environment:
    """Returns the environment of a task.

    Args:
        domain_name: Such as "cartpole".
        task_name: Such as "balance".
        task_kwargs: For the task's factory, such as `time_limit` in seconds, or `random`, a seed or a RandomState.
        environment_kwargs: For `rl.control.Environment`, such as `flat_observation`.
        visualize_reward: Whether colours brighten with the reward.
        seed: Short for `task_kwargs={"random": seed}`.
    """
    config, seed = _config(domain_name, task_name, task_kwargs, environment_kwargs, visualize_reward, seed)
    return config.load(seed)


build_environment = load


def load_batch(
    domain_name: str,
    task_name: str | None = None,
    num_envs: int | None = None,
    seed: int | None = None,
    num_threads: int | None = None,
    task_kwargs: Kwargs = None,
    environment_kwargs: Kwargs = None,
    visualize_reward: bool = False,
) -> batch.BatchEnvironment:
    """Returns a batch of `num_envs` environments. Environment i is the one that `load` gives with the seed `seed + i`.

    By default the seed comes from the operating system, and there is a thread for each core that this process may use.
    The other arguments are those of `load`.
    """
    if any(isinstance(name, Collection) and not isinstance(name, str) for name in (domain_name, task_name)):
        raise TypeError("load_batch takes one task. For several in one batch, call suite.load_mixed(tasks).")
    if task_name is None or num_envs is None:
        raise TypeError('load_batch needs a domain, a task and num_envs, as in load_batch("walker", "walk", 16).')
    config, first_seed = _config(domain_name, task_name, task_kwargs, environment_kwargs, visualize_reward, seed)
    return config.load_batch(num_envs, first_seed, num_threads)


def load_mixed(
    tasks: Iterable[str | tuple[str, str]],
    envs_per_task: int = 1,
    seed: int | None = None,
    num_threads: int | None = None,
    task_kwargs: Kwargs = None,
    environment_kwargs: Kwargs = None,
    visualize_reward: bool = False,
) -> batch.MixedEnvironment:
    """Returns one batch of different tasks, whose observations and actions are flat and padded to one size.

    `tasks` is a list of names or (domain, task) pairs, such as `MT30`. Each task has `envs_per_task` environments, in
    that order. Environment i has the seed `seed + i`. The other arguments are those of `load_batch`.
    """
    config, first_seed = _config(None, None, task_kwargs, environment_kwargs, visualize_reward, seed)
    return config.load_mixed(tasks, envs_per_task, first_seed, num_threads)


def load_async(
    domain_name: str,
    task_name: str,
    num_envs: int,
    batch_size: int,
    seed: int | None = None,
    num_threads: int | None = None,
    task_kwargs: Kwargs = None,
    environment_kwargs: Kwargs = None,
    visualize_reward: bool = False,
    *,
    wrap: Callable[[Any], Any] = lambda envs: envs,
) -> asynchronous.AsyncBatch:
    """Returns `num_envs` environments that `recv` hands out `batch_size` at a time, while the others are simulated.

    `wrap` puts wrappers, such as `wrappers.from_pixels`, on each of the ordinary batches that hold the rows. The other
    arguments are those of `load_batch`.
    """
    if not callable(wrap):
        raise TypeError(f"wrap must be a function of a batch, such as wrappers.from_pixels, not {wrap!r}.")
    config, seed = _config(domain_name, task_name, task_kwargs, environment_kwargs, visualize_reward, seed)
    seeds, threads = building.seeds_and_threads(num_envs, seed, num_threads)
    groups = asynchronous.groups_of(len(seeds), batch_size)
    building.require_room_for_parts([(config.load_bare, seeds[rows[0]], len(rows)) for rows in groups], threads)

    def make_batch(rows: int, first_seed: int) -> Any:
        return wrap(config.load_batch(rows, first_seed, num_threads))

    return asynchronous.AsyncBatch(make_batch, num_envs, batch_size, seeds[0])


def relabel(
    domain_name: str,
    task_name: str,
    states: Any,
    actions: Any = None,
    *,
    observe: bool = True,
    num_threads: int | None = None,
    task_kwargs: Kwargs = None,
    environment_kwargs: Kwargs = None,
) -> relabelling.Relabelled:
    """Computes a task's rewards and observations for stored states, such as those of an offline data set.

    `states` are vectors from `physics.get_state()`, with any leading axes. `actions` has the action that led to each.
    With `observe=False`, only the rewards are computed. If the results depend on something that these arrays do not
    hold, such as a target that each reset moves, a ValueError names it.
    """
    factory = find_factory(domain_name, task_name)
    seed = 0 if "random" in inspect.signature(factory).parameters else None
    arguments = {name: value for name, value in (task_kwargs or {}).items() if name != "random"}
    make_env = functools.partial(load, domain_name, task_name, arguments, environment_kwargs, seed=seed)
    key = factory if is_built_in(factory) and not arguments and not environment_kwargs else None
    return relabelling.relabel(make_env, f"{domain_name}-{task_name}", states, actions, observe, num_threads, key)


def register_domain(name: str, module: Any) -> None:
    """Adds a domain of your own to the lists, and lets `load` find it. `module.SUITE` holds its tasks."""
    if not isinstance(getattr(module, "SUITE", None), containers.TaggedTasks):
        raise TypeError(f"A domain needs `SUITE = containers.TaggedTasks()`, and {module!r} has none.")
    if not isinstance(name, str) or not name.isidentifier():
        raise ValueError(f"A domain's name is made of letters, digits and underscores, which {name!r} is not.")
    if _DOMAINS.setdefault(name, module) is not module:
        raise ValueError(f"A domain named {name!r} exists already. Choose another name.")
    _list_tasks()
    containers.announce_change()


def _config(
    domain: str | None, task: str | None, task_kwargs: Kwargs, environment_kwargs: Kwargs, colours: bool, seed: Any
) -> tuple[EnvConfig, Any]:
    """Returns the config of `load`'s arguments, and the seed, which may be among the `task_kwargs`."""
    arguments, seed = split_seed(task_kwargs, seed)
    if domain is not None and task is not None:
        find_factory(domain, task)  # here, unlike in a config, both are spelt exactly
    name = None if domain is None else f"{domain}-{task}"
    return EnvConfig(name, arguments, environment_kwargs, colours), seed


def _get_tasks(tag: str | None) -> TaskList:
    return registry.tasks_in(_DOMAINS, tag)


def _get_tasks_by_domain(tasks: Iterable[tuple[str, str]]) -> dict[str, tuple[str, ...]]:
    by_domain: dict[str, tuple[str, ...]] = {}
    for domain, task in tasks:
        by_domain[domain] = (*by_domain.get(domain, ()), task)
    return by_domain


def _list_tasks() -> None:
    global ALL_TASKS, BENCHMARKING, EASY, HARD, EXTRA, NO_REWARD_VIZ, REWARD_VIZ, TASKS_BY_DOMAIN
    ALL_TASKS = _get_tasks(None)
    BENCHMARKING = _get_tasks("benchmarking")
    EASY = _get_tasks("easy")
    HARD = _get_tasks("hard")
    NO_REWARD_VIZ = _get_tasks("no_reward_visualization")
    EXTRA = tuple(sorted(set(ALL_TASKS) - set(BENCHMARKING)))
    REWARD_VIZ = tuple(sorted(set(ALL_TASKS) - set(NO_REWARD_VIZ)))
    TASKS_BY_DOMAIN = _get_tasks_by_domain(ALL_TASKS)


def _find_domains(package: str, path: Iterable[str]) -> dict[str, ModuleType]:
    modules = {name: importlib.import_module(f"{package}.{name}") for _, name, _ in pkgutil.iter_modules(path)}
    return {name: module for name, module in modules.items() if hasattr(module, "SUITE")}


_DOMAINS: dict[str, Any] = _find_domains(__name__, __path__)
_list_tasks()

registry.EXTRA_DOMAINS |= _find_domains(extras.__name__, extras.__path__)
TDMPC2: TaskList = registry.tasks_in(registry.EXTRA_DOMAINS, "tdmpc2")
URLB: TaskList = registry.tasks_in(registry.EXTRA_DOMAINS, "urlb")
MT30: TaskList = extras.MT30
