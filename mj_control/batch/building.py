"""Choosing the backend that suits a task, and saying why if that is the slow one."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from mj_control.batch import verifier
from mj_control.batch.backend import SEEDS, NotVectorizableError, require
from mj_control.batch.environment import BatchEnvironment, check_seed
from mj_control.batch.looped import LoopedBackend
from mj_control.batch.multi_task import MixedEnvironment
from mj_control.batch.multi_task_backends import JoinedBatches, JoinedSingles
from mj_control.batch.threaded import filling, requirements
from mj_control.batch.threaded.backend import Checks, ThreadedBackend
from mj_control.batch.threaded.simulations import STRUCTURE_BYTES
from mj_control.mujoco.physics import Physics
from mj_control.mujoco.source import shared_textures
from mj_control.rl import control, wrapping
from mj_control.rl.control import Environment
from mj_control.rl.observations import flat_entries
from mj_control.utils import memory, serialization, warning, workers
from mj_control.utils.validation import check_int

MAX_ENVS = 1 << 20
MAX_THREADS = 1024
MAX_TASKS = 1024

_VERIFIED_ROWS = 3
_MOST_SINGLES = 4  # for each task. A batch's Python takes about as long as that of so many single environments.


def build(
    make_env: Callable[[int], Environment],
    num_envs: int,
    seed: int | None = None,
    num_threads: int | None = None,
    seed_reaches_only_task: bool = False,
) -> BatchEnvironment:
    """Returns a batch whose row i is `make_env(seed + i)`.

    Args:
        make_env: Builds a single environment from an integer seed.
        num_envs: The number of rows.
        seed: That of row 0. By default it comes from the operating system.
        num_threads: By default, one for each core that this process may use.
        seed_reaches_only_task: A promise that `make_env` uses the seed for nothing but `task.random`. If it draws
            nothing from that, one call then serves for all rows.
    """
    seeds, num_threads = seeds_and_threads(num_envs, seed, num_threads)
    with shared_textures():
        try:
            return BatchEnvironment(_vectorized(make_env, seeds, num_threads, seed_reaches_only_task), seeds[0])
        except NotVectorizableError as error:
            why_looped = str(error)
        example = make_env(seeds[0])
        example.reset()
        if not _uses_textures(example):
            return BatchEnvironment(_looped(make_env, example, seeds, num_threads, why_looped), seeds[0])
    return BatchEnvironment(_looped(make_env, example, seeds, num_threads, why_looped), seeds[0])


def build_mixed(
    configs: Sequence[Any], envs_per_task: int, seed: int | None, num_threads: int | None
) -> MixedEnvironment:
    """Returns a batch of several tasks. `configs` has a `suite.EnvConfig` for each."""
    check_int("The number of tasks", len(configs), 1, MAX_TASKS)
    count = check_int("envs_per_task", envs_per_task, 1, MAX_ENVS // len(configs))
    seeds, num_threads = seeds_and_threads(count * len(configs), seed, num_threads)
    names, firsts = [config.task for config in configs], list(zip(configs, seeds[::count], strict=True))
    if count > _MOST_SINGLES:
        require_room_for_parts([(config.load_bare, first, count) for config, first in firsts], num_threads)
        batches = [config.load_bare_batch(count, first, num_threads) for config, first in firsts]
        return MixedEnvironment(names, JoinedBatches(batches, num_threads), seeds.start)

    memory.require_room("environments", len(seeds), 2 * STRUCTURE_BYTES)
    envs, sizes = [], []
    with shared_textures():  # which our tasks leave alone
        ours = {first: _singles(config, first, count) for config, first in firsts if config.is_built_in}
    for config, first in firsts:
        own_envs, size = ours.get(first) or _singles(config, first, count)
        envs += own_envs
        sizes += [size] * count
    return MixedEnvironment(names, JoinedSingles(envs, sizes, num_threads), seeds.start)


def verify_declaration(make_env: Callable[[int], Environment], seeds: Sequence[int], persistent: bool = False) -> None:
    """Raises a NotVectorizableError if a few rows of a vectorized batch are seen to differ from single environments."""
    seeds = [seeds[row % len(seeds)] for row in range(_VERIFIED_ROWS)]  # the factory may know no others
    try:
        first = make_env(seeds[0])
        require(requirements.unsupported_code(first) or requirements.unsupported_model(first.physics.model.ptr))
        backend = _threaded(first, map(make_env, seeds), seeds, 1, Checks.ALL_ROWS, persistent)
        with BatchEnvironment(backend, seeds[0]) as envs:
            verifier.verify(envs, [make_env(seed) for seed in seeds])
    except NotVectorizableError:
        raise
    except Exception as error:  # if it is none of the batch's doing, the loop will meet it too, and raise it
        raise NotVectorizableError(f"it raised {error!r} when it was tried.") from error


def seeds_and_threads(num_envs: int, seed: int | None, num_threads: int | None) -> tuple[range, int]:
    """Checks these arguments of `build`, and returns the rows' seeds and the number of threads."""
    num_envs = check_int("num_envs", num_envs, 1, MAX_ENVS)
    num_threads = workers.usable_cores() if num_threads is None else num_threads
    num_threads = min(check_int("num_threads", num_threads, 1, MAX_THREADS), num_envs)
    memory.require_addresses("threads", num_threads, requirements.STACK_BYTES)
    seed = secrets.randbelow(SEEDS - num_envs) if seed is None else seed
    check_seed(seed, num_envs)
    return range(int(seed), int(seed) + num_envs), num_threads


