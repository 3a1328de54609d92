"""What this backend needs of a task. Each function returns why it falls short, or None."""

from typing import Any

from mj_control.mujoco.physics import Physics
from mj_control.mujoco.state import hidden_state
from mj_control.rl import control
from mj_control.rl.attributes import GENERATOR
from mj_control.utils import frozen
from mj_control.utils.batching import undeclared_methods, works_on_batches
from mj_control.utils.frozen import Frozen, Kind

# MuJoCo's threads step the rows, and they know nothing of these.
_BYPASSED = (
    *("step", "forward", "after_reset", "reset_context"),
    *("check_invalid_state", "_step_with_up_to_date_position_velocity"),
)


class NotVectorizableError(RuntimeError):
    """A task does something that its rows could not do together. While a batch is built, that sends it to the loop."""


class FalseDeclarationError(NotVectorizableError):
    """A hook that is declared `@batched` does not keep that promise.

    Attributes:
        hook: Its name, such as "get_reward".
        step: At which step of a trial that showed.
    """

    def __init__(self, message: str, hook: str = "") -> None:
        super().__init__(message)
        self.hook, self.step = hook, 0


def require(objection: str | None) -> None:
    if objection:
        raise NotVectorizableError(objection)


def objection_to_code(env: Any) -> str | None:
    if type(env) is not control.Environment:
        return f"its environment is a {type(env).__name__}. Return a plain Environment, and wrap the batch instead."
    for name in (name for name in vars(env) if hasattr(type(env), name) and name not in env.not_saved):
        return f"its environment's {name} has been replaced. Wrap the batch instead."
    if Physics not in type(env.physics).__mro__:
        return f"its physics is a {type(env.physics).__name__}, which is no mj_control.mujoco.Physics."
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
            return f"{what} is not declared @batched. Write it over trailing axes, and declare its class."
    if GENERATOR not in env.stored().read():
        return f"{type(env.task).__name__} has no generator. Derive it from suite.base.Task."
    return None


def objection_to_model(model: Any) -> str | None:
    feature = hidden_state(model)
    return (
        feature and f"the simulation uses {feature}, which MuJoCo's threads would not run as a single simulation does."
    )


def objection_to_stored(env: Any, physics_as_built: Frozen | None = None) -> str | None:
    """Of an environment that has just been built, started or restored."""
    values = frozen_without_generator(env)
    for label in values.values:
        if values.has(label, Kind.LINK, Kind.MEMORY):
            return f"{label} refers to one row's task or simulation. Use the `physics` that each hook is given instead."
        if values.has(label, Kind.OPAQUE):
            return f"{label} cannot be copied. Store plain data, or list it in the class's not_saved."
    if physics_as_built is None:
        return None
    for label in differing(physics_as_built, frozen_physics(env)):
        return f"{label} is stored on the physics, which all rows share. Store it on the task in initialize_episode."
    return None


def objection_to_start(env: Any, model_before: Any) -> str | None:
    start = f"{type(env.task).__name__}.initialize_episode"
    if env.physics.model is not model_before:
        return f"{start} loads another model. Write into the fields of the one that is there instead."
    if env.physics.model.has_used_textures:
        return f"{start} uses the textures, which all rows share."
    return objection_to_model(env.physics.model.ptr)


def frozen_without_generator(env: Any) -> Frozen:
    """To look at only: its arrays are not copies."""
    stored = env.stored()
    values = stored.read(env.account.written)
    return stored.freeze({label: value for label, value in values.items() if label != GENERATOR}, borrow=True)


def frozen_physics(env: Any) -> Frozen:
    stored = env.stored()
    return stored.freeze({k: v for k, v in stored.read(env.account.written).items() if k.startswith("physics.")})


def differing(a: Frozen, b: Frozen) -> list[str]:
    return [k for k in {**a.values, **b.values} if not frozen.same(a.values.get(k, a), b.values.get(k, b))]
