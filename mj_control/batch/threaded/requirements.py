"""What this backend needs of a task, and of the memory.

Each `unsupported_*` function returns why it falls short, or None.
"""

from collections.abc import Mapping
from typing import Any

import mujoco

from mj_control import versions
from mj_control.batch.threaded.simulations import STRUCTURE_BYTES, needs_own_models
from mj_control.mujoco.fields import STATE
from mj_control.mujoco.physics import Physics
from mj_control.mujoco.state import hidden_state
from mj_control.rl import control
from mj_control.rl.attributes import GENERATOR
from mj_control.rl.control import Environment
from mj_control.utils import frozen, memory
from mj_control.utils.batching import undeclared_methods, works_on_batches
from mj_control.utils.frozen import Frozen, Kind

# Bytes a row, as measured, beyond MuJoCo's own buffers.
_GENERATOR_BYTES = 4_000
_PERSISTENT_BUDGET = 256 << 20
STACK_BYTES = 8 << 20
_OWN_DATAS, _DATAS_A_THREAD = 4, 4  # for stepping, starting, drawing and snapshots
# Beyond either, an MjData for each row loses more in the processor's caches than it saves.
_MOST_PERSISTENT_SUBSTEPS, _MOST_PERSISTENT_ROWS = 3, 256

# MuJoCo's threads step the rows, and they know nothing of these.
_BYPASSED = (
    *("step", "forward", "after_reset", "reset_context"),
    *("check_invalid_state", "_step_with_up_to_date_position_velocity"),
)


def unsupported_code(env: Environment) -> str | None:
    if versions.WHY_NO_BATCH:
        return versions.WHY_NO_BATCH
    if type(env) is not control.Environment:
        return f"its environment is a {type(env).__name__}. Return a plain Environment, and wrap the batch instead."
    if patched := [name for name in vars(env) if hasattr(type(env), name) and name not in env.not_saved]:
        return f"its environment's {patched[0]} has been replaced. Wrap the batch instead."
    if Physics not in type(env.physics).__mro__:
        return f"its physics is a {type(env.physics).__name__}, which is not an mj_control.mujoco.Physics."
    for name in _BYPASSED:
        if name in vars(env.physics) or getattr(type(env.physics), name) is not getattr(Physics, name):
            return (
                f"{type(env.physics).__name__}.{name} is overridden, and MuJoCo's threads cannot call it. "
                "Apply forces in the task's before_step instead."
            )
    for part in (env.task, env.physics):
        if not works_on_batches(part):
            methods = ", ".join(undeclared_methods(part))
            what = f"{type(part).__name__}.{methods}" if methods else type(part).__name__
            return (
                f"{what} is not declared @batched. Index its arrays from their last axis, as in qpos[..., 0], and put "
                "@batched on its class."
            )
    if GENERATOR not in env.stored().read():
        return f"{type(env.task).__name__} has no random generator. Derive it from suite.base.Task."
    return None


def unsupported_model(model: Any) -> str | None:
    feature = hidden_state(model)
    return (
        feature and f"the simulation uses {feature}, which MuJoCo's threads would not run as a single simulation does."
    )


def unsupported_stored(env: Environment, physics_as_built: Frozen | None = None) -> str | None:
    """Of an environment that has just been built, started or restored."""
    values = frozen_without_generator(env)
    for label in values.values:
        if values.has(label, Kind.LINK, Kind.MEMORY):
            return (
                f"{label} refers to one environment's task or simulation. Use the `physics` argument of each method "
                "instead."
            )
        if values.has(label, Kind.OPAQUE):
            return f"{label} cannot be copied. Store plain data, or list it in the class's not_saved."
    if physics_as_built is not None and (labels := differing(physics_as_built, frozen_physics(env))):
        return f"{labels[0]} is stored on the physics, which all environments share. Store it on the task instead."
    return None


def unsupported_start(env: Environment, model_before: Any) -> str | None:
    start = f"{type(env.task).__name__}.initialize_episode"
    if env.physics.model is not model_before:
        return f"{start} loads another model. Write into the fields of the one that is there instead."
    if env.physics.model.has_used_textures:
        return f"{start} uses the textures, which all environments share."
    return unsupported_model(env.physics.model.ptr)


def frozen_without_generator(env: Environment) -> Frozen:
    """To look at only: its arrays are not copies."""
    stored = env.stored()
    values = stored.read(env.state_tracker.assignments.by_hooks)
    return stored.freeze({label: value for label, value in values.items() if label != GENERATOR}, borrow=True)


def frozen_physics(env: Environment) -> Frozen:
    stored = env.stored()
    return stored.freeze(
        {k: v for k, v in stored.read(env.state_tracker.assignments.by_hooks).items() if k.startswith("physics.")}
    )


def differing(a: Frozen, b: Frozen) -> list[str]:
    return [k for k in {**a.values, **b.values} if not frozen.same(a.values.get(k, a), b.values.get(k, b))]


def row_bytes(started: Environment, written: Mapping[str, Any]) -> int:
    """Returns about what a row takes, from an environment whose start has `written` these fields of the model."""
    model = started.physics.model
    size = _GENERATOR_BYTES + 8 * mujoco.mj_stateSize(model.ptr, STATE) + started.physics.data.nbuffer // 4
    size += 5 * sum(values.nbytes for values in written.values()) + _array_bytes(started)
    return size + (STRUCTURE_BYTES + model.nbuffer) * (bool(versions.WHY_NO_BATCH) or needs_own_models(written))


def address_bytes(env: Environment, num_threads: int) -> int:
    """Returns about what a batch sets aside whatever its size: the arenas of its MjDatas, and its threads' stacks."""
    data = env.physics.data
    return (_OWN_DATAS + _DATAS_A_THREAD * num_threads) * (data.narena + data.nbuffer) + 2 * num_threads * STACK_BYTES


def should_persist(env: Environment, num_envs: int) -> bool:
    """An MjData for each row saves computing poses twice a step, which tells where steps have few substeps."""
    if env.loop_settings().n_sub_steps > _MOST_PERSISTENT_SUBSTEPS or num_envs > _MOST_PERSISTENT_ROWS:
        return False
    if memory.limits_addresses():  # each has an arena of 14 MB or more, which is hardly touched
        return False
    affordable = num_envs * (STRUCTURE_BYTES + env.physics.data.nbuffer) <= _PERSISTENT_BUDGET
    integrator = env.physics.model.opt.integrator
    return bool(affordable and env.physics.legacy_step and integrator != mujoco.mjtIntegrator.mjINT_RK4)


def _array_bytes(env: Environment) -> int:
    nodes = (node for nodes in frozen_without_generator(env).nodes.values() for node in nodes)
    return sum(node.parts[0].nbytes for node in nodes if node.kind is frozen.Kind.ARRAY and node.parts[1])
