"""A moment of an environment, and its file.

`EpisodeState` is all that an episode owns. Snapshots, copies and the rows of a batch all go through it, so that none of
them can forget a part that another remembers.
"""

import dataclasses
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mj_control.rl.attributes import UnsavableError
from mj_control.rl.interfaces import Record, SimulationRecord
from mj_control.utils import files, memory, migrating, serialization
from mj_control.utils.frozen import Frozen
from mj_control.utils.frozen import files as frozen_files
from mj_control.utils.memory import LimitError

FORMAT, VERSION = "mj_control snapshot", 3
MAX_BYTES = 1 << 30  # of a file's contents, unpacked

_CHUNK_BYTES = 1 << 20
_COPIES_WHILE_READING = 4  # as bytes, as text, as JSON's values, and as arrays


@dataclasses.dataclass(frozen=True, eq=False)
class EpisodeState:
    """One environment, or one row of a batch, at one moment. Nothing in it ever changes, so it can be shared.

    Attributes:
        simulation: The simulator's state and the model's edits, from `Physics.capture_state`.
        attributes: What the task and the physics have stored on themselves, the task's generator among it.
        written: The labels of the attributes that the task's hooks have assigned. None in format 1.
        step_count: The steps of this episode so far.
        ended: Whether the next step starts another episode.
        diverged: Whether that is because the simulation diverged.
        memory: What each wrapper remembers, and a batch its last time step, under a key of its own.
        not_portable: For each attribute or memory that could not come back from a file, the reason.
        assigned: The labels of those that the user has assigned, which a seeded reset leaves. None in earlier formats.
    """

    simulation: SimulationRecord
    attributes: Frozen
    written: frozenset[str] | None
    step_count: int = 0
    ended: bool = False
    diverged: bool = False
    memory: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    not_portable: Mapping[str, str] = dataclasses.field(default_factory=dict)
    assigned: frozenset[str] | None = None

    def remembering(self, key: str, value: Any) -> "EpisodeState":
        return dataclasses.replace(self, memory={**self.memory, key: value})

    def to_json(self) -> Any:
        simulation = self.simulation if isinstance(self.simulation, dict) else self.simulation.as_record()
        return {
            "simulation": serialization.to_json(simulation),
            "attributes": frozen_files.to_json(self.attributes),
            "written": _sorted(self.written),
            "assigned": _sorted(self.assigned),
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
            frozen_files.from_json(contents["attributes"]),
            _labels(contents["written"]),
            int(contents["step_count"]),
            bool(contents["ended"]),
            bool(contents["diverged"]),
            {
                k: frozen_files.from_json(v) if isinstance(v, dict) else serialization.from_json(v)
                for k, v in memory.items()
            },
            assigned=_labels(contents.get("assigned")),
        )


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """All that is needed to go on from some step, as `env.snapshot()` returns it. It can be restored again and again.

    Attributes:
        task: What it was taken from. Only an environment with the same description accepts it.
        shared: What all rows have in common.
        rows: The state of each row; a single environment has one.
    """

    task: Record
    shared: Record
    rows: tuple[EpisodeState, ...]

    def __setstate__(self, fields: dict[str, Any]) -> None:
        if isinstance(fields["rows"][0], dict):
            fields["rows"] = migrating.migration("snapshots.rows_of_format_1")(fields["rows"])
        vars(self).update(fields)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes gzipped JSON. An existing file is replaced only once the new one is whole."""
        text = json.dumps(self.to_json(), separators=(",", ":")).encode()
        if len(text) > MAX_BYTES:
            raise ValueError(
                f"This snapshot is over {MAX_BYTES >> 30} GiB. Save each environment's separately, from "
                "envs.snapshot(row)."
            )
        write_packed(path, text)

    def to_json(self) -> Any:
        for row in self.rows:
            if row.not_portable:
                raise UnsavableError(*min(row.not_portable.items()), "saved to a file")
        contents = {"format": FORMAT, "version": VERSION, "task": serialization.to_json(self.task)}
        return contents | {"shared": serialization.to_json(self.shared), "rows": [row.to_json() for row in self.rows]}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Snapshot":
        """Reads what `save` wrote. Nothing in the file is run."""
        name = repr(os.fspath(path))
        problem = f"{name} is not a snapshot, or is cut short or damaged. Save or copy it again."
        try:
            if (contents := json.loads(read_packed(path)))["format"] == FORMAT:
                if contents["version"] <= VERSION:
                    return cls.from_json(contents)
                problem = f"{name} has format version {contents['version']}: upgrade mj_control to read it."
        except LimitError:
            raise
        except RecursionError:
            problem = f"{name} is nested more deeply than any snapshot can be."
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, LookupError, TypeError):
            pass
        raise ValueError(problem)

    @classmethod
    def from_json(cls, contents: Any) -> "Snapshot":
        if contents["version"] == 1:
            rows = migrating.migration("snapshots.rows_of_format_1")(serialization.from_json(contents["rows"]))
        else:
            rows = tuple(map(EpisodeState.from_json, contents["rows"]))
        return cls(serialization.from_json(contents["task"]), serialization.from_json(contents["shared"]), rows)

    def for_rows(self, rows: Any, num_envs: int) -> Iterator[tuple[Any, EpisodeState]]:
        """Yields (some of `rows`, their state). One state serves all rows; a batch's go each to its own."""
        if len(self.rows) == 1:
            return iter([(rows, self.rows[0])] if len(rows) else [])
        if len(self.rows) != num_envs:
            raise ValueError(
                f"This snapshot has {len(self.rows)} rows, and the environment has {num_envs}. "
                "To restore one row, take it with envs.snapshot(row)."
            )
        return ((rows[place : place + 1], self.rows[row]) for place, row in enumerate(rows))

    def with_entry(self, key: str, values: Sequence[Any]) -> "Snapshot":
        """Returns this snapshot with one more entry in each row's memory. That is how a wrapper adds its state."""
        rows = tuple(row.remembering(key, value) for row, value in zip(self.rows, values, strict=True))
        return dataclasses.replace(self, rows=rows)

    def __repr__(self) -> str:
        return f"<Snapshot of {self.task['class']}, {len(self.rows)} row(s), at step {self.rows[0].step_count}>"


