"""Opening the first release's pickles of vectorized batches, which users have in their checkpoints.

Those name the classes below, which only hold what they are given. The batch is then built anew, and restored.
"""

from typing import Any

import numpy as np

from mj_control.batch.backends.threads import building
from mj_control.batch.environment import LAST
from mj_control.rl.snapshot import Snapshot
from mj_control.utils import serialization


class Simulations: ...


class RowTasks: ...


class RowPoser: ...


class RowEditor:
    def upgraded(self, old: dict[str, Any]) -> dict[str, Any]:
        """Returns the attributes of a batch that goes on as the one with these would have."""
        prototype, count, seed = old["_prototype"], old["num_envs"], old["seed"]
        prototype.task.visualize_reward = old["task"].visualize_reward
        checks, persistent = building.checks_for(prototype, is_ours=False), building.should_persist(prototype, count)
        envs = building.build(prototype, None, range(seed, seed + count), old["num_threads"], checks, persistent)
        rows = tuple(_record_of_format_1(old, row) for row in range(count))
        envs.restore(Snapshot(envs.describe_task(), prototype.physics.model_watcher.record(), rows))  # type: ignore[arg-type]
        return vars(envs) | {"_started": old["_started"]}


def _assemble(single_class: type, attributes: dict[str, Any]) -> Any:
    return attributes["simulations"]


def _record_of_format_1(old: dict[str, Any], row: int) -> dict[str, Any]:
    simulations, by_row = vars(old["physics"]), vars(old["_tasks"])["_by_row"]
    task = vars(old["task"]) | {name: values[row] for name, values in by_row.items()}
    return {
        "physics": {
            "state": simulations["_engine"][row],
            "lagging": {name: values[row] for name, values in simulations["outputs"].items() if values.ndim > 1},
            "fields": {name: np.array(values[row]) for name, values in simulations["varying"].items()},
            "ledger": simulations["ledgers"][row],
        },
        "task": {k: serialization.freeze(v) for k, v in task.items() if k != "_visualize_reward"},
        "step_count": int(old["_clock"] - old["_started_at"][row]),
        "ended": bool(old["_step_type"][row] == LAST),
        "diverged": bool(old["_diverged"][row]),
        "result": (old["_step_type"][row], old["_reward"][row], old["_discount"][row]),
    }
