"""A moment of an environment, and its file."""

import dataclasses
import gzip
import json
import os
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mj_control.utils import plain

FORMAT, VERSION = "mj_control snapshot", 1
MAX_BYTES = 1 << 30  # of a file's contents, unpacked

Record = dict[str, Any]  # of frozen plain data


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """All that is needed to go on from some step, as `env.snapshot()` returns it. It can be restored again and again.

    Attributes:
        task: What it was taken from. Only an environment with the same description accepts it.
        shared: What all rows have in common.
        rows: A record for each row; a single environment has one.
    """

    task: Record
    shared: Record
    rows: tuple[Record, ...]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes gzipped JSON. An existing file is replaced only once the new one is whole."""
        contents = {"format": FORMAT, "version": VERSION, **{k: plain.to_json(v) for k, v in vars(self).items()}}
        text = json.dumps(contents, separators=(",", ":")).encode()
        if len(text) > MAX_BYTES:
            raise ValueError(f"This snapshot is over {MAX_BYTES >> 30} GiB. Save its rows apart: envs.snapshot(row).")
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".snapshot-") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(gzip.compress(text, compresslevel=6, mtime=0))
            draft.replace(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Snapshot":
        """Reads what `save` wrote. Nothing in the file is run."""
        damaged = f"{os.fspath(path)!r} is not a snapshot, or is cut short or damaged. Save or copy it again."
        try:
            with gzip.open(path) as file:
                contents = json.loads(file.read(MAX_BYTES + 1))
            if contents["format"] == FORMAT and contents["version"] <= VERSION:
                return cls(*(plain.from_json(contents[field.name]) for field in dataclasses.fields(cls)))
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, LookupError, TypeError, RecursionError):
            raise ValueError(damaged) from None
        if contents["format"] != FORMAT:
            raise ValueError(damaged)
        raise ValueError(
            f"{os.fspath(path)!r} has format version {contents['version']}: upgrade mj_control to read it."
        )

    def for_rows(self, rows: Any, num_envs: int) -> Iterator[tuple[Any, Record]]:
        """Yields (some of `rows`, their record). One record serves all rows; a batch's go each to its own."""
        if len(self.rows) == 1:
            return iter([(rows, self.rows[0])] if len(rows) else [])
        if len(self.rows) != num_envs:
            raise ValueError(
                f"This snapshot has {len(self.rows)} rows, and the environment has {num_envs}. "
                "To restore one row, take it with envs.snapshot(row)."
            )
        return ((rows[place : place + 1], self.rows[row]) for place, row in enumerate(rows))

    def with_entry(self, key: str, values: Sequence[Any]) -> "Snapshot":
        """Returns this snapshot with one more entry in each row's record. That is how a wrapper adds its state."""
        return dataclasses.replace(self, rows=tuple({**r, key: v} for r, v in zip(self.rows, values, strict=True)))

    def __repr__(self) -> str:
        return f"<Snapshot of {self.task['class']}, {len(self.rows)} row(s), at step {self.rows[0]['step_count']}>"


def require_snapshot(snapshot: Any) -> None:
    if not isinstance(snapshot, Snapshot):
        raise TypeError(f"restore takes a Snapshot, not a {type(snapshot).__name__}. For a file: Snapshot.load(path).")
