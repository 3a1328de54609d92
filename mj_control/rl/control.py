"""The environment loop, and what it asks of a task and of a simulation."""

import abc
import collections
import contextlib
import math
from collections.abc import Iterator, MutableMapping
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

FLAT_OBSERVATION_KEY = "observations"

_FIRST, _MID, _LAST = dm_env.StepType.FIRST, dm_env.StepType.MID, dm_env.StepType.LAST


class PhysicsError(RuntimeError):
    """The simulation has diverged, or is otherwise in a state that cannot be trusted."""


class InvalidActionError(PhysicsError, ValueError):
    """An action held NaN or infinity. It was refused before anything moved."""


class Physics(abc.ABC):
    """A simulation that an `Environment` can reset and step."""

    legacy_step = True

    @abc.abstractmethod
    def step(self, n_sub_steps: int = 1, /) -> None:
        """Advances by this many time steps."""

    @abc.abstractmethod
    def time(self) -> float:
        """Returns the simulated time, in seconds."""

    @abc.abstractmethod
    def timestep(self) -> float:
        """Returns the length of one time step, in seconds."""

    @abc.abstractmethod
    def reset(self) -> None:
        """Returns to the default state."""

    @abc.abstractmethod
    def after_reset(self) -> None:
        """Brings derived quantities up to date with a state that was just written."""

    def set_control(self, control: Any) -> None:
        """Sets the actuators' inputs for the steps to come."""
        raise NotImplementedError(f"{type(self).__name__} does not implement set_control.")

    def check_divergence(self) -> None:  # noqa: B027
        """Raises a PhysicsError if the simulation has diverged. By default it checks nothing."""

    @contextlib.contextmanager
    def reset_context(self) -> Iterator["Physics"]:
        """Resets, lets the block write a start state, then brings derived quantities up to date."""
        with contextlib.suppress(PhysicsError):  # the default state need not be valid: the block replaces it
            self.reset()
        yield self
        self.after_reset()


class Task(abc.ABC):
    """What is asked of the agent: how an episode starts, what is observed, and what is rewarded."""

    @abc.abstractmethod
    def initialize_episode(self, physics: Any) -> None:
        """Writes the start state into `physics`."""

    @abc.abstractmethod
    def before_step(self, action: Any, physics: Any) -> None:
        """Applies the agent's action."""

    def after_step(self, physics: Any) -> None:  # noqa: B027
        """Runs after the simulation has advanced, before reward and observation are read."""

    @abc.abstractmethod
    def action_spec(self, physics: Any) -> Any:
        """Describes the valid actions."""

    @abc.abstractmethod
    def get_observation(self, physics: Any) -> Any:
        """Returns what the agent sees."""

    @abc.abstractmethod
    def get_reward(self, physics: Any) -> Any:
        """Returns the reward for the step just taken."""

    def get_termination(self, physics: Any) -> Any:
        """Returns the final discount if the episode is over, else None. In a batch, rows that go on have NaN."""
        return None

    def observation_spec(self, physics: Any) -> Any:
        """Describes the observations. Unless this is overridden, the environment works it out from one."""
        raise NotImplementedError

    def step_spec(self, physics: Any) -> Any:
        """Describes whole time steps, for tasks that implement it."""
        raise NotImplementedError


