"""The tasks as pure functions over a state, for `jax.jit`, `jax.vmap` and `jax.lax.scan`.

Starts are made on the host by our batch (`starts`, `host`), and reach JAX as rows of numbers (`layout`). An engine
steps them: that same batch behind a callback, or MJX or Warp with the task's own lines traced (`tracing`).
"""

import importlib.util
import os

from mj_control import versions

if importlib.util.find_spec("jax") is None:
    raise ImportError("mj_control.jax needs JAX: install mj_control with the extra `jax`, or `warp` for a GPU.")
else:
    versions.require("mujoco", "4.2", "mj_control.jax")
    versions.require("jax", "0.10", "mj_control.jax")
    # Or JAX would take three quarters of a GPU's memory at once, and leave Warp and PyTorch the rest.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

from mj_control import suite
from mj_control.jax.brax import wrap_for_brax
from mj_control.jax.engines import ENGINES
from mj_control.jax.engines.interface import EngineError, Options
from mj_control.jax.environment import Environment
from mj_control.jax.fidelity import Errors, step_errors
from mj_control.jax.state import Fields, State
from mj_control.suite.base import Kwargs

__all__ = ["ENGINES", "EngineError", "Environment", "Errors", "Fields", "State", "load", "step_errors", "wrap_for_brax"]


def load(
    domain_name: str | suite.EnvConfig,
    task_name: str | None = None,
    task_kwargs: Kwargs = None,
    environment_kwargs: Kwargs = None,
    *,
    engine: str | None = None,
    seed: int = 0,
    pool_size: int = 32_768,
    flat_observation: bool | None = None,
    pixels: bool | None = None,
    action_repeat: int | None = None,
    auto_reset: bool = True,
    data_fields: tuple[str, ...] = (),
    max_contacts: int | None = None,
    max_constraints: int | None = None,
    num_threads: int | None = None,
) -> Environment:
    """Returns a task for JAX.

    Args:
        domain_name: Such as "walker". Or a `suite.EnvConfig`, in place of the first four arguments.
        task_name: Such as "walk".
        task_kwargs: As for `suite.load`, but without `random`.
        environment_kwargs: As for `suite.load`.
        engine: "warp", "mjx" or "cpu". By default, the best one for JAX's default device that can run the task.
        seed: Decides the pool of initial states. The pools of two seeds share no state.
        pool_size: The number of initial states from which resets choose.
        flat_observation: Whether `state.obs` is one vector, or the task's dictionary. By default a vector, or what
            the config says.
        pixels: Whether `state.obs` is a stack of frames, which the host draws. A config can give their size, camera
            and number.
        action_repeat: For how many of the task's steps an action holds. Their rewards are summed. By default 1,
            or what the config says.
        auto_reset: Whether an episode that ends is reset in the same step. If not, it stays as it is.
        data_fields: Derived fields, such as "xpos", for `state.data` to hold beside the simulation's state.
        max_contacts: The room for contacts on Warp, on average for each environment. By default it is measured.
        max_constraints: The room for constraints on Warp, in each environment. By default it is measured.
        num_threads: The CPU threads for initial states, frames and the `cpu` engine.
    """
    if "random" in (task_kwargs or {}):
        raise ValueError(
            "In JAX, initial states come from `seed`, from keys, or from `env.start(seeds)`. Remove `random` from "
            "task_kwargs."
        )
    if isinstance(domain_name, suite.EnvConfig):
        if task_name or task_kwargs or environment_kwargs:
            raise TypeError(
                "A config already has its task and that task's arguments, so do not pass them again. Change them "
                "with config.replace."
            )
        config = domain_name
    else:
        suite.find_factory(domain_name, str(task_name))  # here, unlike in a config, both are spelt exactly
        config = suite.EnvConfig(f"{domain_name}-{task_name}", task_kwargs, environment_kwargs, flat_observation=True)
    given = {"flat_observation": flat_observation, "pixels": pixels, "action_repeat": action_repeat}
    config = config.replace(**{name: value for name, value in given.items() if value is not None})
    options = Options(engine, data_fields, max_contacts, max_constraints, num_threads)
    return Environment(config, options, seed, pool_size, auto_reset)
