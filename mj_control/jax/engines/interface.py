"""What an engine is."""

import dataclasses
from typing import Any, ClassVar, NamedTuple, Protocol

from mj_control.jax.state import Episode, Fields
from mj_control.mujoco.fields import DATA_EXTENTS
from mj_control.utils import validation

ENGINES = ("warp", "mjx", "cpu")


class EngineError(ValueError):
    """An engine cannot run a task."""


@dataclasses.dataclass(frozen=True)
class Options:
    """The arguments of `load` that concern engines."""

    engine: str | None
    data_fields: tuple[str, ...]
    max_contacts: int | None
    max_constraints: int | None
    num_threads: int | None

    def __post_init__(self) -> None:
        if self.engine is not None and self.engine not in ENGINES:
            raise ValueError(validation.unknown("engine", self.engine, ENGINES))
        if isinstance(self.data_fields, str):
            raise TypeError(f'data_fields must be a tuple of names. For one name, write ("{self.data_fields}",).')
        for name in self.data_fields:
            if name not in DATA_EXTENTS:
                raise ValueError(validation.unknown("field of the data", name, DATA_EXTENTS))
        for name in ("max_contacts", "max_constraints"):
            if getattr(self, name) is not None:
                validation.check_int(name, getattr(self, name), 1, 1 << 16)


class Outcome(NamedTuple):
    """Of one control step of one row."""

    data: Fields
    task: Fields
    exact: Any
    obs: Any  # flat
    reward: Any
    metrics: dict[str, Any]
    final_discount: Any  # NaN unless the task ends the episode
    diverged: Any
    overflow: Any  # whether contacts or constraints were dropped


class Engine(Protocol):
    name: ClassVar[str]
    is_exact: ClassVar[bool]  # whether it keeps `Episode.exact`

    def advance(self, episode: Episode, action: Any) -> Outcome: ...
