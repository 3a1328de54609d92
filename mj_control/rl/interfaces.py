"""What an environment offers, and what it asks of a task and of a simulation."""

import abc
import contextlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias, TypeGuard

import dm_env
import numpy as np

from mj_control.utils.arrays import Array
from mj_control.utils.frozen import NO_LINKS, Links

Record: TypeAlias = dict[str, Any]  # of plain data


class Storable(Protocol):
    def as_record(self) -> Record: ...


SimulationRecord: TypeAlias = Storable | Record  # the latter once it has been in a file


class Env(Protocol):
    """A single environment or a batch, with any wrappers around it: what wrappers, monitors and policies are given."""

    step_limit: int | None

    @property
    def physics(self) -> Any: ...

    @property
    def task(self) -> Any: ...

    @property
    def config(self) -> Any:
        """Its `suite.EnvConfig`, or None."""

    @property
    def episode_steps(self) -> Any:
        """A number, or in a batch one for each row. So are `diverged` and a mixed batch's `control_timestep()`."""

    @property
    def diverged(self) -> Any: ...

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep: ...
    def step(self, action: Any, *args: Any, **kwargs: Any) -> dm_env.TimeStep: ...
    def close(self) -> None: ...

    def action_spec(self) -> Any: ...
    def observation_spec(self) -> Any: ...
    def reward_spec(self) -> Any: ...
    def discount_spec(self) -> Any: ...
    def control_timestep(self) -> Any: ...
    def observation_meanings(self) -> dict[str, Any]: ...

    def snapshot(self, *row: Any) -> Any: ...
    def restore(self, snapshot: Any, *mask: Any) -> None: ...
    def change_physics(self, *, scale: bool = False, **parameters: Any) -> None: ...
    def fingerprint(self, version: int = ...) -> str: ...


class Batch(Env, Protocol):
    """What a batch has besides. `batch.BatchEnvironment` documents these."""

    num_envs: int
    seed: int
    action_mask: Array  # only in a mixed batch

    @property
    def generators(self) -> list[np.random.RandomState]: ...

    def rows_of(self, mask: Any) -> Array: ...
    def shaped(self, actions: Any) -> Array: ...
    def render(self, *args: Any, **kwargs: Any) -> Array: ...
    def which_renderer(self, *args: Any, **kwargs: Any) -> str: ...
    def camera_of(self, row: int, camera_id: Any) -> int | str: ...
    def prototype_of(self, row: int) -> Env: ...
    def read_row(self, row: int, field: str) -> Array: ...


def is_batch(env: object) -> TypeGuard[Batch]:
    """Returns whether this is a batch, or a wrapper around one."""
    return hasattr(env, "num_envs")


class ChangeRequest(NamedTuple):
    """The arguments of `change_physics`, or of `randomize_physics`."""

    parameters: Mapping[str, Any]
    scale: bool
    are_ranges: bool


# Takes the task, the physics and whether observations are flat. It returns the reward and the observation of a step
# that does not end the episode, or None if the task's own hooks have to run.
CompiledHooks: TypeAlias = Callable[[Any, Any, bool], tuple[Any, Any] | None]


class PhysicsError(RuntimeError):
    """The simulation has diverged, or is otherwise in a state that cannot be trusted."""


class InvalidActionError(PhysicsError, ValueError):
    """An action held NaN or infinity. It was refused before anything moved."""


