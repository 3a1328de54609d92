"""Checking that tracing leaves a task's meaning alone, as it would not a write through a view."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mj_control.jax.engines.interface import EngineError
from mj_control.jax.layout import Layout
from mj_control.jax.state import Episode, Fields
from mj_control.jax.tracing import INPUTS, TracedTask
from mj_control.mujoco.actions import random_actions
from mj_control.mujoco.fields import read_field
from mj_control.rl import flattening

_STEPS = 4
_TOLERANCE = 1e-9


def require_same_as_numpy(env: Any, layout: Layout) -> None:
    """Plays a few steps of a single environment, and has JAX repeat each hook in float64."""
    env.reset()
    traced, physics, stored = TracedTask(env), env.physics, env.stored().read()
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        model = Fields({name: jnp.array(read_field(physics.model, name)) for name in layout.slots["model"]})
        task = Fields({name: jnp.array(stored[f"task.{name}"]) for name in layout.slots["task"]})
        episode = Episode(Fields({}), model, task, None)

        def read(name: str) -> Any:
            return jnp.array(getattr(physics.data, name))

        for action in random_actions(env.action_spec(), _STEPS, np.random.RandomState(0)):
            inputs = traced.before_step(episode, read, jnp.asarray(action))
            time_step = env.step(action)
            obs, reward, _, _ = traced.assess(episode, read)
            _require_close("before_step", [inputs[name] for name in INPUTS], list(map(read, INPUTS)))
            _require_close("get_observation", [obs], list(flattening.flat_entries(time_step.observation)))
            _require_close("get_reward", [reward], [time_step.reward])
            if time_step.last():
                return


def _require_close(hook: str, traced: list[Any], plain: list[Any]) -> None:
    a, b = (np.concatenate([np.ravel(each) for each in values]) for values in (traced, plain))
    if a.shape != b.shape or not np.allclose(a, b, _TOLERANCE, _TOLERANCE):
        raise EngineError(
            f"its {hook} gives other numbers when it is traced. JAX's arrays have no views: look for a `+=` on a part "
            "of an array, and assign to `array[index]` instead."
        )
