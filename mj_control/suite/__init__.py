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
from collections.abc import Callable, Collection, Iterable, Mapping
from types import MappingProxyType, ModuleType
from typing import Any

from mj_control import batch
from mj_control.batch import asynchronous, building, relabelling
from mj_control.batch.mixed import building as mixing
from mj_control.rl.control import Environment
from mj_control.suite import base, extras, task_names, wrappers
from mj_control.suite.base import Kwargs, Seed
from mj_control.suite.task_names import AmbiguousTaskError as AmbiguousTaskError
from mj_control.suite.task_names import UnknownTaskError as UnknownTaskError
from mj_control.utils import containers, spelling

TaskList = tuple[tuple[str, str], ...]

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
    factory = find_factory(domain_name, task_name)
    arguments = _with_seed(task_kwargs, seed)
    if environment_kwargs is not None:
        arguments["environment_kwargs"] = environment_kwargs
    spelling.check_keywords(f"keyword in the task_kwargs of {domain_name}-{task_name}:", arguments, factory)
    env: Environment = factory(**arguments)
    env.task.visualize_reward = visualize_reward
    bare, seed = wrappers.base.unwrapped(env), arguments.pop("random", None)
    if isinstance(bare, Environment):
        bare.set_origin(name=f"{domain_name}-{task_name}", seed=seed if type(seed) is int else None)
        if not is_built_in(factory) and "random" in inspect.signature(factory).parameters:
            # A user's factory may use the seed for anything.
            bare.set_origin(rebuild=functools.partial(_rebuilt, domain_name, task_name, arguments))
    return env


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
    """Returns `num_envs` environments that step together. Row i is the one that `load` gives at `seed + i`.

    By default the seed comes from the operating system, and there is a thread for each core that this process may use.
    The other arguments are those of `load`.
    """
    if any(isinstance(name, Collection) and not isinstance(name, str) for name in (domain_name, task_name)):
        raise TypeError("load_batch takes one task. For several in one batch, call suite.load_mixed(tasks).")
    if task_name is None or num_envs is None:
        raise TypeError('load_batch needs a domain, a task and num_envs, as in load_batch("walker", "walk", 16).')
    arguments = _with_seed(task_kwargs, seed)
    seed = arguments.pop("random", None)
    task = _ingredient(domain_name, task_name, arguments, environment_kwargs, visualize_reward)
    return batch.build(task.make_env, num_envs, seed, num_threads, seed_reaches_only_task=task.is_ours)


def load_mixed(
    tasks: Iterable[str | tuple[str, str]],
    envs_per_task: int = 1,
    seed: int | None = None,
    num_threads: int | None = None,
    task_kwargs: Kwargs = None,
    environment_kwargs: Kwargs = None,
    visualize_reward: bool = False,
) -> batch.MixedEnvironment:
    """Returns one batch of different tasks, with flat and padded observations and actions.

    `tasks` are (domain, task) pairs or names, such as `MT30`. Each has `envs_per_task` rows, in the order given, and
    row i is its task at `seed + i`. The other arguments are those of `load_batch`, and go to every task.
    """
    if isinstance(tasks, str | set | frozenset):
        raise TypeError(f"load_mixed takes a list of tasks, whose order is that of the rows, not {tasks!r}.")
    arguments = _with_seed(task_kwargs, seed)
    seed = arguments.pop("random", None)
    pairs = [parse_task(task if isinstance(task, str) else "-".join(task)) for task in tasks]
    ingredients = [_ingredient(*pair, arguments, environment_kwargs, visualize_reward) for pair in pairs]
    return mixing.build(ingredients, envs_per_task, seed, num_threads)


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

    `wrap` puts wrappers, such as `wrappers.from_pixels`, on each of the plain batches that hold the rows. The other
    arguments are those of `load_batch`.
    """
    if not callable(wrap):
        raise TypeError(f"wrap must be a function of a batch, such as wrappers.from_pixels, not {wrap!r}.")
    arguments = _with_seed(task_kwargs, seed)
    seed, options = arguments.pop("random", None), (num_threads, arguments, environment_kwargs, visualize_reward)
    task = _ingredient(domain_name, task_name, *options[1:])
    seeds, threads = building.seeds_and_threads(num_envs, seed, num_threads)
    groups = asynchronous.groups_of(len(seeds), batch_size)
    building.require_room_for_parts([(task.make_env, seeds[rows[0]], len(rows)) for rows in groups], threads)

    def make_batch(rows: int, first_seed: int) -> Any:
        return wrap(load_batch(domain_name, task_name, rows, first_seed, *options))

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
    """Returns a task's rewards and observations at stored `physics.get_state()` vectors, with their leading axes.

    `actions` holds the one that led to each state. Without `observe`, only the rewards are computed. If either depends
    on something that these arrays do not hold, such as a target that each start moves, a ValueError says what.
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


