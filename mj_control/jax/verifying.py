"""Holding a user's traced hooks to the batch's verifier. Tracing changes the meaning of a write through a view."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mj_control.batch import BatchEnvironment, FalseDeclarationError, verifier
from mj_control.batch.looped import LoopedBackend
from mj_control.jax.engines.interface import EngineError
from mj_control.jax.host import entries_in_order, single
from mj_control.jax.layout import Layout
from mj_control.jax.state import Episode, Fields
from mj_control.jax.tracing import Assessment, Read, TracedTask
from mj_control.mujoco.fields import read_field
from mj_control.mujoco.physics import Physics
from mj_control.rl.control import Environment, Task
from mj_control.suite import EnvConfig

_STEPS = 5  # a difference in rounding grows with each
_TOLERANCE = 1e-9


def verify_tracing(config: EnvConfig, layout: Layout) -> None:
    """Plays a few steps on MuJoCo itself with the hooks traced in float64, beside an ordinary environment."""
    traced, ordinary = single(config, 0), single(config, 0)
    traced.set_task(_TracedHooks(traced, layout), traced.state_tracker.assignments)
    envs = BatchEnvironment(LoopedBackend([traced], traced, 1, "its hooks are traced."), 0)
    try:
        with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
            verifier.verify(envs, [ordinary], _STEPS, _TOLERANCE)
    except FalseDeclarationError as error:
        raise EngineError(
            f"its {error.key} has other numbers when its hooks are traced. JAX's arrays have no views: look for a `+=` "
            "on a part of an array, and assign to `array[index]` instead."
        ) from None


class _TracedHooks(Task):
    """Stands for a single environment's task. Its start is the task's own, and its steps run on JAX's arrays."""

    def __init__(self, env: Environment, layout: Layout) -> None:
        self._task, self._traced, self._layout = env.task, TracedTask(env), layout
        self._assessment: Assessment | None = None

    def initialize_episode(self, physics: Physics) -> None:
        self._task.initialize_episode(physics)
        model = {name: jnp.array(read_field(physics.model, name)) for name in self._layout.slots["model"]}
        task = {
            name: jnp.array(getattr(self._task, name), slot.dtype) for name, slot in self._layout.slots["task"].items()
        }
        self._episode, self._assessment = Episode(Fields({}), Fields(model), Fields(task), None), None

    def before_step(self, action: Any, physics: Physics) -> None:
        inputs, self._episode = self._traced.before_step(self._episode, _reader(physics), jnp.asarray(action))
        for name, values in inputs.items():
            getattr(physics.data, name)[...] = values

    def after_step(self, physics: Physics) -> None:
        self._assessment, stored = self._traced.assess(self._episode, _reader(physics))
        self._episode = Episode(self._episode.data, self._episode.model, stored, None)

    def action_spec(self, physics: Physics) -> Any:
        return self._task.action_spec(physics)

    def get_reward(self, physics: Physics) -> Any:
        return self._assessment and float(self._assessment.reward)

    def get_termination(self, physics: Physics) -> Any:
        return self._assessment and float(self._assessment.final_discount)

    def get_observation(self, physics: Physics) -> Any:
        """The traced one is flat, so it is cut up as the task's own is."""
        observation = self._task.get_observation(physics)
        if self._assessment is None:
            return observation
        entries, flat = entries_in_order(observation), np.array(self._assessment.obs)
        pieces = np.split(flat, np.cumsum([np.size(value) for value in entries.values()]))
        traced = {key: piece.reshape(np.shape(entries[key])) for key, piece in zip(entries, pieces, strict=False)}
        return type(observation)(traced) if isinstance(observation, dict) else flat.reshape(np.shape(observation))


def _reader(physics: Physics) -> Read:
    return lambda name: jnp.array(getattr(physics.data, name))
