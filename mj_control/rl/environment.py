"""The environment loop. `episode` has its rules, and `tracking` what a seeded reset undoes."""

import collections
import contextlib
import copy
import dataclasses
import functools
import math
from collections.abc import Callable, Hashable, Iterator
from typing import Any, ClassVar, NamedTuple, TypeVar

import dm_env
import numpy as np
from dm_env import specs

from mj_control.rl import attributes, episode, fingerprint, meaning
from mj_control.rl.attributes import GENERATOR, Attributes
from mj_control.rl.interfaces import (
    ChangeRequest,
    CompiledHooks,
    Physics,
    PhysicsError,
    Record,
    Task,
    is_foreign,
    with_defaults,
)
from mj_control.rl.observations import flatten_observation
from mj_control.rl.snapshot import EpisodeState, Snapshot, require_same_task
from mj_control.rl.tracking import SAMPLED_SEEDS, Assignments, InitialState, StateTracker, stream_of
from mj_control.utils import migrating, validation
from mj_control.utils.batching import steps_with_our_code
from mj_control.utils.caching import Computed, LazilyCompiled
from mj_control.utils.frozen import Kind, Links

STEPS_BEFORE_COMPILING = 300  # which have by then cost about as much more as compiling does

_T = TypeVar("_T")
new_time_step = functools.partial(tuple.__new__, dm_env.TimeStep)  # a third of the constructor's time


class LoopSettings(NamedTuple):
    n_sub_steps: int
    step_limit: float  # not rounded, as in dm_control
    flat_observation: bool
    ends_on_divergence: bool


