"""Choosing the backend that suits a task, and saying why if that is the slow one."""

import copy
import secrets
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from mj_control.batch import trial
from mj_control.batch.backends.looped import LoopedEnvironment
from mj_control.batch.backends.threads import building as threads
from mj_control.batch.backends.threads import requirements
from mj_control.batch.backends.threads.checks import Checks
from mj_control.batch.backends.threads.simulations import STRUCTURE_BYTES
from mj_control.batch.environment import SEEDS, BatchEnvironment, require_seed
from mj_control.mujoco.physics import Physics
from mj_control.mujoco.source import shared_textures
from mj_control.rl import control, wrapping
from mj_control.utils import memory, serialization, warning, workers
from mj_control.utils.validation import check_int

MAX_ENVS = 1 << 20
MAX_THREADS = 1024


def build(
    make_env: Callable[[int], Any],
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
            return _vectorized(make_env, seeds, num_threads, seed_reaches_only_task)
        except requirements.NotVectorizableError as error:
            reason = copy.copy(error)  # without its traceback, which would keep the trial's environments
        example = make_env(seeds[0])
        example.reset()
        if not _uses_textures(example):
            return _looped(make_env, example, seeds, num_threads, reason)
    return _looped(make_env, example, seeds, num_threads, reason)


def seeds_and_threads(num_envs: int, seed: int | None, num_threads: int | None) -> tuple[range, int]:
    """Checks these arguments of `build`, and returns the rows' seeds and the number of threads."""
    num_envs = check_int("num_envs", num_envs, 1, MAX_ENVS)
    num_threads = workers.usable_cores() if num_threads is None else num_threads
    num_threads = min(check_int("num_threads", num_threads, 1, MAX_THREADS), num_envs)
    memory.require_addresses("threads", num_threads, threads.STACK_BYTES)
    seed = secrets.randbelow(SEEDS - num_envs) if seed is None else seed
    require_seed(seed, num_envs)
    return range(int(seed), int(seed) + num_envs), num_threads


def require_room_for_parts(parts: Iterable[tuple[Callable[[int], Any], int, int]], num_threads: int) -> None:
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
                rows, sizes = rows + count, sizes + count * threads.row_bytes(env, watcher.changes_since(before))
                addresses.append(threads.address_bytes(env, min(num_threads, count)))
    if rows:
        memory.require_room("environments", rows, sizes // rows)
        advice = "Ask for fewer tasks, rows or threads"
        memory.require_addresses("parts of a batch", len(addresses), (sum(addresses) + sizes) // len(addresses), advice)


def require_room_for_singles(env: Any, count: int) -> None:
    """Refuses `count` single environments like this one."""
    model, data = getattr(env.physics, "model", None), getattr(env.physics, "data", None)
    size = 2 * STRUCTURE_BYTES + getattr(model, "nbuffer", 0) + getattr(data, "nbuffer", 0)
    memory.require_room("environments", count, size)
    memory.require_addresses("environments", count, size + getattr(data, "narena", 0))


def _vectorized(
    make_env: Callable[[int], Any], seeds: range, num_threads: int, seed_reaches_only_task: bool
) -> BatchEnvironment:
    first = make_env(seeds[0])
    requirements.require(
        requirements.objection_to_code(first) or requirements.objection_to_model(first.physics.model.ptr)
    )
    if _uses_textures(first):
        requirements.require("it uses the textures, which the rows would share.")
    checks = threads.checks_for(first, seed_reaches_only_task and _starts_with_our_code(first))
    persistent = threads.should_persist(first, len(seeds))
    if checks is not Checks.NOTHING:
        trial.run(make_env, seeds, persistent)
    rows_are_copies = seed_reaches_only_task and _has_not_drawn(first.task.random, seeds[0])
    rows = None if rows_are_copies else map(make_env, seeds)
    return threads.build(first, rows, seeds, num_threads, checks, persistent)


def _looped(
    make_env: Callable[[int], Any], example: Any, seeds: range, num_threads: int, reason: Exception
) -> LoopedEnvironment:
    first = make_env(seeds[0])
    require_room_for_singles(first, len(seeds))
    warning.warn(f"This batch runs its rows one by one, which is slower, because {reason}")
    return LoopedEnvironment([first, *map(make_env, seeds[1:])], example, seeds[0], num_threads, reason)


def _starts_with_our_code(env: Any) -> bool:
    classes = type(env.task), type(env.physics), getattr(env.task.initialize_episode, "__func__", None)
    return all(getattr(code, "__module__", "").startswith("mj_control.") for code in classes)


def _uses_textures(env: Any) -> bool:
    """Such a task may edit them, so its rows must not share theirs."""
    return getattr(getattr(env.physics, "model", None), "has_used_textures", False)


def _has_not_drawn(generator: np.random.RandomState, seed: int) -> bool:
    return serialization.same(generator.get_state(), np.random.RandomState(seed).get_state())
