"""Filling a new backend's rows: from single environments, or as copies of one."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mj_control.batch.backend import require
from mj_control.batch.threaded import requirements
from mj_control.batch.threaded.row_tasks import RowTasks, copies_of
from mj_control.batch.threaded.rows import Scratch, store_model_fields
from mj_control.batch.threaded.simulations import Simulations, needs_own_models
from mj_control.rl.control import Environment
from mj_control.rl.tracking import stream_of
from mj_control.utils import frozen, memory


def started_copy(first: Environment) -> Environment:
    """Returns a copy after one start, or raises a NotVectorizableError if rows could not hold what that did."""
    require(requirements.unsupported_stored(first))
    scratch = Scratch(first)
    scratch.env.start_episode()
    scratch.require_fit()
    if _looks(scratch.model) != _looks(first.physics.model):
        start = f"{type(first.task).__name__}.initialize_episode"
        require(f"{start} changes model.vis or model.stat, which all environments share.")
    return scratch.env


def new_simulations(
    first: Environment, started: Environment, count: int, threads: int, persistent: bool
) -> Simulations:
    """Returns rows with room for what a start writes, or raises if there is not enough memory."""
    written = started.physics.model_watcher.changes_since(first.physics.model_watcher.read())
    memory.require_room("environments", count, requirements.row_bytes(started, written))
    memory.require_addresses("batch", 1, requirements.address_bytes(first, threads), "Ask for fewer threads")
    simulations = Simulations(first.physics.model, count, threads, persistent, first.physics.legacy_step)
    if needs_own_models(written):
        simulations.use_own_models()
    return simulations


def copied_rows(first: Environment, seeds: Sequence[int], simulations: Simulations) -> RowTasks:
    """The rows are like `first`, but for their generators."""
    generators = [np.random.RandomState(seed) for seed in seeds]
    simulations.edits[:] = [first.physics.model_edits.replace(stream=stream_of(each)) for each in generators]
    assignments = [first.updated_tracker().assignments] * len(seeds)
    return RowTasks(copy.copy(first.task), copies_of(first.task, generators), assignments)


def built_rows(first: Environment, rows: Iterable[Environment], simulations: Simulations) -> RowTasks:
    """The rows may differ in their generators and in their models' fields, and in nothing else."""
    common, values = _common_parts(first), requirements.frozen_without_generator(first)
    tasks, assignments, edits, model_fields = [], [], [], []
    given = {label: value for label, value in first.stored().read().items() if type(value) not in frozen.ATOMS}
    for env in rows:
        require(requirements.unsupported_code(env))
        differing = [name for name, part in _common_parts(env).items() if part != common[name]]
        if differing := differing + requirements.differing(values, requirements.frozen_without_generator(env)):
            require(
                f"its environments differ in {differing[0]}. Use the seed only for task.random and for values in the "
                "model."
            )
        model_fields.append(env.physics.model_watcher.differences_from(first.physics.model_watcher))
        given = {label: value for label, value in env.stored().read().items() if given.get(label, given) is value}
        tasks.append(env.task)
        assignments.append(env.updated_tracker().assignments)
        edits.append(env.physics.model_edits)
    store_model_fields(simulations, np.arange(simulations.count), model_fields)
    simulations.edits[:] = [each.replace(seeded_fields=tuple(sorted(simulations.varying))) for each in edits]
    return RowTasks(copy.copy(tasks[0]), tasks, assignments, [label for label in given if label.startswith("task.")])


def _common_parts(env: Environment) -> dict[str, Any]:
    model = env.physics.model
    return {
        "their classes": (type(env.task), type(env.physics)),
        "their timing or options": (env.loop_settings(), env.physics.legacy_step),
        "their models' sizes or names": (env.physics.model_watcher.layout, model.names),
        "their models' looks": (_looks(model), model.has_used_textures),
    }


def _looks(model: Any) -> tuple[Any, ...]:
    return repr(model.vis), model.stat.extent, model.stat.center.tolist(), model.stat.meansize
