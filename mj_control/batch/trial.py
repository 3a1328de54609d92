"""Testing a `@batched` declaration: a few distinct rows together, against the same rows alone."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mj_control.batch.backends.threads import building
from mj_control.batch.backends.threads.checks import Checks, entries_of
from mj_control.batch.backends.threads.requirements import NotVectorizableError
from mj_control.mujoco import actions
from mj_control.rl import control

_ROWS = 3
_STEPS = 16  # halfway through which one row starts again


def objection(make_env: Callable[[int], Any], seeds: Sequence[int], persistent: bool) -> str | None:
    """Returns how the rows of such a batch would differ from single environments, or None if they were not seen to."""
    seeds = [seeds[row % len(seeds)] for row in range(_ROWS)]  # the factory may know no others
    singles = [make_env(seed) for seed in seeds]
    try:
        first, *others = map(make_env, seeds)
        with building.build(first, others, seeds, 1, Checks.ALL_ROWS, persistent) as envs:
            _play(envs, singles)
    except control.PhysicsError:  # random actions were too much for it, and all was well until then
        return None
    except NotVectorizableError as error:
        return str(error)
    except Exception as error:  # if it is none of the batch's doing, the loop will meet it too, and raise it
        return f"{' '.join(getattr(error, '__notes__', ['It failed when tried.']))} The error was: {error}"
    return None


def _play(envs: Any, singles: Sequence[Any]) -> None:
    spec, generator = envs.action_spec(), np.random.RandomState(0)
    low, high = actions.usable_bounds(spec) if hasattr(spec, "minimum") else (-1, 1)
    for step in range(_STEPS):
        if step == _STEPS // 2:
            _require_equal(envs.reset(np.arange(_ROWS) == 1), 1, singles[1].reset(), singles[1].task)
        chosen = generator.uniform(low, high, (_ROWS, *spec.shape))
        chosen = (chosen if np.issubdtype(spec.dtype, np.floating) else chosen.round()).astype(spec.dtype)
        time_steps = envs.step(chosen.copy())
        for row, env in enumerate(singles):
            _require_equal(time_steps, row, env.step(chosen[row]), env.task)


def _require_equal(time_steps: Any, row: int, alone: Any, task: Any) -> None:
    together = entries_of(time_steps.observation)
    pairs = {f"the observation {key!r}": (together[key], value) for key, value in entries_of(alone.observation).items()}
    if not alone.first():
        pairs |= {
            "the reward": (time_steps.reward, alone.reward),
            "the discount": (time_steps.discount, alone.discount),
        }
    for what, (values, value) in (pairs | {"the step type": (time_steps.step_type, alone.step_type)}).items():
        if not np.array_equal(values[row], value, equal_nan=True):
            method = f"{type(task).__name__}.{'initialize_episode' if alone.first() else 'before_step or after_step'}"
            raise NotVectorizableError(
                f"after {method}, row {row} differs from a single environment in {what}. Draw only from self.random, "
                "and keep state only on the task."
            )
