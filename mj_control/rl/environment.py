"""The environment loop."""

import collections
import math
from collections.abc import Callable
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from mj_control.rl import meaning, replay
from mj_control.rl.flattening import flatten_observation
from mj_control.rl.interfaces import PhysicsError
from mj_control.rl.snapshot import Snapshot
from mj_control.utils import plain, spelling

_FIRST, _MID, _LAST = dm_env.StepType.FIRST, dm_env.StepType.MID, dm_env.StepType.LAST


class Environment(dm_env.Environment):
    """Runs a task on a simulation, one episode after another.

    Attributes:
        diverged: Whether the last time step ended an episode because the simulation diverged.
    """

    # Builds this environment anew from a seed, where the seed may shape more than the task's generator.
    _rebuild: Callable[[int], "Environment"] | None = None
    # The name and the seed that `suite.load` was given.
    _loaded_as: tuple[str | None, int | None] = (None, None)

    def __init__(
        self,
        physics: Any,
        task: Any,
        time_limit: float = math.inf,
        control_timestep: float | None = None,
        n_sub_steps: int | None = None,
        flat_observation: bool = False,
        legacy_step: bool = True,
        step_limit: int | None = None,
        on_divergence: str = "raise",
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
            step_limit: The length of an episode in steps, in place of `time_limit`.
            on_divergence: "raise" a PhysicsError, or "end" the episode, with reward 0 and discount 0.
        """
        if control_timestep is not None:
            if n_sub_steps is not None:
                raise ValueError("Give control_timestep or n_sub_steps, not both.")
            n_sub_steps = compute_n_steps(control_timestep, physics.timestep())
        n_sub_steps = spelling.require_count("n_sub_steps", 1 if n_sub_steps is None else n_sub_steps, 1)
        if math.isnan(time_limit):
            raise ValueError("time_limit is NaN. Give seconds, or float('inf') for no limit.")
        if on_divergence not in ("raise", "end"):
            raise ValueError(spelling.unknown("on_divergence", on_divergence, ("raise", "end")))

        physics.legacy_step = legacy_step
        self._physics = physics
        self._task = task
        self._flat_observation = flat_observation
        self._n_sub_steps = n_sub_steps
        self._step_limit = time_limit / (physics.timestep() * n_sub_steps)  # not rounded, as in dm_control
        self._step_count = 0
        self._reset_next_step = True
        self._ends_on_divergence = on_divergence == "end"
        self.diverged = False
        if step_limit is not None:
            self.step_limit = step_limit
        # What a seeded reset goes back to.
        self._built_with = replay.frozen_attributes(getattr(task, "__dict__", {}))
        self._stored_by_starts: set[str] = set()
        self._at_other_seeds: list[Environment] = []
        physics.seed_randomization(replay.stream_of(getattr(task, "_random", None)))

    @property
    def step_limit(self) -> int | None:
        """The most steps that an episode has, or None. It can be set at any time."""
        return max(1, math.ceil(self._step_limit)) if self._step_limit < math.inf else None

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        self._step_limit = math.inf if steps is None else float(spelling.require_count("step_limit", steps, 1))

    @property
    def episode_steps(self) -> int:
        """How many steps this episode has had, whatever action repeat is wrapped around."""
        return self._step_count

    @property
    def physics(self) -> Any:
        return self._physics

    @property
    def task(self) -> Any:
        return self._task

    def control_timestep(self) -> float:
        """Returns the simulated seconds between two actions."""
        return float(self._physics.timestep() * self._n_sub_steps)

    def reset(self, *, seed: int | None = None) -> dm_env.TimeStep:
        """Starts an episode. With a seed it is the first of an environment loaded at that seed, whatever ran before."""
        if seed is not None:
            replay.reseed(self, seed)
        self._reset_next_step = True  # a start that fails must not be stepped from
        self._start_episode()
        self._step_count = 0
        self._reset_next_step = self.diverged = False
        return dm_env.TimeStep(_FIRST, None, None, self._observe())

    def step(self, action: Any) -> dm_env.TimeStep:
        """Applies an action. After a LAST time step, or before any reset, it ignores the action and resets."""
        if self._reset_next_step:
            return self.reset()

        task, physics = self._task, self._physics
        task.before_step(action, physics)
        try:
            physics.step(self._n_sub_steps)
        except PhysicsError:
            if not self._ends_on_divergence:
                raise
            physics.reset()  # the state is lost, so what is observed is the model's default pose
            self._reset_next_step = self.diverged = True
            return dm_env.TimeStep(_LAST, 0.0, 0.0, self._observe())
        task.after_step(physics)
        reward = task.get_reward(physics)
        observation = self._observe() if self._flat_observation else task.get_observation(physics)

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

    def close(self) -> None:
        """Releases what rendering holds."""
        if hasattr(self._physics, "free"):
            self._physics.free()

    # Replay.

    def snapshot(self) -> Snapshot:
        """Returns this moment, from which `restore` goes on bit for bit, here or in another process."""
        shared, physics_record = self._physics.capture()
        return Snapshot(replay.describe_task(self), shared, (replay.record_row(self, physics_record),))

    def restore(self, snapshot: Snapshot) -> None:
        """Goes back to a snapshot. One from another task is refused, and nothing changes."""
        replay.require_same_task(snapshot, replay.describe_task(self))
        [(_, record)] = snapshot.for_rows([0], 1)
        replay.restore_row(self, snapshot.shared, record)

    def fingerprint(self) -> str:
        """Returns a short hash of the task, its physical parameters and MuJoCo's version, but not of the seed."""
        return replay.fingerprint(self)

    # Physical parameters.

    def change_physics(self, *, scale: bool = False, **parameters: Any) -> None:
        """Sets parameters as if the MJCF had been edited, or with `scale` multiplies the task's own values.

        Example: `env.change_physics(mass={"torso": 12}, friction={"*_foot": 1.5}, gravity=-3.7)`. The parameters are
        mass (of bodies), size and friction (geoms), damping, stiffness and armature (joints), gear (actuators) and
        gravity. They hold at once, and across resets.
        """
        self._physics.change_parameters("edits", *self._physics.plan_change(self._task, "edits", scale, parameters))

    def randomize_physics(self, *, scale: bool = False, **ranges: Any) -> None:
        """From the next episode on, draws parameters uniformly at each start. With no ranges, it stops doing so.

        Example: `env.randomize_physics(mass={"*": (0.8, 1.2)}, scale=True)`. The parameters are those of
        `change_physics`, but for size. The draws have a generator of their own, which follows from the seed.
        """
        self._physics.change_parameters("ranges", *self._physics.plan_change(self._task, "ranges", scale, ranges))

    def drawn_physics(self) -> dict[str, Any]:
        """Returns the numbers that were drawn for this episode, arranged as their ranges were."""
        return self._physics.drawn_parameters()

    # Meaning.

    def observation_meanings(self) -> dict[str, meaning.Meaning]:
        """Returns, for each observation, a line on what it is and a name for each of its numbers."""
        return meaning.of_observations(self._task, self._physics, self._flat_observation)

    def action_names(self) -> tuple[str, ...]:
        """Returns a name for each number of an action: that of its actuator."""
        by_index = meaning.unnamed("action", self.action_spec().shape).elements
        names = self._physics.control_names() if hasattr(self._physics, "control_names") else ()
        return tuple(a or b for a, b in zip(names, by_index, strict=True)) if len(names) == len(by_index) else by_index

    def reward_terms(self) -> dict[str, Any]:
        """Returns the named parts from which the present reward is made."""
        return meaning.reward_terms(self._task, self._physics)

    def _start_episode(self) -> None:
        stored = getattr(self._task, "__dict__", {})
        before = stored.copy()
        with self._physics.episode_start():
            self._task.initialize_episode(self._physics)
        self._stored_by_starts.update([name for name, value in stored.items() if value is not before.get(name, before)])

    def _other_seeds(self) -> list["Environment"]:
        """Returns this environment as some fixed seeds build it, which shows what it is that seeds change."""
        if self._rebuild and not self._at_other_seeds:
            self._at_other_seeds += [self._rebuild(seed) for seed in range(4)]
        return self._at_other_seeds

    def _seeded_attributes(self) -> list[str]:
        built = [env._built_with for env in self._other_seeds()]
        names = [name for name in self._built_with if name != "_random"] if built else []
        return [name for name in names if not all(plain.same(other.get(name), built[0].get(name)) for other in built)]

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
