"""Choosing and building the batch that suits a task."""

import copy
import secrets
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from mj_control.batch import tasks as row_tasks
from mj_control.batch.environment import BatchEnvironment
from mj_control.batch.looped import LoopedEnvironment
from mj_control.batch.model_changes import ModelWatcher
from mj_control.batch.simulations import STATE, Simulations, needs_own_models
from mj_control.batch.starts import Scratch, store_model_fields
from mj_control.batch.vectorized import VectorizedEnvironment
from mj_control.mujoco.source import shared_textures
from mj_control.rl import control
from mj_control.utils import memory, workers
from mj_control.utils.batching import works_on_batches

MAX_ENVS = 1 << 20
MAX_THREADS = 1024
_SEEDS = 1 << 32  # how many there are for a RandomState

# Bytes a row, as measured, beyond MuJoCo's own buffers.
_GENERATOR_BYTES = 4_000
_STRUCTURE_BYTES = 200_000  # an MjData, or an MjModel with its Python views
_PERSISTENT_BUDGET = 256 << 20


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
    _require_count("num_envs", num_envs, 1, MAX_ENVS)
    num_threads = workers.usable_cores() if num_threads is None else num_threads
    _require_count("num_threads", num_threads, 1, MAX_THREADS)
    seed = secrets.randbelow(_SEEDS - num_envs) if seed is None else seed
    _require_count(f"The seed of a batch of {num_envs}", seed, 0, _SEEDS - num_envs)
    num_envs, seed, num_threads = int(num_envs), int(seed), int(min(num_threads, num_envs))

    with shared_textures():
        first = make_env(seed)
        if type(first) is control.Environment and works_on_batches(first.task) and works_on_batches(first.physics):
            rows_are_copies = seed_reaches_only_task and _has_not_drawn(first.task.random, seed)
            batch = _vectorized(first, None if rows_are_copies else make_env, num_envs, seed, num_threads)
            if batch is not None:
                return batch
        model = getattr(first.physics, "model", None)
        memory.require_room(
            "environments",
            num_envs,
            2 * _STRUCTURE_BYTES + (model.nbuffer + first.physics.data.nbuffer if model else 0),
        )
        return LoopedEnvironment([first, *(make_env(seed + row) for row in range(1, num_envs))], seed, num_threads)


def _vectorized(
    first: Any, make_env: Callable[[int], Any] | None, num_envs: int, seed: int, num_threads: int
) -> VectorizedEnvironment | None:
    """Returns None if the rows turn out to differ in more than numbers."""
    model, data = first.physics.model, first.physics.data
    rehearsal = Scratch(first)
    written = rehearsal.start(copy.deepcopy(first.task))

    row_bytes = _GENERATOR_BYTES + 8 * mujoco.mj_stateSize(model.ptr, STATE) + data.nbuffer // 4
    row_bytes += 2 * sum(values.nbytes for values in written.values())
    row_bytes += (_STRUCTURE_BYTES + model.nbuffer) * needs_own_models(written)
    memory.require_room("environments", num_envs, row_bytes)

    tasks = row_tasks.RowTasks(first.task, num_envs)
    tasks.store([(0, {"_random": first.task.random})])
    simulations = Simulations(model, num_envs, num_threads, _should_persist(first, num_envs))
    if make_env is None:
        tasks.store((row, {"_random": np.random.RandomState(seed + row)}) for row in range(1, num_envs))
    elif not _take_in_rows(first, (make_env(seed + row) for row in range(1, num_envs)), tasks, simulations):
        return None
    return VectorizedEnvironment(first, simulations, tasks, rehearsal, seed, num_threads)


def _take_in_rows(first: Any, others: Any, tasks: row_tasks.RowTasks, simulations: Simulations) -> bool:
    """Stores how the other rows differ from the first, and returns whether a vectorized batch can hold that."""
    original = ModelWatcher(first.physics.model.ptr)
    model_fields: list[dict[str, Any]] = [{}]
    attributes = []
    for env in others:
        if _outline(env) != _outline(first):
            return False
        fields = ModelWatcher(env.physics.model.ptr).differences_from(original)
        attributes.append(tasks.differences(env.task))
        if fields is None or not all(row_tasks.is_numeric(v) for k, v in attributes[-1].items() if k != "_random"):
            return False
        model_fields.append(fields)
    tasks.store(enumerate(attributes, start=1))
    store_model_fields(simulations, np.arange(simulations.count), model_fields)
    return True


def _outline(env: Any) -> tuple[Any, ...]:
    return type(env), type(env.task), type(env.physics), env._n_sub_steps, env._step_limit, env.physics.model.names


def _should_persist(env: Any, num_envs: int) -> bool:
    """An MjData for each row saves computing poses twice a step, which tells where steps have few substeps."""
    model = env.physics.model
    if model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_SLEEP) or model.nplugin:
        return True  # these keep state that is not in the rows
    affordable = num_envs * (_STRUCTURE_BYTES + env.physics.data.nbuffer) <= _PERSISTENT_BUDGET
    return bool(affordable and env.physics.legacy_step and model.opt.integrator != mujoco.mjtIntegrator.mjINT_RK4)


def _has_not_drawn(generator: np.random.RandomState, seed: int) -> bool:
    states = generator.get_state(), np.random.RandomState(seed).get_state()
    return all(np.array_equal(now, fresh) for now, fresh in zip(*states, strict=True))


def _require_count(name: str, value: Any, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, but it is {value!r}.")
