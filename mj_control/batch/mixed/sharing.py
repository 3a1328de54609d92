"""Sharing the physics of unlike single environments among threads. Who steps a row has no effect on its result."""

import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any

from mj_control.mujoco import background, callbacks, timers
from mj_control.rl import control
from mj_control.utils.vectors import Array

# Seconds, roughly, which decide only how the work is shared.
_PYTHON = 14e-6  # of a step
_HANDOVER = 3e-6  # for each row that another thread steps
_WAKING = 50e-6  # of a thread
_STEPS_BETWEEN_TIMINGS = 256

Results = dict[int, Any]  # a time step, or a PhysicsError, by row


class SharedPhysics:
    """Now and then the caller steps all rows and times them. In between, each other thread has its share."""

    def __init__(self, envs: Sequence[Any], num_threads: int) -> None:
        self._envs = envs
        self._steppers = [background.Stepper() for _ in range(num_threads - 1 if background.AVAILABLE else 0)]
        self._shares: list[list[int]] = []
        self._seconds: dict[int, float] = {}
        self._steps, self._next_timing = 0, 1

    def step(self, actions: Mapping[int, Array]) -> Results:
        """Steps each of these rows, none of which may be between episodes."""
        self._steps += 1
        if self._steppers and self._steps >= self._next_timing:
            return self._step_and_time(actions)
        shares = [] if callbacks.installed() else self._shares
        waiting, begun = dict(actions), []
        timers.switch_off_unless_wanted()
        try:
            for stepper, share in zip(self._steppers, shares, strict=False):
                calls = {row: self._begin(row, waiting.pop(row)) for row in share if row in waiting and self._can(row)}
                if calls:
                    begun.append((stepper, calls))
                    stepper.begin(b"".join(calls.values()))
            results = {row: _outcome(self._envs[row].step, action) for row, action in waiting.items()}
            for stepper, calls in begun:
                results |= self._finish(calls, *stepper.wait())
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

    def _finish(self, calls: Mapping[int, bytes], made: int, error: str | None) -> Results:
        results, end = {}, 0
        for row, own in calls.items():
            env, start, end = self._envs[row], end, end + len(own) // background.CALL.size
            advance = functools.partial(env.physics.check_step, error if made < end else None)
            results[row] = _outcome(env.finish_step, env.physics.step if made < start else advance)
        return results

    def _step_and_time(self, actions: Mapping[int, Array]) -> Results:
        results = {}
        for row, action in actions.items():
            started = time.thread_time()
            results[row] = _outcome(self._envs[row].step, action)
            seconds = time.thread_time() - started
            self._seconds[row] = (self._seconds.get(row, seconds) + seconds) / 2
        self._next_timing = self._steps + min(self._steps // 2 + 1, _STEPS_BETWEEN_TIMINGS)

        # The heaviest rows first, each to the thread that has the least so far. The caller's is the last.
        loads = [_WAKING] * len(self._steppers) + [_PYTHON * len(self._seconds)]
        self._shares = [[] for _ in loads]
        for row in sorted(self._seconds, key=self._seconds.__getitem__, reverse=True):
            physics = self._seconds[row] - _PYTHON
            thread = loads.index(min(loads)) if physics > 2 * _HANDOVER and self._can(row) else -1
            self._shares[thread].append(row)
            loads[thread] += physics
            loads[-1] -= _PYTHON * (self._shares[thread] is not self._shares[-1])  # which follows the wait
        return results


def _outcome(step: Any, argument: Any) -> Any:
    try:
        return step(argument)
    except control.PhysicsError as error:
        return error