def tasks_tagged(tag: str | None, *, extras: bool = False) -> TaskList:
    """Returns the tasks that have a tag, or all for None. Tasks that were added a moment ago are among them.

    TD-MPC2's and URLB's follow with `extras`, and for their own tags, "tdmpc2" and "urlb", unless a user's task has it.
    """
    known = sorted({tag for domain in (*_DOMAINS.values(), *_EXTRA_DOMAINS.values()) for tag in domain.SUITE.tags()})
    if tag is not None and tag not in known:
        raise ValueError(spelling.unknown("tag", tag, known))
    tasks = _get_tasks(tag)
    return tuple(dict.fromkeys(tasks + _tasks_in(_EXTRA_DOMAINS, tag))) if extras or not tasks else tasks


def parse_task(name: str) -> tuple[str, str]:
    """Returns the (domain, task) of "walker-walk", "Walker Walk", "walker_walk", "dmc:walker-walk" or a Gymnasium id.

    It raises an `UnknownTaskError` unless the name fits exactly one task.
    """
    return task_names.match_task(name, _get_tasks(None), _tasks_in(_EXTRA_DOMAINS, None))


def canonical_task(name: str) -> str:
    """Returns the spelling that is shown and stored, such as "walker-walk", of any that `parse_task` takes."""
    return "-".join(parse_task(name))


def canonical_domain(name: str) -> str:
    """Returns "ball_in_cup" for that, "Ball in cup" or "cup"."""
    return task_names.match_domain(name, _DOMAINS, _EXTRA_DOMAINS)


def domains(*, extras: bool = False) -> Mapping[str, Any]:
    """Returns each domain's module by its name, those of users included, and with `extras`, TD-MPC2's and URLB's."""
    return MappingProxyType({**_DOMAINS, **_EXTRA_DOMAINS} | _DOMAINS if extras else _DOMAINS)


def find_tasks(domain_name: str, task_name: str) -> containers.TaggedTasks:
    """Returns the `SUITE` that holds a task. A user's domain comes before an extra one of the same name."""
    suites = [group[domain_name].SUITE for group in (_DOMAINS, _EXTRA_DOMAINS) if domain_name in group]
    if not suites:
        raise ValueError(spelling.unknown("domain", domain_name, [*_DOMAINS, *_EXTRA_DOMAINS]))
    for tasks in suites:
        if task_name in tasks:
            return tasks
    hint = task_names.among_extras(f"{domain_name}-{task_name}", _tasks_in(_EXTRA_DOMAINS, None))
    raise ValueError(spelling.unknown(f"{domain_name} task", task_name, suites[0]) + hint)


def find_factory(domain_name: str, task_name: str) -> containers.Factory:
    """Returns the function that builds a task's environment."""
    return find_tasks(domain_name, task_name)[task_name]


_find_factory = find_factory  # the name in 0.1


def is_built_in(factory: containers.Factory) -> bool:
    """Returns whether a task's factory comes with the suite, and is not a user's."""
    return getattr(factory, "__module__", "").startswith(f"{__name__}.")


def _ingredient(domain_name: str, task_name: str, *arguments: Any) -> mixing.Ingredient:
    ours = is_built_in(find_factory(domain_name, task_name))
    return mixing.Ingredient(
        f"{domain_name}-{task_name}", lambda seed: load(domain_name, task_name, *arguments, seed=seed), ours
    )


def _rebuilt(domain_name: str, task_name: str, arguments: Mapping[str, Any], seed: int) -> Environment:
    """Finds the factory by name, so that an environment pickles even if its factory does not."""
    return wrappers.base.unwrapped(base.rebuilt(find_factory(domain_name, task_name), arguments, seed))


def _with_seed(task_kwargs: Mapping[str, Any] | None, seed: Seed) -> dict[str, Any]:
    arguments = dict(task_kwargs or {})
    if seed is not None:
        if arguments.get("random") is not None:
            raise ValueError("Give seed or task_kwargs['random'], not both.")
        arguments["random"] = seed
    return arguments


def _get_tasks(tag: str | None) -> TaskList:
    return _tasks_in(_DOMAINS, tag)


def _tasks_in(modules: Mapping[str, Any], tag: str | None) -> TaskList:
    return tuple(
        (name, task)
        for name, domain in sorted(modules.items())
        for task in (domain.SUITE if tag is None else domain.SUITE.tagged(tag))
    )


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

_EXTRA_DOMAINS: dict[str, Any] = _find_domains(extras.__name__, extras.__path__)
TDMPC2: TaskList = _tasks_in(_EXTRA_DOMAINS, "tdmpc2")
URLB: TaskList = _tasks_in(_EXTRA_DOMAINS, "urlb")
MT30: TaskList = extras.MT30