class Physics(abc.ABC):
    """A simulation that an `Environment` can reset and step. Only the abstract methods are required.

    Attributes:
        not_saved: Names of attributes that are no part of an episode. Each subclass may list more.
    """

    legacy_step = True
    not_saved: ClassVar[tuple[str, ...]] = ()

    @abc.abstractmethod
    def step(self, n_sub_steps: int = 1) -> None:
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

    def control_names(self) -> tuple[str, ...]:
        """Returns a name for each control, or none."""
        return ()

    def free(self) -> None:  # noqa: B027
        """Releases what rendering holds."""

    def compile_hooks(self, task: Any, flat_observation: bool) -> CompiledHooks | None:
        """Returns a quicker way to the very results of the task's hooks after a step, or raises, or gives None."""
        return None

    # What an environment asks in order to account for an episode. It saves a simulation's attributes itself, so these
    # defaults suit one that keeps all of its state in those.

    def episode_start(self) -> contextlib.AbstractContextManager[Any]:
        """The context in which a task writes its start state."""
        return self.reset_context()

    def forget_episodes(self, at_several_seeds: Sequence[Any] = ()) -> None:  # noqa: B027
        """Undoes what starts have written. What differs among `at_several_seeds` is taken from the first of them."""

    def seed_randomization(self, stream: int) -> None:  # noqa: B027
        """Starts the draws of randomised parameters anew."""

    def capture_state(self) -> tuple[Record, SimulationRecord]:
        """Returns what the rows of a batch might have in common, and the rest."""
        return {}, {}

    def restore_state(self, shared: Record, own: SimulationRecord) -> None:  # noqa: B027
        """Goes back to what `capture_state` returned. If it refuses, it does so before it changes anything."""

    def linked_parts(self) -> Links:
        """Returns what a task may keep references to, or views of, which then follow this simulation."""
        return NO_LINKS

    def model_identity(self) -> str:
        """Returns a line that is the same only for simulations that can take each other's snapshots."""
        return type(self).__qualname__

    def model_fingerprint(self, at_several_seeds: Sequence[Any], version: int) -> str:
        """Returns a hash of the physical parameters, less those that differ among `at_several_seeds`."""
        return ""

    def model_signature(self, with_fields: bool) -> Hashable:
        """Returns a quick value that follows the changed parameters, and `with_fields` all of `model_fingerprint`."""
        return None

    def plan_change(self, request: ChangeRequest, task_name: str, samples: Iterator[Any]) -> Any:
        """Checks a request for `apply_change`. `samples` yields a copy: as it is, then after each of a few starts."""
        raise TypeError(f"{type(self).__name__} has no parameters to change: that takes a mujoco.Physics.")

    def apply_change(self, plan: Any) -> None:
        raise NotImplementedError

    def drawn_parameters(self) -> dict[str, Any]:
        """Returns the numbers that were drawn for this episode."""
        return {}


class _Foreign(Physics):
    """Gives the defaults above to a simulation from elsewhere, such as dm_control's `mjcf.Physics`."""

    def __init__(self, simulation: Any) -> None:
        self._name = type(simulation).__name__
        self.reset_context = simulation.reset_context  # type: ignore[method-assign]
        self.free = getattr(simulation, "free", self.free)  # type: ignore[method-assign]

    def capture_state(self) -> tuple[Record, SimulationRecord]:
        raise TypeError(f"The state of a {self._name} cannot be saved: it does not derive from mj_control's Physics.")

    def model_fingerprint(self, at_several_seeds: Sequence[Any], version: int) -> str:
        raise TypeError(f"A {self._name} has no fingerprint: it does not derive from mj_control's Physics.")

    step = time = timestep = reset = after_reset = None  # type: ignore[assignment]  # environments call the real ones


def is_foreign(simulation: Any) -> bool:
    """Unlike `isinstance`, this is not taken in by a class that is only registered as a Physics."""
    return Physics not in type(simulation).__mro__


def with_defaults(simulation: Any) -> Physics:
    """Returns a `Physics` through which to ask a simulation for anything but its abstract methods."""
    return _Foreign(simulation) if is_foreign(simulation) else simulation


class Task(abc.ABC):
    """What is asked of the agent: how an episode starts, what is observed, and what is rewarded.

    `physics` has no type here, so that each task can name its own domain's class.

    Attributes:
        not_saved: Names of attributes that are no part of an episode, such as an open file. Snapshots and seeded resets
            leave them alone. Each subclass may list more.
        reward_methods: The methods that make the reward from its terms. Overriding one makes inherited terms false.
    """

    not_saved: ClassVar[tuple[str, ...]] = ()
    reward_methods: ClassVar[tuple[str, ...]] = ("get_reward",)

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
