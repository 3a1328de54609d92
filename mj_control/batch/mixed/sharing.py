"""Sharing the physics of unlike single environments among threads. Who steps a row has no effect on its result."""

import functools
import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

from mj_control.mujoco import background, callbacks, timers
from mj_control.rl import control
from mj_control.utils.vectors import Array

# These decide only how the work is shared.
_WORTH_A_ROW = 15e-6  # seconds of a step, below which nearly all of it is Python
_WORTH_A_THREAD = 300e-6  # seconds of such steps
_STEPS_BETWEEN_TIMINGS = 256
_CREEP = 0.125  # rows that the other threads gain in each step that does not wait for them

Results = dict[int, Any]  # a time step, or a PhysicsError, by row


class SharedPhysics:
    """Other threads simulate the heaviest rows: as many as they can without keeping the caller waiting.

    The caller steps the rest, and runs every row's Python. Now and then it steps all rows alone, to time them.
    """

    def __init__(self, envs: Sequence[Any], num_threads: int) -> None:
        self._envs = envs
        self._steppers = [background.Stepper() for _ in range(num_threads - 1 if background.AVAILABLE else 0)]
        self._seconds: dict[int, float] = {}
        self._heavy: list[int] = []  # the heaviest first
        self._threads, self._given_away = 0, len(envs) / 3
        self._steps, self._next_timing = 0, 1

    def step(self, actions: Mapping[int, Array]) -> Results:
        """Steps each of these rows, none of which may be between episodes."""
        self._steps += 1
        if self._steppers and self._steps >= self._next_timing:
            return self._step_and_time(actions)
        given = [] if callbacks.installed() else self._heavy[: math.ceil(self._given_away)]
        waiting, begun = dict(actions), []
        timers.switch_off_unless_wanted()
        try:
            for thread, stepper in enumerate(self._steppers[: self._threads]):
                share = given[thread :: self._threads]
                calls = {row: self._begin(row, waiting.pop(row)) for row in share if row in waiting and self._can(row)}
                if calls:
                    begun.append((stepper, calls))
                    stepper.begin(b"".join(calls.values()))
            results = {row: _outcome(self._envs[row].step, action) for row, action in waiting.items()}
            waited = [self._finish(stepper, calls, results) for stepper, calls in begun]
            self._given_away = max(1, min(len(self._heavy), self._given_away + (-1 if any(waited) else _CREEP)))
            return results
        finally:
            for stepper, _ in begun:
                stepper.wait()
            timers.switch_back()

    def _can(self, row: int) -> bool:
        env = self._envs[row]
        return type(env) is control.Environment and env.runs_only_our_code() and "step" not in vars(env.physics)

    def _begin(self, row: int, action: Array) -> bytes:
        env = self._envs[row]
        env.task.before_step(action, env.physics)
        return env.physics.calls_of_step(env.loop_settings().n_sub_steps)

    def _finish(self, stepper: background.Stepper, calls: Mapping[int, bytes], results: Results) -> bool:
        """Rewards the first rows while the last are simulated. Returns whether it had to wait for one."""
        end, made, error, waited = 0, 0, None, False
        for row, own in calls.items():
            env, start, end = self._envs[row], end, end + len(own) // background.CALL.size
            if made < end and (made := stepper.made()) < end:
                (made, error), waited = stepper.wait(), True
            advance = functools.partial(env.physics.check_step, error if made < end else None)
            results[row] = _outcome(env.finish_step, env.physics.step if made < start else advance)
        return waited

    def _step_and_time(self, actions: Mapping[int, Array]) -> Results:
        results, seconds = {}, self._seconds
        for row, action in actions.items():
            started = time.thread_time()
            results[row] = _outcome(self._envs[row].step, action)
            taken = time.thread_time() - started
            seconds[row] = min(taken, (seconds.get(row, taken) + taken) / 2)  # a slow one may be the machine's doing
        self._next_timing = self._steps + min(self._steps // 2 + 1, _STEPS_BETWEEN_TIMINGS)
        heavy = (row for row in seconds if seconds[row] > _WORTH_A_ROW and self._can(row))
        self._heavy = sorted(heavy, key=seconds.__getitem__, reverse=True)
        self._threads = min(
            len(self._steppers), math.ceil(sum(map(seconds.__getitem__, self._heavy)) / _WORTH_A_THREAD)
        )
        return results


def _outcome(step: Any, argument: Any) -> Any:
    try:
        return step(argument)
    except control.PhysicsError as error:
        return error
