"""Our own hooks, run for each row in turn, once a user's start has given them what no trial has tried them with."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from mj_control.batch.backends.threads.tasks import RowTasks
from mj_control.batch.environment import stacked
from mj_control.utils.vectors import Array


class RowByRowHooks:
    """Stands for a batch's task. Its hooks are known to store and write nothing, so each row can be asked alone."""

    def __init__(self, prototype: Any, tasks: RowTasks) -> None:
        self._single, self._tasks = prototype.physics.copy(), tasks

    def before_step(self, actions: Array, physics: Any) -> None:
        self._tasks.take_up_edits()
        self._tasks.task.before_step(actions, physics)

    def after_step(self, physics: Any) -> None:
        def colours(task: Any) -> Array:
            task.after_step(self._single)
            return self._single.model.mat_rgba.copy()

        if self._tasks.task.visualize_reward:
            physics.model.mat_rgba = self._each(physics, colours)

    def get_reward(self, physics: Any) -> Array:
        return np.array(self._each(physics, lambda task: task.get_reward(self._single)))

    def get_termination(self, physics: Any) -> Array:
        return np.array(self._each(physics, lambda task: task.get_termination(self._single)), float)  # None is NaN

    def get_observation(self, physics: Any) -> Any:
        return stacked(self._each(physics, lambda task: copy.deepcopy(task.get_observation(self._single))))

    def _each(self, physics: Any, question: Callable[[Any], Any]) -> list[Any]:
        answers = []
        for row in range(physics.simulations.count):
            physics.simulations.write_row(row, self._single)
            answers.append(question(self._tasks.single(row)))
        return answers
