"""What an episode owns, as one record.

Snapshots, restores, seeded resets, copies and the rows of a batch all go through this module's account, so that none
of them can forget a part that another remembers.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

from mj_control.rl.interfaces import Record, SimulationRecord
from mj_control.utils import frozen, serialization
from mj_control.utils.frozen import Frozen, files


@dataclasses.dataclass(frozen=True, eq=False)
class EpisodeState:
    """One environment, or one row of a batch, at one moment. Nothing in it ever changes, so it can be shared.

    Attributes:
        simulation: The simulator's state and the model's edits, from `Physics.capture_state`.
        attributes: What the task and the physics have stored on themselves, the task's generator among it.
        written: The labels of the attributes that episodes have written, and that a seeded reset therefore undoes.
            None if it was stored in format 1, which did not say.
        step_count: The steps of this episode so far.
        ended: Whether the next step starts another episode.
        diverged: Whether that is because the simulation diverged.
        memory: What each wrapper remembers, and a batch its last time step, under a key of its own.
        not_portable: For each attribute or memory that could not come back from a file, the reason.
    """

    simulation: SimulationRecord
    attributes: Frozen
    written: frozenset[str] | None
    step_count: int
    ended: bool
    diverged: bool
    memory: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    not_portable: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def remembering(self, key: str, value: Any) -> "EpisodeState":
        return dataclasses.replace(self, memory={**self.memory, key: value})

    def to_json(self) -> Any:
        simulation = self.simulation if isinstance(self.simulation, dict) else self.simulation.as_record()
        return {
            "simulation": serialization.to_json(simulation),
            "attributes": files.to_json(self.attributes),
            "written": None if self.written is None else sorted(self.written),
            "step_count": self.step_count,
            "ended": self.ended,
            "diverged": self.diverged,
            "memory": {key: _memory_to_json(key, value) for key, value in self.memory.items()},
        }

    @classmethod
    def from_json(cls, contents: Any) -> "EpisodeState":
        memory = dict(contents["memory"])
        return cls(
            serialization.from_json(contents["simulation"]),
            files.from_json(contents["attributes"]),
            None if contents["written"] is None else frozenset(contents["written"]),
            int(contents["step_count"]),
            bool(contents["ended"]),
            bool(contents["diverged"]),
            {k: files.from_json(v) if isinstance(v, dict) else serialization.from_json(v) for k, v in memory.items()},
        )

    @classmethod
    def from_format_1(cls, record: Record) -> "EpisodeState":
        """That format had only the plain data among the task's attributes, and wrappers' entries beside its own."""
        rest = dict(record)
        simulation, task, *progress = (rest.pop(key) for key in ("physics", "task", "step_count", "ended", "diverged"))
        attributes = frozen.freeze({f"task.{name}": value for name, value in dict(task).items()})
        return cls(simulation, attributes, None, *progress, memory=rest)  # type: ignore[misc]


def _memory_to_json(key: str, value: Any) -> Any:
    if isinstance(value, Frozen):
        return files.to_json(value)
    if not serialization.is_serializable(value):
        raise TypeError(f"The snapshot's entry {key!r} cannot be saved: it is not made of numbers, text and arrays.")
    return serialization.to_json(serialization.freeze(value))
