"""A batch that a JAX engine steps, for Gymnasium's vector environment."""

from collections.abc import Mapping
from typing import Any, NoReturn

import dm_env
import jax
import jax.numpy as jnp
import numpy as np

import mj_control.jax
from mj_control.batch.backend import DivergenceError
from mj_control.batch.environment import FIRST, LAST, MID
from mj_control.jax.environment import Environment
from mj_control.jax.host import HostRows, entries_in_order
from mj_control.jax.state import State
from mj_control.jax.vmapping import select
from mj_control.rl import wrapping
from mj_control.rl.interfaces import Env
from mj_control.suite import EnvConfig
from mj_control.suite.wrappers import base
from mj_control.utils.arrays import Array

# What the host's batch knows although it takes no steps.
_OF_THE_HOST = {
    *("num_envs", "num_threads", "seed", "rows_of", "control_timestep", "generators", "drawn_physics"),
    *("action_names", "observation_meanings", "fingerprint", "prototype"),
}
_MOST_STEPS = np.iinfo(np.int32).max


class DeviceBatch(base.Wrapper):
    """The batch inside, on the host, only describes the task and makes the starts. So seeds mean what they do there.

    Observations and actions stay on the device. Each step brings the host a few numbers for each row: its reward, its
    discount and how it ended.
    """

    steps_elsewhere = True  # so `wrapping.simulator` stops here

    def __init__(self, envs: Env, stepper: Environment) -> None:
        """`stepper` has the config of `envs`, and no automatic reset."""
        super().__init__(envs)
        self._bare, self._stepper, self._specs = wrapping.unwrapped(envs), stepper, envs.observation_spec()
        self._host_rows = HostRows(self._bare, stepper.layout.slots["data"])
        self._state: Any = None
        self._step_type = np.full(self.num_envs, LAST)
        self._steps, self._diverged = np.zeros(self.num_envs, int), np.zeros(self.num_envs, bool)
        self._compile()

    def reset(self, mask: Any = None, *, seed: Any = None) -> dm_env.TimeStep:
        self._bare.reset(mask, seed=seed)
        rows = self.rows_of(None if self._state is None else mask)
        if len(rows):  # only these go to the device, repeated up to a power of two so that little is compiled
            rows = np.resize(rows, min(self.num_envs, 1 << (len(rows) - 1).bit_length()))
            started = self._stepper.state_from(self._host_rows.read(self._stepper.layout)[rows], rows)
            self._state = started if self._state is None else _with_rows(self._state, rows, started)
        return self._time_step(*self._jitted_report(self._state))

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        if self._state is None:
            return self.reset()
        chosen = np.zeros(self.num_envs, bool)
        chosen[self.rows_of(rows.get("mask"))] = True
        to_reset = chosen & (self._step_type == LAST)
        self._state, report = self._jitted_step(self._state, self.shaped(action), chosen)
        time_step = self._time_step(*report)
        if to_reset.any():
            time_step = self.reset(to_reset)
        if (failed := chosen & self._diverged).any() and not self._bare.prototype.loop_settings().ends_on_divergence:
            reason = "it diverged, an action was not finite, or Warp needs more max_contacts or max_constraints."
            error = DivergenceError(np.flatnonzero(failed).tolist(), reason)
            self._step_type[failed] = time_step.step_type[failed] = MID  # these episodes have no return
            error.time_step = time_step
            raise error
        return time_step

    def shaped(self, actions: Any) -> Any:
        if isinstance(actions, jax.Array) and actions.shape == (self.num_envs, self._stepper.action_size):
            return actions
        return self._bare.shaped(actions)

    def render(self, *args: Any, **kwargs: Any) -> Array:
        return self._stepper.render(self._state, *args, **kwargs)

    @property
    def episode_steps(self) -> Array:
        return self._steps

    @property
    def diverged(self) -> Array:
        return self._diverged.copy()

    @property
    def step_limit(self) -> int | None:
        return self._env.step_limit

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        self._env.step_limit = steps
        self._compile()

    def snapshot(self, row: int | None = None) -> NoReturn:
        raise TypeError(self._lacks("snapshots"))

    def restore(self, snapshot: Any, mask: Any = None) -> NoReturn:
        raise TypeError(self._lacks("snapshots"))

    def __getstate__(self) -> NoReturn:
        raise TypeError(self._lacks("pickles or copies"))

    def __getattr__(self, name: str) -> Any:
        if name not in _OF_THE_HOST:
            raise AttributeError(name if name.startswith("_") else self._lacks(name))
        return getattr(self._env, name)

    def _lacks(self, what: str) -> str:
        return f"These rows are on the engine {self._stepper.engine}, so they have no {what}. Leave out `engine`."

    def _compile(self) -> None:
        stepper = self._stepper.variant(step_limit=self._bare.step_limit or _MOST_STEPS)

        def step(state: State, actions: Any, chosen: Any) -> tuple[State, Any]:
            state = select(chosen, jax.vmap(stepper.step)(state, actions), state)
            return state, self._report(state)

        self._jitted_step, self._jitted_report = jax.jit(step), jax.jit(self._report)

    def _report(self, state: State) -> tuple[Any, Any]:
        """Returns the observation's entries, in arrays that the caller may write into, and what the host needs."""
        observed = entries_in_order(state.obs)
        specs = self._specs if isinstance(self._specs, Mapping) else dict.fromkeys(observed, self._specs)
        entries = [
            jnp.array(observed[key].reshape(self.num_envs, *spec.shape), jax.dtypes.canonicalize_dtype(spec.dtype))
            for key, spec in specs.items()
        ]
        step_type = jnp.where(state.done > 0, LAST, jnp.where(state.steps > 0, MID, FIRST))
        failed = state.info["diverged"] + state.info["overflow"] > 0
        return entries, (step_type, state.reward, state.info["discount"], state.steps, failed)

    def _time_step(self, entries: list[Any], outcome: Any) -> dm_env.TimeStep:
        self._step_type, reward, discount, self._steps, self._diverged = map(np.array, jax.device_get(outcome))
        observation = dict(zip(self._specs, entries, strict=True)) if isinstance(self._specs, Mapping) else entries[0]
        return dm_env.TimeStep(self._step_type.copy(), reward, discount, observation)


def load(
    config: EnvConfig, num_envs: int, seed: int | None, num_threads: int | None, engine: str, **room: Any
) -> DeviceBatch:
    if not config.float32:
        raise ValueError("The JAX engines give float32. Leave out float32=False, or leave out engine.")
    plain = config.without("as_gymnasium", "float32")
    stepper = mj_control.jax.load(plain, engine=engine, auto_reset=False, num_threads=num_threads, **room)
    return DeviceBatch(config.load_batch(num_envs, seed, num_threads), stepper)


@jax.jit
def _with_rows(state: State, rows: Any, others: State) -> State:
    return jax.tree.map(lambda old, new: old.at[rows].set(new), state, others)