def require_room_for_parts(parts: Iterable[tuple[Callable[[int], Environment], int, int]], num_threads: int) -> None:
    """Refuses a batch of several parts before the first is built. Each is a `make_env`, a seed and a number of rows.

    A part's own check would not do, since the parts before it take most of their memory only when they are reset.
    """
    rows, sizes, addresses = 0, 0, []
    with shared_textures():
        for make_env, seed, count in parts:
            env = wrapping.unwrapped(make_env(seed))
            if isinstance(env, control.Environment) and isinstance(env.physics, Physics):
                watcher, before = env.physics.model_watcher, env.physics.model_watcher.read()
                env.reset()
                rows, sizes = rows + count, sizes + count * requirements.row_bytes(env, watcher.changes_since(before))
                addresses.append(requirements.address_bytes(env, min(num_threads, count)))
    if rows:
        memory.require_room("environments", rows, sizes // rows)
        advice = "Ask for fewer tasks, rows or threads"
        memory.require_addresses("parts of a batch", len(addresses), (sum(addresses) + sizes) // len(addresses), advice)


def require_room_for_singles(env: Environment, count: int) -> None:
    """Refuses `count` single environments like this one."""
    model, data = getattr(env.physics, "model", None), getattr(env.physics, "data", None)
    size = 2 * STRUCTURE_BYTES + getattr(model, "nbuffer", 0) + getattr(data, "nbuffer", 0)
    memory.require_room("environments", count, size)
    memory.require_addresses("environments", count, size + getattr(data, "narena", 0))


def _vectorized(
    make_env: Callable[[int], Environment], seeds: range, num_threads: int, seed_reaches_only_task: bool
) -> ThreadedBackend:
    first = make_env(seeds[0])
    require(requirements.unsupported_code(first) or requirements.unsupported_model(first.physics.model.ptr))
    if _uses_textures(first):
        require("it uses the model's textures, which the environments of a vectorized batch share.")
    checks = Checks.needed_by(first, seed_reaches_only_task and _starts_with_our_code(first))
    persistent = requirements.should_persist(first, len(seeds))
    if checks is not Checks.NOTHING:
        verify_declaration(make_env, seeds, persistent)
    rows_are_copies = seed_reaches_only_task and _has_not_drawn(first.task.random, seeds[0])
    return _threaded(first, None if rows_are_copies else map(make_env, seeds), seeds, num_threads, checks, persistent)


def _threaded(
    first: Environment,
    rows: Iterable[Any] | None,
    seeds: Sequence[int],
    num_threads: int,
    checks: Checks,
    persistent: bool,
) -> ThreadedBackend:
    """`first` becomes the prototype. `rows` has the environment of each row, or is None if they are copies of it."""
    example = filling.started_copy(first)
    simulations = filling.new_simulations(first, example, len(seeds), num_threads, persistent)
    if rows is None:
        tasks = filling.copied_rows(first, seeds, simulations)
    else:
        tasks = filling.built_rows(first, rows, simulations)
    return ThreadedBackend(first, example, simulations, tasks, checks)


def _looped(
    make_env: Callable[[int], Environment], example: Environment, seeds: range, num_threads: int, why_looped: str
) -> LoopedBackend:
    first = make_env(seeds[0])
    require_room_for_singles(first, len(seeds))
    warning.warn(f"This batch runs its environments one by one, which is slower, because {why_looped}")
    return LoopedBackend([first, *map(make_env, seeds[1:])], example, num_threads, why_looped)


def _singles(config: Any, first_seed: int, count: int) -> tuple[list[Any], int]:
    """Returns so many environments of a task, and how many numbers each observes."""
    example = config.load_bare(first_seed)
    require_room_for_singles(example, count + 1)  # and the next task's example
    size = sum(map(np.size, flat_entries(example.reset().observation)))
    return [config.load_bare(seed) for seed in range(first_seed, first_seed + count)], size


def _starts_with_our_code(env: Environment) -> bool:
    classes = type(env.task), type(env.physics), getattr(env.task.initialize_episode, "__func__", None)
    return all(getattr(code, "__module__", "").startswith("mj_control.") for code in classes)


def _uses_textures(env: Environment) -> bool:
    """Such a task may edit them, so its rows must not share theirs."""
    return getattr(getattr(env.physics, "model", None), "has_used_textures", False)


def _has_not_drawn(generator: np.random.RandomState, seed: int) -> bool:
    return serialization.same(generator.get_state(), np.random.RandomState(seed).get_state())
