"""What a batch asks of whatever simulates its rows."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from mj_control.mujoco.physics import Physics
from mj_control.rl.control import Environment, PhysicsError
from mj_control.rl.episode import Outcome
from mj_control.rl.interfaces import ChangeRequest, Record
from mj_control.rl.snapshot import EpisodeState
from mj_control.utils.arrays import Array

SEEDS = 1 << 32  # how many there are for a RandomState

RowSeeds: TypeAlias = Sequence[int | None] | None  # for every row of the batch
Poser: TypeAlias = Callable[[int, int], Physics]  # from a thread's number and a row, to a Physics that looks like it

_T = TypeVar("_T")


class Step(NamedTuple):
    """What came of a step.

    Attributes:
        outcome: For each row that was stepped, or one value for them all. It need not hold for the rows below.
        diverged: The rows that diverged, where `on_divergence` is "end".
        errors: MuJoCo's message for each row that diverged, where it is "raise".
    """

    outcome: Outcome
    diverged: Sequence[int]
    errors: Mapping[int, str]


class Backend(Protocol):
    """Simulates rows. It never resets one by itself, and is never asked to step one that has ended.

    Attributes:
        why_looped: Why the task's code runs for each row in turn, or None if it runs once for all.
        singles: The single environments whose settings and looks the rows have. The first is row 0's.
        example: One that has been reset and is no row, so asking what it observes disturbs none.
    """

    num_envs: int
    num_threads: int
    why_looped: str | None
    singles: Sequence[Environment]
    example: Environment

    # Episodes.

    def reset(self, rows: Array, seeds: RowSeeds) -> None: ...

    def step(self, actions: Array, rows: Array | None) -> Step:
        """Steps these rows, or all. `actions` has one for every row of the batch."""

    def observe(self) -> Any:
        """Returns the observations of all rows, in new arrays."""

    def close(self) -> None: ...

    # Snapshots and changed physics.

    def capture(self, rows: Sequence[int]) -> tuple[Record, list[EpisodeState]]:
        """Returns the shared part of a snapshot, and the state of each of these rows."""

    def restore(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        """Puts one state into each of these rows."""

    def change_physics(self, request: ChangeRequest) -> None: ...

    # Looking at rows. These have the meaning of `BatchEnvironment`'s members of the same names.

    def episode_steps(self) -> Array: ...

    def generators(self) -> list[np.random.RandomState]: ...

    def reward_terms(self) -> dict[str, Array]: ...

    def drawn_physics(self) -> list[dict[str, Any]]: ...

    def signatures(self, rows: Sequence[int]) -> list[Hashable]: ...

    def ask_row(self, row: int, question: Callable[[Any], _T]) -> _T: ...

    def read_row(self, row: int, field: str) -> Array: ...

    def poser(self, with_forces: bool) -> Poser: ...


class RowArrays(NamedTuple):
    """All that differs among the rows of a vectorized batch. Each array has a leading axis.

    Attributes:
        states: MuJoCo's integration states.
        data: The derived fields that are kept, by name.
        model: The fields of the model that differ by row.
        task: The attributes of the task that do, the generator aside. One that is not made of numbers is a list.
    """

    states: Array
    data: Mapping[str, Array]
    model: Mapping[str, Array]
    task: Mapping[str, Any]


class ArrayBackend(Backend, Protocol):
    """A vectorized backend, whose rows JAX and relabelling read and write as arrays."""

    def keep(self, fields: Iterable[str]) -> None:
        """Keeps these derived fields of the data from the next reset or step on."""

    def get_arrays(self) -> RowArrays:
        """Returns views, to be read before the next call."""

    def set_arrays(self, arrays: RowArrays) -> None:
        """Fields that are left out stay as they are. Nothing is recomputed."""

    def pose(self, physics_states: Array, controls: Array | None) -> list[int]:
        """Puts `get_state()` vectors into the first rows, computes the rest, and returns the rows where that failed."""

    def rewards(self) -> Array:
        """Returns the reward of each row as it is now."""

    def seed_rows(self, stream: int, episodes: Sequence[int]) -> None:
        """Gives the first rows random numbers that no other stream and episode has, nor any `suite.load`."""


class DivergenceError(PhysicsError):
    """Some environments of a batch diverged in a step. The others took the step as usual.

    Attributes:
        rows: The environments that diverged. Their states are lost, so reset them.
        time_step: What the step would have returned. It is valid for the other environments.
    """

    def __init__(self, rows: Sequence[int], reason: str) -> None:
        super().__init__(rows, reason)
        self.rows = [int(row) for row in rows]
        self.time_step: Any = None

    @classmethod
    def of(cls, reasons: Mapping[int, str]) -> "DivergenceError":
        return cls(sorted(reasons), reasons[min(reasons)].removeprefix("The simulation is invalid: "))

    def __str__(self) -> str:
        return f"The simulation is invalid in {name_rows(self.rows)}: {self.args[1]}"


class NotVectorizableError(RuntimeError):
    """A task does something that its rows could not do together. While a batch is built, that sends it to the loop."""


class FalseDeclarationError(NotVectorizableError):
    """A hook that is declared `@batched` does not keep that promise.

    Attributes:
        key: What was wrong, such as "reward", or else the hook's name.
        step: At which step of a verification that showed.
    """

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key, self.step = key, 0


def require(unsupported_reason: str | None) -> None:
    if unsupported_reason:
        raise NotVectorizableError(unsupported_reason)


def name_rows(rows: Sequence[int]) -> str:
    """Returns such as "rows 1, 4", for a message."""
    more = f" and {len(rows) - 20} more" if len(rows) > 20 else ""
    return f"{'rows' if len(rows) > 1 else 'row'} {', '.join(map(str, rows[:20]))}{more}"
