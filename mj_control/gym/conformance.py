"""Checks that a task keeps the promises which the rest of the package, and agents, rely on."""

import copy
import inspect
import numbers
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import dm_env
import numpy as np

from mj_control import batch, suite
from mj_control.batch import building, verifier
from mj_control.gym import tasks
from mj_control.gym.spaces import space_of
from mj_control.rl import control
from mj_control.rl.interfaces import Env
from mj_control.rl.observations import named_arrays
from mj_control.utils import migrating, validation

__getattr__ = migrating.for_pickles(__name__, Failure="gym.conformance:CheckFailure")

BEFORE_RESET = -1  # as a failure's step
_STEPS_WITHOUT_LIMIT = 1000
_SECOND_EPISODE_STEPS = 20  # enough to show what the first has left behind


class CheckFailure(NamedTuple):
    """What a check found. Steps count from the first reset, which is step 0, and go on into the second episode."""

    check: str
    step: int
    key: str
    problem: str

    def __str__(self) -> str:
        when = "before the first reset" if self.step == BEFORE_RESET else f"step {self.step}"
        return f"{self.check}: {when}, {self.key}: {self.problem}"


class InapplicableCheckWarning(UserWarning):
    """A check was left out, since the task has nothing for it to try."""


class _Transition(NamedTuple):
    action: Any
    time_step: dm_env.TimeStep


class _BrokenError(Exception):
    """Has the arguments (key, problem), and perhaps the name of a check that is not the running one."""


def check_task(task: str, seed: int = 0, steps: int | None = None) -> list[CheckFailure]:
    """Plays a whole episode of random actions, and the start of the next, in several ways. Returns what is wrong.

    It warns of any checks that do not apply to the task, which `inapplicable_checks` lists.

    Args:
        task: Such as "walker-walk".
        seed: For the starts and the actions.
        steps: Shortens the episodes to this.
    """
    validation.check_int("seed", seed, 0, 2**32 - 2)
    if steps is not None:
        validation.check_int("steps", steps, 2)
    checker, inapplicable = _Checker(tasks.parse_task(task), seed, steps), inapplicable_checks(task)
    for name, reason in inapplicable.items():
        warnings.warn(f"The check {name!r} does not apply to {task}: {reason}.", InapplicableCheckWarning, stacklevel=2)
    # Each of these makes sense only if those before it have passed.
    for name, check in (("episode", checker.episode), ("ending", checker.ending), ("seeding", checker.seeding)):
        if failures := checker.run(name, check):
            return failures
    others = {"snapshot": checker.snapshot, "batch": checker.batch}
    return [each for name, check in others.items() if name not in inapplicable for each in checker.run(name, check)]


def inapplicable_checks(task: str) -> dict[str, str]:
    """Returns the checks that `check_task` leaves out for a task, each with the reason. The suite's tasks get all."""
    if not tasks.is_manipulation(tasks.parse_task(task)[0]):
        return {}
    return {"snapshot": "dm_control's tasks have no snapshots", "batch": "dm_control's tasks have no batches"}


