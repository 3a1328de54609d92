"""The distractions with which a sweep's runs train, and those with which they evaluate."""

import dataclasses
import os

from mj_control.evaluation.runs.run_folder import Record
from mj_control.suite.wrappers.distractions import UNDISTRACTED, Choice, Distractions


@dataclasses.dataclass(frozen=True)
class Plan:
    """False if there are none at all. `videos` and `colors` are the sweep file's, for others that an agent asks for."""

    training: Distractions = UNDISTRACTED
    evaluation: tuple[Distractions, ...] = (UNDISTRACTED,)
    videos: str | None = None
    colors: str | None = None

    def __bool__(self) -> bool:
        return any([self.training, *self.evaluation])

    def stored(self) -> Record | None:
        """Returns the plan as JSON for a run's process, with paths that hold wherever that works."""
        given = {"videos": self.videos, "colors": self.colors}
        paths = {name: os.path.abspath(os.path.expanduser(path)) for name, path in given.items() if path}
        return dataclasses.asdict(self) | paths if self else None

    @classmethod
    def of_stored(cls, stored: Record | None) -> "Plan":
        if stored is None:
            return cls()
        evaluation = tuple(Distractions(**each) for each in stored["evaluation"])
        return cls(Distractions(**stored["training"]), evaluation, stored["videos"], stored["colors"])

    def find(self, choice: Choice) -> Distractions:
        """Returns what an agent has asked for. A name means the sweep's own of that name, with its videos."""
        asked = Distractions.of("none" if choice is None else choice, self.videos, self.colors)
        own = (
            each for each in (*self.evaluation, self.training) if isinstance(choice, str) and each.name == asked.name
        )
        return next(own, asked)
