"""The rules of an episode, for one environment, for the rows of any batch, and for JAX.

1. A reset gives FIRST.
2. The step that reaches the step limit gives LAST with discount 1, whatever the task says.
3. Before that, the task may end the episode: LAST, with the discount that `get_termination` returned.
4. A step in which the simulation diverges raises a PhysicsError. With `on_divergence="end"` it gives `DIVERGED`.
   After the error, a further step goes on from the default state that MuJoCo has put in place, as in dm_control.
5. The step after LAST ignores its action, and resets.
"""

import math
from typing import Any, TypeAlias

import dm_env

from mj_control.utils import arrays
from mj_control.utils.arrays import Scalar

FIRST, MID, LAST = dm_env.StepType

Outcome: TypeAlias = tuple[Scalar, Scalar, Scalar]  # the step type, the reward and the discount

STARTED: Outcome = FIRST, 0.0, 1.0  # in a batch, whose arrays cannot hold None
DIVERGED: Outcome = LAST, 0.0, 0.0
NOT_STEPPED: Outcome = MID, 0.0, 1.0  # of a row whose divergence is raised, beside rows that did step


def outcome(reward: Scalar, termination: Scalar, out_of_time: Scalar) -> Outcome:
    """Applies rules 2 and 3. Each argument is one value, or an array with a value for each row.

    `termination` is what the task's `get_termination` returned: None, or NaN for a row, if the episode goes on.
    """
    if termination is None:
        if out_of_time is False:  # as in nearly every step. A batch passes this too while no row is out of time.
            return MID, reward, 1.0
        termination = math.nan
    goes_on = termination != termination
    step_type = _where(out_of_time, LAST, _where(goes_on, MID, LAST))
    return step_type, reward, _where(out_of_time | goes_on, 1.0, termination)


def _where(condition: Any, if_true: Any, if_false: Any) -> Any:
    if arrays.is_one_scalar(condition):
        return if_true if condition else if_false
    return arrays.where(condition, if_true, if_false)
