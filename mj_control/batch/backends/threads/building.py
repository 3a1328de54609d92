"""Putting the rows of a vectorized batch together."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from mj_control.batch.backends.threads import requirements
from mj_control.batch.backends.threads.checks import Checks
from mj_control.batch.backends.threads.environment import VectorizedEnvironment
from mj_control.batch.backends.threads.requirements import require
from mj_control.batch.backends.threads.rows import Scratch, store_model_fields
from mj_control.batch.backends.threads.simulations import STRUCTURE_BYTES, Simulations, needs_own_models
from mj_control.batch.backends.threads.tasks import RowTasks, copies_of
from mj_control.mujoco.fields import STATE
from mj_control.rl.account import stream_of
from mj_control.utils import frozen, memory
from mj_control.utils.batching import steps_with_our_code

# Bytes a row, as measured, beyond MuJoCo's own buffers.
_GENERATOR_BYTES = 4_000
_PERSISTENT_BUDGET = 256 << 20
STACK_BYTES = 8 << 20
_OWN_DATAS, _DATAS_A_THREAD = 4, 4  # for stepping, starting, drawing and snapshots
# Beyond either, an MjData for each row loses more in the processor's caches than it saves.
_MOST_PERSISTENT_SUBSTEPS, _MOST_PERSISTENT_ROWS = 3, 256


def build(
    first: Any, rows: Iterable[Any] | None, seeds: Sequence[int], num_threads: int, checks: Checks, persistent: bool
) -> VectorizedEnvironment:
    """Returns the batch, or raises a NotVectorizableError.

    Args:
        first: An environment like that of row 0, which becomes the batch's prototype.
        rows: The environment of each row. With None, they are like `first` but for their generators.
        seeds: Of all rows.
        num_threads: For MuJoCo, and for the starts.
        checks: How much of the task to check while it runs.
        persistent: Whether each row has an MjData.
    """
    require(requirements.objection_to_stored(first))
    model, scratch = first.physics.model, Scratch(first)
    scratch.env.run_start()
    scratch.require_fit()
    if checks and _looks(scratch.model) != _looks(model):
        require(
            f"{type(first.task).__name__}.initialize_episode changes model.vis or model.stat, which all rows share."
        )
    written = scratch.physics.model_watcher.changes_since(first.physics.model_watcher.read())

    memory.require_room("environments", len(seeds), row_bytes(scratch.env, written))

    memory.require_addresses("batch", 1, address_bytes(first, num_threads), "Ask for fewer threads")
    simulations = Simulations(model, len(seeds), num_threads, persistent, first.physics.legacy_step)
    if needs_own_models(written):
        simulations.use_own_models()
    tasks = _copied_rows(first, seeds, simulations) if rows is None else _built_rows(first, rows, simulations)
    return VectorizedEnvironment(first, scratch.env, simulations, tasks, seeds[0], checks)


def row_bytes(started: Any, written: Mapping[str, Any]) -> int:
    """Returns about what a row takes, from an environment whose start has `written` these fields of the model."""
    model = started.physics.model
    size = _GENERATOR_BYTES + 8 * mujoco.mj_stateSize(model.ptr, STATE) + started.physics.data.nbuffer // 4
    size += 5 * sum(values.nbytes for values in written.values()) + _array_bytes(started)
    return size + (STRUCTURE_BYTES + model.nbuffer) * needs_own_models(written)


def address_bytes(env: Any, num_threads: int) -> int:
    """Returns about what a batch sets aside whatever its size: the arenas of its MjDatas, and its threads' stacks."""
    data = env.physics.data
    return (_OWN_DATAS + _DATAS_A_THREAD * num_threads) * (data.narena + data.nbuffer) + 2 * num_threads * STACK_BYTES


def checks_for(env: Any, is_ours: bool) -> Checks:
    if not (steps_with_our_code(env.task) and steps_with_our_code(env.physics)):
        return Checks.SOME_ROWS
    return Checks.NOTHING if is_ours else Checks.STARTS


def should_persist(env: Any, num_envs: int) -> bool:
    """An MjData for each row saves computing poses twice a step, which tells where steps have few substeps."""
    if env.loop_settings().n_sub_steps > _MOST_PERSISTENT_SUBSTEPS or num_envs > _MOST_PERSISTENT_ROWS:
        return False
    if memory.limits_addresses():  # each has an arena of 14 MB or more, which is hardly touched
        return False
    affordable = num_envs * (STRUCTURE_BYTES + env.physics.data.nbuffer) <= _PERSISTENT_BUDGET
    integrator = env.physics.model.opt.integrator
    return bool(affordable and env.physics.legacy_step and integrator != mujoco.mjtIntegrator.mjINT_RK4)


def _copied_rows(first: Any, seeds: Sequence[int], simulations: Simulations) -> RowTasks:
    generators = [np.random.RandomState(seed) for seed in seeds]
    simulations.edits[:] = [first.physics.model_edits.replace(stream=stream_of(each)) for each in generators]
    return RowTasks(copies_of(first.task, generators), [first.account.written] * len(seeds))


def _built_rows(first: Any, rows: Iterable[Any], simulations: Simulations) -> RowTasks:
    """The rows may differ in their generators and in their models' fields, and in nothing else."""
    common, values = _common_parts(first), requirements.frozen_without_generator(first)
    tasks, written, edits, model_fields = [], [], [], []
    given = {label: value for label, value in first.stored().read().items() if type(value) not in frozen.ATOMS}
    for env in rows:
        require(requirements.objection_to_code(env))
        differing = [name for name, part in _common_parts(env).items() if part != common[name]]
        for what in differing + requirements.differing(values, requirements.frozen_without_generator(env)):
            require(f"its rows differ in {what}. Let the seed reach only the task's generator and the model's numbers.")
        model_fields.append(env.physics.model_watcher.differences_from(first.physics.model_watcher))
        given = {label: value for label, value in env.stored().read().items() if given.get(label, given) is value}
        tasks.append(env.task)
        written.append(env.account.written)
        edits.append(env.physics.model_edits)
    store_model_fields(simulations, np.arange(simulations.count), model_fields)
    simulations.edits[:] = [each.replace(seeded_fields=tuple(sorted(simulations.varying))) for each in edits]
    return RowTasks(tasks, written, common=[label for label in given if label.startswith("task.")])


def _common_parts(env: Any) -> dict[str, Any]:
    model = env.physics.model
    return {
        "their classes": (type(env.task), type(env.physics)),
        "their timing or options": (env.loop_settings(), env.physics.legacy_step),
        "their models' sizes or names": (env.physics.model_watcher.layout, model.names),
        "their models' looks": (_looks(model), model.has_used_textures),
    }


def _looks(model: Any) -> tuple[Any, ...]:
    return repr(model.vis), model.stat.extent, model.stat.center.tolist(), model.stat.meansize


def _array_bytes(env: Any) -> int:
    nodes = (node for nodes in requirements.frozen_without_generator(env).nodes.values() for node in nodes)
    return sum(node.parts[0].nbytes for node in nodes if node.kind is frozen.Kind.ARRAY and node.parts[1])
