"""The environment loop."""

import collections
import contextlib
import copy
import dataclasses
import math
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, NamedTuple

import dm_env
import numpy as np
from dm_env import specs

from mj_control.rl import fingerprint, meaning
from mj_control.rl.account import Account, AsBuilt, sample_starts, stream_of
from mj_control.rl.attributes import GENERATOR, Attributes
from mj_control.rl.flattening import flatten_observation
from mj_control.rl.interfaces import (
    ChangeRequest,
    CompiledHooks,
    Physics,
    PhysicsError,
    Record,
    is_foreign,
    with_defaults,
)
from mj_control.rl.snapshot import Snapshot, require_same_task
from mj_control.rl.state import EpisodeState
from mj_control.rl.watching import WriteWatch
from mj_control.utils import migrating, validation
from mj_control.utils.batching import steps_with_our_code
from mj_control.utils.caching import Computed
from mj_control.utils.frozen import Kind, Links

_FIRST, _MID, _LAST = dm_env.StepType.FIRST, dm_env.StepType.MID, dm_env.StepType.LAST


class LoopSettings(NamedTuple):
    n_sub_steps: int
    step_limit: float  # not rounded, as in dm_control
    flat_observation: bool
    ends_on_divergence: bool


class Environment(dm_env.Environment):
    """Runs a task on a simulation, one episode after another.

    Attributes:
        diverged: Whether the last time step ended an episode because the simulation diverged.
        account: What it was built with, and what episodes have written since.
    """

    not_saved: ClassVar[tuple[str, ...]] = (
        *("_physics", "_task", "_n_sub_steps", "_step_limit", "_flat_observation", "_ends_on_divergence"),
        *("_step_count", "_reset_next_step", "diverged", "account", "_watches_steps", "_watch"),
        *("_compiled", "_plain_steps", "_compiles_after"),
    )
    _watches_steps = True  # for what the task's hooks write. Ours write nothing, so they are spared that.
    _watch: WriteWatch | None = None
    _compiled: CompiledHooks | None = None
    _plain_steps = 0
    _compiles_after = 300  # plain steps, which have by then cost about as much more as compiling does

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
        n_sub_steps = validation.check_int("n_sub_steps", 1 if n_sub_steps is None else n_sub_steps, 1)
        if math.isnan(time_limit):
            raise ValueError("time_limit is NaN. Give seconds, or float('inf') for no limit.")
        if on_divergence not in ("raise", "end"):
            raise ValueError(validation.unknown("on_divergence", on_divergence, ("raise", "end")))

        physics.legacy_step = legacy_step
        self._physics = physics
        self._task = task
        self._flat_observation = flat_observation
        self._n_sub_steps = n_sub_steps
        self._step_limit = time_limit / (physics.timestep() * n_sub_steps) if time_limit < math.inf else math.inf
        self._step_count = 0
        self._reset_next_step = True
        self._ends_on_divergence = on_divergence == "end"
        self.diverged = False
        if step_limit is not None:
            self.step_limit = step_limit
        stored = self.stored()
        self.account = Account(AsBuilt.of(stored, stored.read()))
        self._simulation.seed_randomization(stream_of(stored.read().get(GENERATOR)))

    @property
    def step_limit(self) -> int | None:
        """The most steps that an episode has, or None. It can be set at any time."""
        return max(1, math.ceil(self._step_limit)) if self._step_limit < math.inf else None

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        self._step_limit = math.inf if steps is None else float(validation.check_int("step_limit", steps, 1))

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

    config = Computed(lambda env: env.present_config())

    def present_config(self) -> Any:
        """Is `config`: the `suite.EnvConfig` that gives this environment as it is now, or None if it was not loaded."""
        loaded_from = self.account.as_built.config
        return loaded_from and loaded_from.updated_from(self)

    def control_timestep(self) -> float:
        """Returns the simulated seconds between two actions."""
        return float(self._physics.timestep() * self._n_sub_steps)

    def reset(self, *, seed: int | None = None) -> dm_env.TimeStep:
        """Starts an episode. With a seed it is the first of an environment loaded at that seed, whatever ran before."""
        if seed is not None:
            self.rewind_to_seed(seed)
        self._reset_next_step = True  # a start that fails must not be stepped from
        self.run_start()
        self._step_count = 0
        self._reset_next_step = self.diverged = False
        self._decide_on_watching()
        watch = self._watches_steps and self._begin_watching()
        try:
            return dm_env.TimeStep(_FIRST, None, None, self._observe())
        finally:
            if watch:
                self._note_writes(watch)

    def step(self, action: Any) -> dm_env.TimeStep:
        """Applies an action. After a LAST time step, or before any reset, it ignores the action and resets."""
        if self._reset_next_step:
            return self.reset()

        watch = self._watches_steps and self._begin_watching()
        try:
            self._task.before_step(action, self._physics)
            return self.finish_step(self._physics.step)
        finally:
            if watch:
                self._note_writes(watch)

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
        self._simulation.free()

    # Replay.

    def snapshot(self) -> Snapshot:
        """Returns this moment, from which `restore` goes on bit for bit, here or in another process."""
        shared, state = self.capture_episode()
        return Snapshot(self.describe_task(), shared, (state,))

    def restore(self, snapshot: Snapshot) -> None:
        """Goes back to a snapshot. One from another task is refused, and nothing changes."""
        require_same_task(snapshot, self.describe_task())
        [(_, state)] = snapshot.for_rows([0], 1)
        self.restore_episode(snapshot.shared, state)

    def fingerprint(self, version: int = fingerprint.VERSION) -> str:
        """Returns a short hash of the task, its physical parameters and MuJoCo's version, but not of the seed.

        An earlier `version` gives what an earlier release did, to compare with what was stored then.
        """
        return fingerprint.fingerprint(self, version)

    # Physical parameters.

    def change_physics(self, *, scale: bool = False, **parameters: Any) -> None:
        """Sets parameters as if the MJCF had been edited, or with `scale` multiplies the task's own values.

        Example: `env.change_physics(mass={"torso": 12}, friction={"*_foot": 1.5}, gravity=-3.7)`. The parameters are
        mass (of bodies), size and friction (geoms), damping, stiffness and armature (joints), gear (actuators) and
        gravity. They hold at once, and across resets.
        """
        self._simulation.apply_change(self.plan_change(ChangeRequest(parameters, scale, are_ranges=False)))

    def randomize_physics(self, *, scale: bool = False, **ranges: Any) -> None:
        """From the next episode on, draws parameters uniformly at each start. With no ranges, it stops doing so.

        Example: `env.randomize_physics(mass={"*": (0.8, 1.2)}, scale=True)`. The parameters are those of
        `change_physics`, but for size. The draws have a generator of their own, which follows from the seed.
        """
        self._simulation.apply_change(self.plan_change(ChangeRequest(ranges, scale, are_ranges=True)))

    def drawn_physics(self) -> dict[str, Any]:
        """Returns the numbers that were drawn for this episode, arranged as their ranges were."""
        return self._simulation.drawn_parameters()

    # Meaning.

    def observation_meanings(self) -> dict[str, meaning.Meaning]:
        """Returns, for each observation, a line on what it is and a name for each of its numbers."""
        return meaning.of_observations(self._task, self._physics, self._flat_observation)

    def action_names(self) -> tuple[str, ...]:
        """Returns a name for each number of an action: that of its actuator."""
        by_index = meaning.unnamed("action", self.action_spec().shape).elements
        names = self._simulation.control_names()
        return tuple(a or b for a, b in zip(names, by_index, strict=True)) if len(names) == len(by_index) else by_index

    def reward_terms(self) -> dict[str, Any]:
        """Returns the named parts from which the present reward is made."""
        return meaning.reward_terms(self._task, self._physics)

    # For batches, wrappers and planners.

    def runs_only_our_code(self) -> bool:
        """Returns whether it did at the last reset. A step may then be taken as `before_step` and `finish_step`."""
        return not self._watches_steps

    def step_unobserved(self, action: Any) -> dm_env.TimeStep:
        """Is `step`, but a MID time step may have None for its observation."""
        if self._reset_next_step or self._watches_steps:
            return self.step(action)
        self._task.before_step(action, self._physics)
        return self.finish_step(self._physics.step, observe=False)

    def finish_step(self, advance: Callable[[int], None], observe: bool = True) -> dm_env.TimeStep:
        """Does all of a step that follows `task.before_step`, with `advance` for `physics.step`."""
        task, physics = self._task, self._physics
        try:
            advance(self._n_sub_steps)
        except PhysicsError:
            if not self._ends_on_divergence:
                raise
            physics.reset()  # the state is lost, so what is observed is the model's default pose
            self._reset_next_step = self.diverged = True
            return dm_env.TimeStep(_LAST, 0.0, 0.0, self._observe())
        compiled = self._compiled
        if compiled and (results := compiled(task, physics, self._flat_observation, observe)):
            reward, observation, discount = results
            self._step_count += 1
            if self._step_count >= self._step_limit:
                discount = 1.0
            if discount is not None and not observe:
                observation = self._observe()
        else:
            task.after_step(physics)
            reward = task.get_reward(physics)
            observation = self._observe() if self._flat_observation else task.get_observation(physics)
            self._step_count += 1
            discount = 1.0 if self._step_count >= self._step_limit else task.get_termination(physics)
            if not self._watches_steps:
                self._count_plain_step()
        if discount is None:
            return tuple.__new__(dm_env.TimeStep, (_MID, reward, 1.0, observation))  # a third of the constructor's time
        self._reset_next_step = True
        return dm_env.TimeStep(_LAST, reward, discount, observation)

    def loop_settings(self) -> LoopSettings:
        return LoopSettings(self._n_sub_steps, self._step_limit, self._flat_observation, self._ends_on_divergence)

    def set_loop_settings(self, settings: LoopSettings) -> None:
        self._n_sub_steps, self._step_limit, self._flat_observation, self._ends_on_divergence = settings

    def is_in_episode(self) -> bool:
        """Returns whether the next step goes on with an episode. If not, it starts one."""
        return not self._reset_next_step

    def set_task(self, task: Any) -> None:
        self._task = task

    def describe_task(self) -> Record:
        """Returns what a snapshot must have been taken from for this environment to accept it."""
        return fingerprint.describe_task(self)

    def signature(self) -> Hashable:
        """Returns a value that changes whenever the fingerprint or the config does. It is quick to get."""
        return fingerprint.signature(self), self._simulation.model_signature()

    def set_origin(self, **fields: Any) -> None:
        """Notes how it was loaded, in these fields of `AsBuilt`."""
        self.account.as_built = dataclasses.replace(self.account.as_built, **fields)

    def stored(self) -> Attributes:
        """Returns what the task, the physics, and a subclass of this class, have stored on themselves."""
        owners, parts = {"task": self._task}, self._simulation.linked_parts()
        if not is_foreign(self._physics):
            owners["physics"] = self._physics
        if type(self) is not Environment:
            owners["env"] = self
        return Attributes(owners, Links({"env": self, "physics": self._physics, **parts.objects}, parts.arrays))

    def rewind_to_seed(self, seed: int) -> None:
        """Undoes what earlier episodes have left in the model and on the task, and takes up the seed."""
        seed = validation.check_int("A seed", seed, 0, 2**32 - 1)
        if GENERATOR not in self.stored().read():
            raise TypeError(f"{type(self._task).__name__} has no generator to seed. Derive it from suite.base.Task.")
        built = self.account.as_built
        fresh = built.rebuild and built.rebuild(seed)
        builds = [fresh, *built.at_sampled_seeds, *built.at_own_seed] if fresh else []
        self._simulation.forget_episodes([each.physics for each in builds])
        self._simulation.seed_randomization(stream_of(self.account.reseed(self.stored(), seed, fresh)))
        if len({each.loop_settings() for each in builds}) > 1:
            self.set_loop_settings(builds[0].loop_settings())

    def run_start(self) -> None:
        """Does the part of `reset` that writes the start state."""
        watch = WriteWatch(self.stored(), self.account.written)
        watch.begin()
        try:
            with self._simulation.episode_start():
                self._task.initialize_episode(self._physics)
        finally:
            self.account.note_writes(watch.end())

    def observe_again(self) -> Any:
        """Returns the present observation, and undoes whatever making it has drawn or stored."""
        shared, state = self.capture_episode()
        observation = copy.deepcopy(self._observe())
        self.restore_episode(shared, state)
        return observation

    def capture_episode(self) -> tuple[Record, EpisodeState]:
        values, not_portable = self.account.capture(self.stored())
        shared, simulation = self._simulation.capture_state()
        progress = int(self._step_count), bool(self._reset_next_step), bool(self.diverged)
        return shared, EpisodeState(simulation, values, self.account.written, *progress, not_portable=not_portable)

    def restore_episode(self, shared: Record, state: EpisodeState) -> None:
        restore_attributes = self.account.plan_restore(self.stored(), state)
        self._simulation.restore_state(shared, state.simulation)
        restore_attributes()
        self._step_count, self._reset_next_step, self.diverged = state.step_count, state.ended, state.diverged
        self._decide_on_watching()

    def plan_change(self, request: ChangeRequest) -> Any:
        """Checks a change of the physics, and returns what `physics.apply_change` takes."""
        return self._simulation.plan_change(request, type(self._task).__name__, sample_starts(self))

    def __getstate__(self) -> dict[str, Any]:
        """Views and closures that lead to the simulation have to lead to the copy's."""
        stored = self.stored()
        values = stored.freeze(stored.read(self.account.written))
        tied = [label for label in values.values if values.has(label, Kind.VIEW, Kind.CLOSURE)]
        derived = {"_watch": None, "_compiled": None, "_plain_steps": 0}
        return {**vars(self), **derived, "_tied": (values, [*tied, *values.entangled]) if tied else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_built_with" in state:
            self._upgrade_first_release()
        elif tied := self.__dict__.pop("_tied"):
            with contextlib.suppress(LookupError):  # cloudpickle has carried the closures by itself
                self.stored().thaw(*tied)

    def __copy__(self) -> "Environment":
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    @property
    def _simulation(self) -> Physics:
        return with_defaults(self._physics)

    def _count_plain_step(self) -> None:
        """Each compilation doubles the wait for the next, so a task that keeps changing spends little on them."""
        self._plain_steps += 1
        if self._plain_steps >= self._compiles_after:
            self._compiled = self._physics.compile_hooks(self._task, self._flat_observation)
            self._plain_steps, self._compiles_after = 0, 2 * self._compiles_after

    def _decide_on_watching(self) -> None:
        ours = type(self) is Environment and steps_with_our_code(self._task) and steps_with_our_code(self._physics)
        self._watches_steps, self._watch = not ours, None

    def _begin_watching(self) -> WriteWatch:
        if self._watch is None:  # with no link to this environment, which could then not be freed at once
            parts = self._simulation.linked_parts()
            stored = Attributes(self.stored().owners, Links({"physics": self._physics, **parts.objects}))
            self._watch = WriteWatch(stored, self.account.written)
        self._simulation.watch_model()
        self._watch.begin()
        return self._watch

    def _note_writes(self, watch: WriteWatch) -> None:
        self._simulation.note_model_writes()
        self.account.note_writes(watch.end())

    def _upgrade_first_release(self) -> None:
        """Its pickles, as in checkpoints, have the account in several attributes."""
        own = self.__dict__
        arguments, (name, seed) = own.pop("_built_with"), own.pop("_loaded_as", (None, None))
        own.pop("_at_other_seeds")
        self.account = Account.of_first_release(self.stored(), arguments, own.pop("_stored_by_starts"))
        self.set_origin(**migrating.migration("origin_fields")(name, seed, own.pop("_rebuild", None)))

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
