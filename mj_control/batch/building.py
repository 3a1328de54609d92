"""Choosing and building the batch that suits a task."""

import copy
import secrets
from collections.abc import Callable, Iterable
from typing import Any

import mujoco
import numpy as np

from mj_control.batch.environment import SEEDS, BatchEnvironment, require_seed
from mj_control.batch.looped import LoopedEnvironment
from mj_control.batch.rows import Scratch, store_model_fields
from mj_control.batch.simulations import STRUCTURE_BYTES, Simulations, needs_own_models
from mj_control.batch.tasks import RowTasks
from mj_control.batch.vectorized import VectorizedEnvironment
from mj_control.mujoco.replayable import STATE
from mj_control.mujoco.source import shared_textures
from mj_control.rl import control, replay
from mj_control.utils import memory, plain, workers
from mj_control.utils.batching import works_on_batches
from mj_control.utils.spelling import require_count

MAX_ENVS = 1 << 20
MAX_THREADS = 1024

# Bytes a row, as measured, beyond MuJoCo's own buffers.
_GENERATOR_BYTES = 4_000
_PERSISTENT_BUDGET = 256 << 20
_MOST_PERSISTENT_SUBSTEPS = 3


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
    num_envs = require_count("num_envs", num_envs, 1, MAX_ENVS)
    num_threads = workers.usable_cores() if num_threads is None else num_threads
    num_threads = min(require_count("num_threads", num_threads, 1, MAX_THREADS), num_envs)
    seed = secrets.randbelow(SEEDS - num_envs) if seed is None else seed
    require_seed(seed, num_envs)
    seed = int(seed)

    with shared_textures():
        first = make_env(seed)
        if _is_declared_batched(first):
            rows_are_copies = seed_reaches_only_task and _has_not_drawn(first.task.random, seed)
            batch = _vectorized(first, None if rows_are_copies else make_env, num_envs, seed, num_threads)
            if batch is not None:
                return batch
        first.reset()  # only to see whether the task has any use for textures
        if not _uses_textures(first):
            return _looped(make_env, num_envs, seed, num_threads)
    return _looped(make_env, num_envs, seed, num_threads)


def _looped(make_env: Callable[[int], Any], num_envs: int, seed: int, num_threads: int) -> LoopedEnvironment:
    first = make_env(seed)
    buffers = first.physics.model.nbuffer + first.physics.data.nbuffer if hasattr(first.physics, "model") else 0
    memory.require_room("environments", num_envs, 2 * STRUCTURE_BYTES + buffers)
    return LoopedEnvironment([first, *(make_env(seed + row) for row in range(1, num_envs))], seed, num_threads)


def _vectorized(
    first: Any, make_env: Callable[[int], Any] | None, num_envs: int, seed: int, num_threads: int
) -> VectorizedEnvironment | None:
    """Returns None if the rows turn out to differ in more than a vectorized batch can hold."""
    model, data = first.physics.model, first.physics.data
    rehearsal = Scratch(first)
    scratch_model, rehearsal.env._task = rehearsal.physics.model, copy.deepcopy(first.task)
    rehearsal.env._start_episode()
    kept_on_physics = not plain.same(_own_attributes(rehearsal.physics), _own_attributes(first.physics))
    if kept_on_physics or rehearsal.physics.model is not scratch_model or _uses_textures(first):
        return None
    written = rehearsal.take_model_fields()

    row_bytes = _GENERATOR_BYTES + 8 * mujoco.mj_stateSize(model.ptr, STATE) + data.nbuffer // 4
    row_bytes += 5 * sum(values.nbytes for values in written.values())
    row_bytes += (STRUCTURE_BYTES + model.nbuffer) * needs_own_models(written)
    memory.require_room("environments", num_envs, row_bytes)

    simulations = Simulations(model, num_envs, num_threads, _should_persist(first, num_envs))
    if needs_own_models(written):
        simulations.use_own_models()
    generators = [first.task.random]
    if make_env is None:
        generators += [np.random.RandomState(seed + row) for row in range(1, num_envs)]
    elif not _take_in_rows(first, map(make_env, range(seed + 1, seed + num_envs)), generators, simulations):
        return None
    simulations.ledgers[:] = [{**first.physics._ledger, "stream": replay.stream_of(each)} for each in generators]
    tasks = RowTasks(first.task, num_envs)
    tasks.store((row, {"_random": generator}) for row, generator in enumerate(generators))
    return VectorizedEnvironment(first, simulations, tasks, rehearsal, seed, num_threads)


def _take_in_rows(first: Any, others: Iterable[Any], generators: list[Any], simulations: Simulations) -> bool:
    """Stores the other rows' generators and model fields, and returns whether they differ in nothing else."""
    outline, model_fields = _outline(first), [{}]  # type: ignore[var-annotated]
    for env in others:
        alike = _is_declared_batched(env) and plain.same(_outline(env), outline)
        fields = env.physics._watcher.differences_from(first.physics._watcher) if alike else None
        if fields is None:
            return False
        generators.append(env.task.random)
        model_fields.append(fields)
    store_model_fields(simulations, np.arange(simulations.count), model_fields)
    return True


def _is_declared_batched(env: Any) -> bool:
    plain_loop = type(env) is control.Environment and not any(
        hasattr(type(env), name) for name in vars(env) if name not in ("_rebuild", "_loaded_as")
    )
    return plain_loop and works_on_batches(env.task) and works_on_batches(env.physics)


def _outline(env: Any) -> tuple[Any, ...]:
    """Returns what the rows of a vectorized batch have in common."""
    model, arguments = env.physics.model, {name: value for name, value in vars(env.task).items() if name != "_random"}
    settings = env._n_sub_steps, env._step_limit, env._flat_observation, env._ends_on_divergence
    looks = repr(model.vis), model.stat.extent, model.stat.center, model.stat.meansize
    tuning = env.physics._ledger["edits"], env.physics._ledger["ranges"], list(env.physics._ledger["tuned"].items())
    return (
        type(env.task),
        type(env.physics),
        arguments,
        _own_attributes(env.physics),
        settings,
        looks,
        tuning,
        model.names,
    )


def _own_attributes(physics: Any) -> dict[str, Any]:
    return {name: value for name, value in physics.__getstate__().items() if name not in ("data", "_ledger")}


def _uses_textures(env: Any) -> bool:
    """Such a task may edit them, so its rows must not share theirs."""
    source = getattr(getattr(env.physics, "model", None), "source", None)
    return source is not None and "textured" in vars(source)


def _should_persist(env: Any, num_envs: int) -> bool:
    """An MjData for each row saves computing poses twice a step, which tells where steps have few substeps."""
    model = env.physics.model
    if model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_SLEEP) or model.nplugin:
        return True  # these keep state that is not in the rows
    if env._n_sub_steps > _MOST_PERSISTENT_SUBSTEPS:  # the saving is then less than what the cache loses
        return False
    affordable = num_envs * (STRUCTURE_BYTES + env.physics.data.nbuffer) <= _PERSISTENT_BUDGET
    return bool(affordable and env.physics.legacy_step and model.opt.integrator != mujoco.mjtIntegrator.mjINT_RK4)


def _has_not_drawn(generator: np.random.RandomState, seed: int) -> bool:
    return plain.same(generator.get_state(), np.random.RandomState(seed).get_state())
