"""Choosing the backend that suits a task, and saying why if that is the slow one."""

import copy
import secrets
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mj_control.batch import trial
from mj_control.batch.backends.looped import LoopedEnvironment
from mj_control.batch.backends.threads import building as threads
from mj_control.batch.backends.threads import requirements
from mj_control.batch.backends.threads.checks import Checks
from mj_control.batch.backends.threads.simulations import STRUCTURE_BYTES
from mj_control.batch.environment import SEEDS, BatchEnvironment, require_seed
from mj_control.mujoco.source import shared_textures
from mj_control.utils import memory, plain, warning, workers
from mj_control.utils.spelling import require_count

MAX_ENVS = 1 << 20
MAX_THREADS = 1024
_STACK_BYTES = 8 << 20
_FEW_ROWS = 1024  # which are built so quickly that each part's own check will do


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
    num_envs = require_count("num_envs", num_envs, 1, MAX_ENVS)
    num_threads = workers.usable_cores() if num_threads is None else num_threads
    num_threads = min(require_count("num_threads", num_threads, 1, MAX_THREADS), num_envs)
    memory.require_addresses("threads", num_threads, _STACK_BYTES)
    seed = secrets.randbelow(SEEDS - num_envs) if seed is None else seed
    require_seed(seed, num_envs)
    return range(int(seed), int(seed) + num_envs), num_threads


def require_room_for_parts(make_envs: Sequence[Callable[[int], Any]], rows_each: int) -> None:
    """Refuses a batch of several parts, all of our own tasks, before the first part is built."""
    if (rows := len(make_envs) * rows_each) <= _FEW_ROWS:
        return
    sizes = []
    with shared_textures():
        for env in (make_env(0) for make_env in make_envs):
            before = env.physics.model_watcher.read()
            env.reset()
            sizes.append(threads.row_bytes(env, env.physics.model_watcher.changes_since(before)))
    memory.require_room("environments", rows, sum(sizes) // len(sizes))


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
    model, data = getattr(first.physics, "model", None), getattr(first.physics, "data", None)
    buffers = getattr(model, "nbuffer", 0) + getattr(data, "nbuffer", 0)
    memory.require_room("environments", len(seeds), 2 * STRUCTURE_BYTES + buffers)
    warning.warn(f"This batch runs its rows one by one, which is slower, because {reason}")
    return LoopedEnvironment([first, *map(make_env, seeds[1:])], example, seeds[0], num_threads, reason)


def _starts_with_our_code(env: Any) -> bool:
    classes = type(env.task), type(env.physics), getattr(env.task.initialize_episode, "__func__", None)
    return all(getattr(code, "__module__", "").startswith("mj_control.") for code in classes)


def _uses_textures(env: Any) -> bool:
    """Such a task may edit them, so its rows must not share theirs."""
    return getattr(getattr(env.physics, "model", None), "has_used_textures", False)


def _has_not_drawn(generator: np.random.RandomState, seed: int) -> bool:
    return plain.same(generator.get_state(), np.random.RandomState(seed).get_state())