class Environment(dm_env.Environment):
    """Runs a task on a simulation, one episode after another."""

    def __init__(
        self,
        physics: Any,
        task: Any,
        time_limit: float = math.inf,
        control_timestep: float | None = None,
        n_sub_steps: int | None = None,
        flat_observation: bool = False,
        legacy_step: bool = True,
    ) -> None:
        """Joins a task to a simulation.

        Args:
            physics: The simulation.
            task: The task.
            time_limit: The length of an episode, in simulated seconds.
            control_timestep: Seconds between actions; a multiple of the simulation's time step.
            n_sub_steps: The same, counted in time steps. Give one of the two, or neither for an action at every step.
            flat_observation: Whether to join all observations into one vector, under the key "observations".
            legacy_step: Whether poses and sensors are brought up to date after a step. If not, they lag a time step.
        """
        if control_timestep is not None:
            if n_sub_steps is not None:
                raise ValueError("Give control_timestep or n_sub_steps, not both.")
            n_sub_steps = compute_n_steps(control_timestep, physics.timestep())
        elif n_sub_steps is None:
            n_sub_steps = 1
        elif not isinstance(n_sub_steps, int | np.integer) or n_sub_steps < 1:
            raise ValueError(f"n_sub_steps must be a whole number of at least 1, but it is {n_sub_steps!r}.")
        if math.isnan(time_limit):
            raise ValueError("time_limit is NaN. Give seconds, or float('inf') for no limit.")

        physics.legacy_step = legacy_step
        self._physics = physics
        self._task = task
        self._flat_observation = flat_observation
        self._n_sub_steps = n_sub_steps
        self._step_limit = time_limit / (physics.timestep() * n_sub_steps)  # not rounded, as in dm_control
        self._step_count = 0
        self._reset_next_step = True

    @property
    def physics(self) -> Any:
        return self._physics

    @property
    def task(self) -> Any:
        return self._task

    def control_timestep(self) -> float:
        """Returns the simulated seconds between two actions."""
        return float(self._physics.timestep() * self._n_sub_steps)

    def reset(self) -> dm_env.TimeStep:
        """Starts an episode and returns its FIRST time step."""
        self._reset_next_step = True  # a start that fails must not be stepped from
        self._start_episode()
        self._step_count = 0
        self._reset_next_step = False
        return dm_env.TimeStep(_FIRST, None, None, self._observe())

    def step(self, action: Any) -> dm_env.TimeStep:
        """Applies an action. After a LAST time step, or before any reset, it ignores the action and resets."""
        if self._reset_next_step:
            return self.reset()

        task, physics = self._task, self._physics
        task.before_step(action, physics)
        physics.step(self._n_sub_steps)
        task.after_step(physics)
        reward = task.get_reward(physics)
        observation = self._observe()

        self._step_count += 1
        discount = 1.0 if self._step_count >= self._step_limit else task.get_termination(physics)
        if discount is None:
            return dm_env.TimeStep(_MID, reward, 1.0, observation)
        self._reset_next_step = True
        return dm_env.TimeStep(_LAST, reward, discount, observation)

    def action_spec(self) -> Any:
        return self._task.action_spec(self._physics)

    def observation_spec(self) -> Any:
        try:
            return self._task.observation_spec(self._physics)
        except NotImplementedError:
            return collections.OrderedDict(
                (key, specs.Array(np.shape(value), np.asarray(value).dtype, name=key))
                for key, value in self._observe().items()
            )

    def step_spec(self) -> Any:
        return self._task.step_spec(self._physics)

    def _start_episode(self) -> None:
        with self._physics.reset_context():
            self._task.initialize_episode(self._physics)

    def _observe(self) -> Any:
        observation = self._task.get_observation(self._physics)
        return flatten_observation(observation) if self._flat_observation else observation


def compute_n_steps(control_timestep: float, physics_timestep: float, tolerance: float = 1e-8) -> int:
    """Returns how many time steps of the simulation make one control step."""
    ratio = control_timestep / physics_timestep
    if not 1 <= ratio < math.inf or abs(ratio - round(ratio)) > tolerance:
        raise ValueError(
            f"control_timestep ({control_timestep}) must be a whole multiple of the physics timestep "
            f"({physics_timestep})."
        )
    return round(ratio)


def flatten_observation(observation: Any, output_key: str = FLAT_OBSERVATION_KEY) -> Any:
    """Joins the entries of an observation into one vector, in a mapping of the same type."""
    flat = np.concatenate([observation[key] for key in flattening_order(observation)], axis=None)
    return type(observation)([(output_key, flat)])


def flattening_order(observation: Any) -> list[str]:
    """Returns the keys as they are flattened: in stored order for an OrderedDict, else sorted."""
    if isinstance(observation, collections.OrderedDict):
        return list(observation)
    if isinstance(observation, MutableMapping):
        return sorted(observation)
    raise ValueError(f"Only a dict of arrays can be flattened, not a {type(observation).__name__}.")
