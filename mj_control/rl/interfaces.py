"""What an environment asks of a task and of a simulation."""

import abc
import contextlib
from collections.abc import Iterator
from typing import Any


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

    # MuJoCo's Physics overrides these, to follow what starts write into the model.

    def episode_start(self) -> contextlib.AbstractContextManager[Any]:
        """The context in which a task writes its start state."""
        return self.reset_context()

    def forget_starts(self, at_several_seeds: Any = None) -> None:  # noqa: B027
        """Undoes what starts have written. What differs between `at_several_seeds` is taken from the first of them."""

    def seed_randomization(self, stream: int) -> None:  # noqa: B027
        """Starts the draws of randomised parameters anew."""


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

    def describe_observations(self, physics: Any) -> dict[str, Any]:
        """Returns a `meaning.Meaning` for each observation that has one."""
        return {}

    def step_spec(self, physics: Any) -> Any:
        """Describes whole time steps, for tasks that implement it."""
        raise NotImplementedError