def require_same_task(snapshot: Any, description: Record) -> None:
    if not isinstance(snapshot, Snapshot):
        raise TypeError(f"restore takes a Snapshot, not a {type(snapshot).__name__}. For a file: Snapshot.load(path).")
    for key, ours in description.items():
        theirs = snapshot.task.get(key, "")
        # A script's classes are in "__main__" in one process, and under the script's name in another.
        renamed = key == "class" and "__main__" in ours + theirs and ours.split(".")[1:] == theirs.split(".")[1:]
        if not (renamed or serialization.same(theirs, ours)):
            raise ValueError(
                f"This snapshot is from another task: its {key} is {theirs}, and the environment's is {ours}. "
                "Load the task with the arguments that the snapshot was taken with."
            )


def write_packed(path: str | os.PathLike[str], text: bytes) -> None:
    files.write(path, gzip.compress(text, compresslevel=6, mtime=0))


def read_packed(path: str | os.PathLike[str]) -> bytearray:
    """Measures the contents before it keeps any, since a small file can unpack to any size."""
    name, size = repr(os.fspath(path)), 0
    with open(path, "rb") as raw, gzip.open(raw if raw.seekable() else io.BytesIO(raw.read())) as file:  # a pipe
        while size <= MAX_BYTES and (chunk := file.read(_CHUNK_BYTES)):
            size += len(chunk)
        if size > MAX_BYTES:
            raise LimitError(f"{name} unpacks to more than {MAX_BYTES >> 30} GiB, which is the limit.")
        memory.require_room(f"bytes in {name}", size, _COPIES_WHILE_READING, "Save fewer rows in each file")
        file.rewind()
        return bytearray(file.read(size))


def _memory_to_json(key: str, value: Any) -> Any:
    if isinstance(value, Frozen):
        return frozen_files.to_json(value)
    if not serialization.is_serializable(value):
        raise TypeError(f"The snapshot's entry {key!r} cannot be saved: it is not made of numbers, text and arrays.")
    return serialization.to_json(serialization.freeze(value))


def _sorted(labels: frozenset[str] | None) -> list[str] | None:
    return None if labels is None else sorted(labels)


def _labels(listed: list[str] | None) -> frozenset[str] | None:
    return None if listed is None else frozenset(listed)
