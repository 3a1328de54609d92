"""Testing a `@batched` declaration: a few distinct rows together, against the same rows alone."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mj_control.batch.backends.threads import building
from mj_control.batch.backends.threads.checks import Checks, entries_of
from mj_control.batch.backends.threads.requirements import FalseDeclarationError, NotVectorizableError
from mj_control.mujoco import actions
from mj_control.rl import control

_ROWS = 3
_STEPS = 16  # halfway through which one row starts again


def run(make_env: Callable[[int], Any], seeds: Sequence[int], persistent: bool) -> None:
    """Raises a NotVectorizableError if the rows of such a batch are seen to differ from single environments."""
    seeds = [seeds[row % len(seeds)] for row in range(_ROWS)]  # the factory may know no others
    singles = [make_env(seed) for seed in seeds]
    generator, step = np.random.RandomState(0), 0
    try:
        with building.build(make_env(seeds[0]), map(make_env, seeds), seeds, 1, Checks.ALL_ROWS, persistent) as envs:
            for step in range(_STEPS):
                if step == _STEPS // 2:
                    _require_equal(envs.reset(np.arange(_ROWS) == 1), 1, singles[1].reset(), singles[1].task)
                chosen = actions.random_actions(envs.action_spec(), _ROWS, generator)
                try:
                    alone = [env.step(action.copy()) for env, action in zip(singles, chosen, strict=True)]
                except control.PhysicsError:  # random actions were too much for it, and all was well until then
                    return
                time_steps = envs.step(chosen)
                for row, env in enumerate(singles):
                    _require_equal(time_steps, row, alone[row], env.task)
    except FalseDeclarationError as error:
        error.step = step
        raise
    except NotVectorizableError:
        raise
    except Exception as error:  # if it is none of the batch's doing, the loop will meet it too, and raise it
        raise NotVectorizableError(f"it raised {error!r} when it was tried.") from error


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
