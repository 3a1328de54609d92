"""Pushes a body at random moments."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mj_control.rl.interfaces import Env
from mj_control.rl.snapshot import Snapshot
from mj_control.suite.wrappers.perturbing import Perturbation
from mj_control.utils import validation
from mj_control.utils.arrays import Array


@dataclasses.dataclass(frozen=True)
class Pushes:
    """Each push is a constant force on the body's centre of mass, in a random horizontal direction.

    Attributes:
        body: Its name.
        rate: How many pushes begin in a simulated second, on average. A new one takes the place of one that is acting.
        force: In newtons.
        duration: In seconds. It is rounded to whole steps, and is at least one.
    """

    body: str
    rate: float
    force: float
    duration: float = 0.1

    def __post_init__(self) -> None:
        if not isinstance(self.body, str):
            raise ValueError(f"pushes.body must be the name of a body, but it is {self.body!r}.")
        for name in ("rate", "force", "duration"):
            vars(self)[name] = validation.check_number(f"pushes.{name}", getattr(self, name))


class Wrapper(Perturbation):
    """Pushes a body in random horizontal directions. Put it inside any action repeat."""

    not_saved = ("_pushes", "_bodies", "_seconds")

    def __init__(self, env: Env, body: str, rate: float, force: float, duration: float = 0.1) -> None:
        """On average `rate` pushes begin in a second. Each has `force` newtons, and lasts `duration` seconds."""
        super().__init__(env, begins_at=math.inf, ends_at=math.inf, force=np.zeros(3))  # times are steps of the episode
        self._pushes, rows = Pushes(body, rate, force, duration), range(len(self._generators))
        singles = [self._bare.prototype_of(row) for row in rows] if self._is_batch else [self._bare]
        self._bodies = [_movable_body(each.physics.model, body) for each in singles]
        self._seconds = [float(each.control_timestep()) for each in singles]  # of a step

    def config_fields(self, config: Any) -> dict[str, Any]:
        return {"pushes": dataclasses.asdict(self._pushes)}

    def snapshot(self, row: int | None = None) -> Snapshot:
        """A push is kept in the memory alone, or an environment without this wrapper would never be rid of it."""
        acting = self._acting(None)
        for each in acting:
            self._force(each)[:] = 0
        try:
            return super().snapshot(row)
        finally:
            self._apply(acting)

    def restore(self, snapshot: Snapshot, mask: Any = None) -> None:
        super().restore(snapshot, mask)
        self._apply(self._acting(mask))

    def _acting(self, mask: Any) -> list[int]:
        return np.flatnonzero(self._chosen(mask) & (self._memory["ends_at"] < math.inf)).tolist()

    def _apply(self, rows: Sequence[int]) -> None:
        for row in rows:
            self._force(row)[:] = self._memory["force"][row]

    def _before_step(self, action: Any, stepping: Array) -> Any:
        steps, begins_at, ends_at = self._bare.episode_steps, self._memory["begins_at"], self._memory["ends_at"]
        for row in np.flatnonzero(stepping & (steps >= ends_at)).tolist():
            self._force(row)[:], ends_at[row] = 0, math.inf
        for row in np.flatnonzero(stepping & (steps >= begins_at)).tolist():
            angle = self._generators[row].uniform(0, 2 * math.pi)
            self._memory["force"][row] = self._pushes.force * math.cos(angle), self._pushes.force * math.sin(angle), 0
            self._apply([row])
            ends_at[row] = begins_at[row] + max(1.0, np.rint(self._pushes.duration / self._seconds[row]))
            begins_at[row] += self._steps_to_next(row)
        return action

    def _begin_episodes(self, rows: Sequence[int]) -> None:
        for row in rows:
            self._memory["begins_at"][row], self._memory["ends_at"][row] = self._steps_to_next(row) - 1, math.inf

    def _steps_to_next(self, row: int) -> float:
        chance = min(1.0, self._pushes.rate * self._seconds[row])  # that a step begins one
        return float(self._generators[row].geometric(chance)) if chance else math.inf

    def _force(self, row: int) -> Array:
        forces = self._bare.read_row(row, "xfrc_applied") if self._is_batch else self._bare.physics.data.xfrc_applied
        return forces[self._bodies[row], :3]


def _movable_body(model: Any, name: str) -> int:
    names = model.names_of("body")
    if name not in names:
        raise ValueError(validation.unknown(f"body to push in {model.name!r}:", name, names[1:]))
    if model.body_weldid[names.index(name)] == 0:
        raise ValueError(
            f"The body {name!r} is fixed to the world, so pushing it would do nothing. Name one that moves."
        )
    return int(names.index(name))