class Environment(dm_env.Environment):
    """Runs a task on a simulation, one episode after another.

    Attributes:
        diverged: Whether the last time step ended an episode because the simulation diverged.
        state_tracker: Knows what the task was built with, and who has assigned its attributes since.
        runs_users_code: Whether, at the last reset, any of a step's code was not this package's.
    """

    not_saved: ClassVar[tuple[str, ...]] = (
        *("_physics", "_task", "_n_sub_steps", "_step_limit", "_flat_observation", "_ends_on_divergence"),
        *("_step_count", "_reset_next_step", "diverged", "state_tracker", "runs_users_code", "_compiled"),
    )

    def __init__(
        self,
        physics: Physics,
        task: Task,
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
        self._begin_tracking(InitialState.of(stored, stored.read()), Assignments())
        self._simulation.seed_randomization(stream_of(stored.read().get(GENERATOR)))

    # The loop.

    def reset(self, *, seed: int | None = None) -> dm_env.TimeStep:
        """Starts a new episode, and returns its first time step.

        With a seed, this is the first episode of a new environment with that seed, whatever ran before. Changed physics
        stay changed. So do attributes that you assigned, and edits of the model outside `initialize_episode`.
        """
        seed = None if seed is None else validation.check_int("A seed", seed, 0, 2**32 - 1)
        self._reset_next_step = True  # a start that fails must not be stepped from
        self.start_episode(seed)
        self._step_count = 0
        self._reset_next_step = self.diverged = False
        self.runs_users_code = not self._is_all_ours()
        return dm_env.TimeStep(episode.FIRST, None, None, self._as_hook(self._observe))

    def step(self, action: Any) -> dm_env.TimeStep:
        """Applies an action. After a LAST time step, or before any reset, it ignores the action and resets."""
        if self._reset_next_step:
            return self.reset()
        if self.runs_users_code:  # which may assign attributes. Ours assigns none in a step.
            return self._as_hook(self._step, action)
        return self._step(action)

    def _step(self, action: Any) -> dm_env.TimeStep:
        task, physics = self._task, self._physics
        task.before_step(action, physics)
        try:
            physics.step(self._n_sub_steps)
        except PhysicsError:
            if not self._ends_on_divergence:
                raise
            physics.reset()  # the state is lost, so what is observed is the model's default pose
            self._reset_next_step = self.diverged = True
            return dm_env.TimeStep(*episode.DIVERGED, self._observe())

        # There are no results before compiling, after a patch, or where the task ends the episode.
        compiled = self._compiled.code
        results = compiled and compiled(task, physics, self._flat_observation)
        reward, observation = results or self._run_hooks()
        self._step_count += 1
        out_of_time = self._step_count >= self._step_limit
        termination = None
        if not results and not out_of_time:  # as in dm_control, the task is not asked at the time limit
            termination = task.get_termination(physics)

        step_type, reward, discount = episode.outcome(reward, termination, out_of_time)
        self._reset_next_step = step_type is episode.LAST
        return new_time_step((step_type, reward, discount, observation))

    def _run_hooks(self) -> tuple[Any, Any]:
        """Returns the reward and the observation. Our tasks' hooks are compiled once they have run often enough."""
        task, physics = self._task, self._physics
        task.after_step(physics)
        results = task.get_reward(physics), self._observe()
        if not self.runs_users_code:
            self._compiled.count_uncompiled_step(functools.partial(physics.compile_hooks, task, self._flat_observation))
        return results

    def _observe(self) -> Any:
        observation = self._task.get_observation(self._physics)
        return flatten_observation(observation) if self._flat_observation else observation

    def start_episode(self, seed: int | None = None) -> None:
        """Does the part of `reset` that writes the initial state. A batch calls this for each of its rows."""
        if seed is not None:
            self._rewind_to_seed(seed)
        self._as_hook(self._initialize_episode)

    def _initialize_episode(self) -> None:
        with self._simulation.episode_start():  # which notes what the task writes into the model
            self._task.initialize_episode(self._physics)

    def _rewind_to_seed(self, seed: int) -> None:
        """Undoes what earlier episodes have left in the model and on the task, and gives the task a new generator."""
        if GENERATOR not in self.stored().read():
            raise TypeError(
                f"{type(self._task).__name__} has no random generator to seed. Derive it from suite.base.Task."
            )
        tracker = self.updated_tracker()

        # A user's factory may use its seed for anything. What differs among several builds is taken from `fresh`.
        initial = tracker.initial
        fresh = initial.rebuild(seed) if initial.rebuild else None
        builds = [fresh, *initial.at_sampled_seeds, *initial.at_own_seed] if fresh else []
        if fresh and len({each.loop_settings() for each in builds}) > 1:
            self.set_loop_settings(fresh.loop_settings())

        self._simulation.forget_episodes([each.physics for each in builds])  # which takes values from the first
        generator = tracker.reset(self.stored(), seed, fresh)
        self._simulation.seed_randomization(stream_of(generator))

    def _as_hook(self, function: Callable[..., _T], *arguments: Any) -> _T:
        """Calls the task's code. The attributes that it assigns are the episode's, and not the user's."""
        tracker = self.state_tracker
        if not tracker.is_as_marked(self._task, self._physics):
            tracker.note_users_assignments(self._owners())
        try:
            return function(*arguments)
        finally:
            if not tracker.is_as_marked(self._task, self._physics):
                tracker.note_hooks_assignments(self._owners())

    # What it is.

    @property
    def step_limit(self) -> int | None:
        """The most steps that an episode has, or None. It can be set at any time."""
        return max(1, math.ceil(self._step_limit)) if self._step_limit < math.inf else None

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        self._step_limit = math.inf if steps is None else float(validation.check_int("step_limit", steps, 1))

    @property
    def episode_steps(self) -> int:
        """The number of environment steps in this episode so far. Each repeat of an action counts."""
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
        loaded_from = self.state_tracker.initial.config
        return loaded_from and loaded_from.updated_from(self)

    def control_timestep(self) -> float:
        """Returns the simulated seconds between two actions."""
        return float(self._physics.timestep() * self._n_sub_steps)

    def action_spec(self) -> Any:
        return self._task.action_spec(self._physics)

    def observation_spec(self) -> Any:
        try:
            return self._task.observation_spec(self._physics)
        except NotImplementedError:
            return collections.OrderedDict(
                (key, specs.Array(np.shape(value), np.asarray(value).dtype, name=key))
                for key, value in self._as_hook(self._observe).items()
            )

    def step_spec(self) -> Any:
        return self._task.step_spec(self._physics)

    def close(self) -> None:
        """Frees the memory that rendering uses."""
        self._simulation.free()

    # Replay.

    def snapshot(self) -> Snapshot:
        """Returns the whole present state. `restore` continues from it exactly, also in another process."""
        shared, state = self.capture_episode()
        return Snapshot(self.describe_task(), shared, (state,))

    def restore(self, snapshot: Snapshot) -> None:
        """Goes back to a snapshot. A snapshot of another task raises an error, and changes nothing."""
        require_same_task(snapshot, self.describe_task())
        [(_, state)] = snapshot.for_rows([0], 1)
        self.restore_episode(snapshot.shared, state)

    def fingerprint(self, version: int = fingerprint.VERSION) -> str:
        """Returns a short hash of the task, its physical parameters and MuJoCo's version, but not of the seed.

        An earlier `version` gives what an earlier release did, to compare with what was stored then.
        """
        self.updated_tracker()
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
        """Samples parameters uniformly from these ranges at every later reset. A call with no ranges stops that.

        Example: `env.randomize_physics(mass={"*": (0.8, 1.2)}, scale=True)`. The parameters are those of
        `change_physics`, except size. Sampling has its own random numbers, which follow from the seed.
        """
        self._simulation.apply_change(self.plan_change(ChangeRequest(ranges, scale, are_ranges=True)))

    def drawn_physics(self) -> dict[str, Any]:
        """Returns the values that `randomize_physics` sampled for this episode, in dicts like its arguments."""
        return self._simulation.drawn_parameters()

    # Meaning.

    def observation_meanings(self) -> dict[str, meaning.Meaning]:
        """Returns, for each observation, a description and a name for each of its numbers."""
        return self._as_hook(meaning.of_observations, self._task, self._physics, self._flat_observation)

    def action_names(self) -> tuple[str, ...]:
        """Returns the name of the actuator for each number of an action."""
        by_index = meaning.unnamed("action", self.action_spec().shape).elements
        names = self._simulation.control_names()
        return tuple(a or b for a, b in zip(names, by_index, strict=True)) if len(names) == len(by_index) else by_index

    def reward_terms(self) -> dict[str, Any]:
        """Returns the named parts from which the present reward is made."""
        return self._as_hook(meaning.reward_terms, self._task, self._physics)

    # For batches, wrappers and planners.

    def loop_settings(self) -> LoopSettings:
        return LoopSettings(self._n_sub_steps, self._step_limit, self._flat_observation, self._ends_on_divergence)

    def set_loop_settings(self, settings: LoopSettings) -> None:
        self._n_sub_steps, self._step_limit, self._flat_observation, self._ends_on_divergence = settings

    def is_in_episode(self) -> bool:
        """Returns whether the next step goes on with an episode. If not, it starts one."""
        return not self._reset_next_step

    def set_task(self, task: Task, assignments: Assignments) -> None:
        """Makes this environment play another task of the same kind, such as a row's."""
        self._task, self.state_tracker.assignments = task, assignments
        self.state_tracker.mark(self._owners())

    def describe_task(self) -> Record:
        """Returns what a snapshot must have been taken from for this environment to accept it."""
        return fingerprint.describe_task(self)

    def signature(self) -> Hashable:
        """Returns a value that changes whenever the fingerprint or the config does. It is quick to get.

        A user's hooks may write into the model at any step, so with those it does not follow edits of the model.
        """
        of_task = fingerprint.signature(self, self.updated_tracker().assignments)
        return of_task, self._simulation.model_signature(with_fields=not self.runs_users_code)

    def set_origin(self, **fields: Any) -> None:
        """Notes how it was loaded, in these fields of `InitialState`."""
        self.state_tracker.initial = dataclasses.replace(self.state_tracker.initial, **fields)

    def finish_building(self) -> None:
        """Takes the attributes as they are now to be how it was built. A factory may set some after the constructor."""
        stored = self.stored()
        now = InitialState.of(stored, stored.read())
        self.set_origin(values=now.values, objects=now.objects)
        self.set_task(self._task, Assignments())

    def stored(self) -> Attributes:
        """Returns what the task, the physics, and a subclass of this class, have stored on themselves."""
        parts = self._simulation.linked_parts()
        return Attributes(self._owners(), Links({"env": self, "physics": self._physics, **parts.objects}, parts.arrays))

    def observe_again(self) -> Any:
        """Returns the present observation, and undoes whatever making it has drawn or stored."""
        shared, state = self.capture_episode()
        observation = copy.deepcopy(self._as_hook(self._observe))
        self.restore_episode(shared, state)
        return observation

    def capture_episode(self) -> tuple[Record, EpisodeState]:
        tracker, stored = self.updated_tracker(), self.stored()
        values = stored.freeze(stored.read(tracker.assignments.by_hooks))
        shared, simulation = self._simulation.capture_state()
        state = tracker.capture(stored, values, tracker.assignments, simulation)
        steps, ended, diverged = int(self._step_count), bool(self._reset_next_step), bool(self.diverged)
        return shared, dataclasses.replace(state, step_count=steps, ended=ended, diverged=diverged)

    def restore_episode(self, shared: Record, state: EpisodeState) -> None:
        restore_attributes = self.updated_tracker().plan_restore(self.stored(), state)
        self._simulation.restore_state(shared, state.simulation)
        restore_attributes()
        self._step_count, self._reset_next_step, self.diverged = state.step_count, state.ended, state.diverged
        self.runs_users_code = not self._is_all_ours()

    def plan_change(self, request: ChangeRequest) -> Any:
        """Checks a change of the physics, and returns what `physics.apply_change` takes."""
        return self._simulation.plan_change(request, type(self._task).__name__, self._sample_starts())

    def _sample_starts(self) -> Iterator[Physics]:
        """Yields the physics of a copy: as it is, and then after each of a few starts."""
        twin = copy_of(self)
        yield twin.physics
        for seed in SAMPLED_SEEDS:
            twin.stored().write({GENERATOR: np.random.RandomState(seed)})
            twin.start_episode()
            yield twin.physics

    # Copies and pickles.

    def __getstate__(self) -> dict[str, Any]:
        """The task and the physics go as they are, since other objects in the same pickle may refer to them."""
        tracker, stored = self.updated_tracker(), self.stored()
        # Views and closures that lead to the simulation have to lead to the copy's.
        values = stored.freeze(stored.read(tracker.assignments.by_hooks))
        tied = [label for label in values.values if values.has(label, Kind.VIEW, Kind.CLOSURE)]
        return {
            "version": migrating.PICKLE_VERSION,
            "task": self._task,
            "physics": self._physics,
            "settings": tuple(self.loop_settings()),
            "progress": (self._step_count, self._reset_next_step, self.diverged),
            "initial": tracker.initial.as_record(),
            "assignments": tuple(tracker.assignments),
            "tied": (values, [*tied, *values.entangled]) if tied else None,
            "others": {name: value for name, value in vars(self).items() if name not in Environment.not_saved},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_physics" in state:
            state = migrating.migration("pickles.single_environment")(self, state)
        migrating.check_version(state)
        self.__dict__.update(state["others"], _task=state["task"], _physics=state["physics"])
        self.set_loop_settings(LoopSettings(*state["settings"]))
        self._step_count, self._reset_next_step, self.diverged = state["progress"]
        if state["tied"]:
            with contextlib.suppress(LookupError):  # cloudpickle has carried the closures by itself
                self.stored().thaw(*state["tied"])
        self._begin_tracking(InitialState(**state["initial"]), Assignments(*state["assignments"]))

    def __copy__(self) -> "Environment":
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    @property
    def _simulation(self) -> Physics:
        return with_defaults(self._physics)

    def _owners(self) -> dict[str, Any]:
        owners: dict[str, Any] = {"task": self._task}
        if not is_foreign(self._physics):
            owners["physics"] = self._physics
        if type(self) is not Environment:
            owners["env"] = self
        return owners

    def _begin_tracking(self, initial: InitialState, assignments: Assignments) -> None:
        self._compiled: LazilyCompiled[CompiledHooks] = LazilyCompiled(STEPS_BEFORE_COMPILING)
        self.runs_users_code = not self._is_all_ours()
        self.state_tracker = StateTracker(initial, assignments)
        self.state_tracker.mark(self._owners())

    def updated_tracker(self) -> StateTracker:
        """Returns `state_tracker`, once that has noted what the user has assigned since the last hook."""
        self.state_tracker.note_users_assignments(self._owners())
        return self.state_tracker

    def _is_all_ours(self) -> bool:
        return type(self) is Environment and steps_with_our_code(self._task) and steps_with_our_code(self._physics)


def copy_of(env: Environment) -> Environment:
    """Returns a deep copy of an environment that shares only its initial state, and the task's `not_saved`."""
    stored = env.stored()
    attributes.require_savable(stored.freeze(stored.read(), borrow=True))
    initial = env.state_tracker.initial
    shared = [*attributes.unsaved_values(env.task), *initial.as_record().values()]
    twin = copy.deepcopy(env, {id(value): value for value in shared})
    twin.state_tracker.initial = initial  # with the builds that it has cached
    return twin


def compute_n_steps(control_timestep: float, physics_timestep: float, tolerance: float = 1e-8) -> int:
    """Returns how many time steps of the simulation make one control step."""
    ratio = control_timestep / physics_timestep
    if not 1 <= ratio < math.inf or abs(ratio - round(ratio)) > tolerance:
        raise ValueError(
            f"control_timestep ({control_timestep}) must be a whole multiple of the physics timestep "
            f"({physics_timestep})."
        )
    return round(ratio)