class _Checker:
    def __init__(self, task: tuple[str, str], seed: int, steps: int | None) -> None:
        self._task, self._seed, self._steps = task, seed, steps
        self._step = 0  # where the running check is
        self._recorded: list[_Transition] = []

    def run(self, name: str, check: Callable[[], None]) -> list[CheckFailure]:
        self._step = 0
        try:
            check()
        except _BrokenError as error:
            key, problem, name = (*error.args, name)[:3]
            return [CheckFailure(name, self._step, key, problem)]
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = str(Path(suite.__file__).parent.parent)
            place = next((frame for frame in reversed(frames) if not frame.filename.startswith(ours)), frames[-1])
            where = f"{Path(place.filename).name}, line {place.lineno}"
            return [CheckFailure(name, self._step, place.name, f"it raised {type(error).__name__} ({where}): {error}")]
        return []

    def episode(self) -> None:
        env = self._load()
        spec = self._spec_before_any_reset(env)
        previous = None
        for action, time_step in self._play(env):
            _check_time_step(time_step, spec)
            if previous is not None:
                problem = "the next step changed the array that was returned. Return a copy, not a view"
                _compare(previous, self._recorded[-1].time_step, problem, "types")
            previous = time_step
            self._recorded.append(_Transition(action, copy.deepcopy(time_step)))

    def _spec_before_any_reset(self, env: Env) -> Any:
        try:
            return env.observation_spec()
        except Exception as error:
            self._load().reset()  # if this raises too, the fault is not the spec's
            problem = (
                f"it raised {error!r}, because agents read the spec before the first reset, and that calls "
                "get_observation. Set all that it reads in __init__, or define observation_spec"
            )
            self._step = BEFORE_RESET
            raise _BrokenError("observation_spec", problem, "specs") from None

    def ending(self) -> None:
        env, time_steps = self._load(), [transition.time_step for transition in self._recorded]
        end = self._first_end()
        limit, self._step = env.step_limit, end or len(time_steps) - 1
        if end == 1 and limit != 1:
            raise _BrokenError("step_type", "it ends at once. To go on, get_termination must return None")
        if limit is not None and (end is None or end > limit):
            self._step = limit
            raise _BrokenError("step_type", f"the episode goes on past its limit of {limit} steps")
        if end is not None and not time_steps[end + 1].first():
            raise _BrokenError("step_type", "the step after LAST is not FIRST")
        if not tasks.is_manipulation(self._task[0]):
            self._factory_sets_an_end()

    def _factory_sets_an_end(self) -> None:
        own = suite.load(*self._task, seed=self._seed)
        if own.step_limit is None and type(own.task).get_termination is control.Task.get_termination:
            raise _BrokenError("step_type", "no episode can end. Give it a time_limit, or a get_termination")
        if "time_limit" in inspect.signature(suite.find_factory(*self._task)).parameters:
            short = suite.load(*self._task, {"time_limit": 4.5 * own.control_timestep()}, seed=self._seed)
            if short.step_limit != 5:
                self._step = 5
                raise _BrokenError("time_limit", "the factory takes one, but does not pass it to the environment")

    def seeding(self) -> None:
        env = self._load()
        advice = "Draw only from self.random, and pass `random` to the task"
        for expected, (action, time_step) in zip(self._recorded, self._play(env), strict=False):
            if not np.array_equal(action, expected.action):
                raise _BrokenError("action", "two seeded action spaces differ. The action spec must not be random")
            _compare(time_step, expected.time_step, f"two runs with one seed differ. {advice}")
        self._step, problem = 0, "reset(seed=) differs from a new environment. Set up all state in initialize_episode"
        _compare(env.reset(seed=self._seed), self._recorded[0].time_step, problem)
        self._replay(env, 1, 1 + _SECOND_EPISODE_STEPS, problem)

    def snapshot(self) -> None:
        env, middle = self._load(), (self._first_end() or len(self._recorded)) // 2 + 1
        self._replay(env, 0, middle, "two runs with one seed differ")
        with tempfile.TemporaryDirectory() as folder:
            env.snapshot().save(Path(folder, "snapshot"))
            saved = control.Snapshot.load(Path(folder, "snapshot"))
        self._replay(env, middle, middle + _SECOND_EPISODE_STEPS, "taking a snapshot changed the episode")
        problem = "a restored episode differs. Keep all state on the task"
        for restored in (env, self._load(self._seed + 1)):
            restored.restore(saved)
            self._replay(restored, middle, None, problem)

    def batch(self) -> None:
        singles = [self._load(seed) for seed in (self._seed, self._seed + 1)]
        with suite.load_batch(*self._task, 2, self._seed) as envs:
            envs.step_limit = singles[0].step_limit
            try:
                if not envs.vectorized:
                    self._why_not_vectorized()
                verifier.verify(envs, singles, len(self._recorded))
            except batch.FalseDeclarationError as error:
                self._step = error.step
                raise _BrokenError(error.key, str(error)) from None

    def _why_not_vectorized(self) -> None:
        """Raises if that is because of a false declaration. Any other reason is no fault."""
        config = suite.EnvConfig("-".join(self._task))
        try:
            building.verify_declaration(config.load_bare, [self._seed, self._seed + 1])
        except batch.FalseDeclarationError:
            raise
        except batch.NotVectorizableError:
            return

    def _first_end(self) -> int | None:
        return next((step for step, (_, time_step) in enumerate(self._recorded) if time_step.last()), None)

    def _load(self, seed: int | None = None) -> Any:
        env = tasks.load(*self._task, suite.EnvConfig(), self._seed if seed is None else seed)
        env.step_limit = min(filter(None, (env.step_limit, self._steps)), default=_STEPS_WITHOUT_LIMIT)
        return env

    def _play(self, env: Env) -> Iterator[_Transition]:
        """The first step of an environment resets it, so step 0 has an action too."""
        space = space_of(env.action_spec())
        space.seed(self._seed)
        limit = env.step_limit or _STEPS_WITHOUT_LIMIT
        self._step, last_step = 0, limit + 1 + min(_SECOND_EPISODE_STEPS, limit // 2)
        for self._step in range(last_step + 1):
            action = space.sample()
            yield _Transition(action, env.step(action))

    def _replay(self, env: Env, start: int, stop: int | None, problem: str) -> None:
        for step, (action, expected) in enumerate(self._recorded[start:stop], start):
            self._step = step
            _compare(env.step(action), expected, problem)


def _check_time_step(time_step: dm_env.TimeStep, spec: Any) -> None:
    values, specs = named_arrays(time_step.observation), named_arrays(spec)
    if unmatched := values.keys() ^ specs.keys():
        raise _BrokenError(min(unmatched), "it is in only one of the observation and its spec", "specs")
    for key, value in values.items():
        if not isinstance(value, np.ndarray | np.generic | numbers.Real) or np.asarray(value).dtype.kind not in "biuf":
            raise _BrokenError(key, f"it is a {type(value).__name__}, not a number or an array of numbers", "types")
        if not np.isfinite(np.asarray(value)).all():
            raise _BrokenError(key, f"it is {value}", "finite")
        try:
            specs[key].validate(value)
        except ValueError as error:
            raise _BrokenError(key, str(error), "specs") from None
    for key in () if time_step.first() else ("reward", "discount"):
        value = getattr(time_step, key)
        if not isinstance(value, numbers.Real) or isinstance(value, bool):
            raise _BrokenError(key, f"it is the {type(value).__name__} {value}, not a float", "types")
        if not np.isfinite(float(value)):
            raise _BrokenError(key, f"it is {value}", "finite")
    if not time_step.first() and not 0 <= time_step.discount <= 1:
        raise _BrokenError("discount", f"it is {time_step.discount}, outside 0 to 1", "specs")


def _compare(actual: dm_env.TimeStep, expected: dm_env.TimeStep, problem: str, *check: str) -> None:
    ours, theirs = _fields(actual), _fields(expected)
    for key in {**theirs, **ours}:
        if not np.array_equal(ours.get(key, ()), theirs.get(key, ())):
            raise _BrokenError(key, problem, *check)


def _fields(time_step: dm_env.TimeStep) -> dict[str, Any]:
    results = {} if time_step.first() else {"reward": time_step.reward, "discount": time_step.discount}
    return {"step_type": time_step.step_type, **named_arrays(time_step.observation), **results}
