"""Keeping a log in step with checkpoints that an agent writes in its own way."""

import contextlib
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.training_log import TrainingLog

_MARKS = ".marks.json"
_NO_CHECKPOINT = re.compile(r"^\.|^(run|attempt)\.json$|\.(log|csv|tsv|jsonl|mp4|gif|png|tmp)$|tfevents|^wandb$")
_READ_UNSEEN = (".safetensors", ".h5", ".hdf5", ".index")  # by compiled code, which Python's audit hooks do not see


class CheckpointWatcher:
    """Marks, for each of the agent's files, how long the log was when it last changed.

    The next attempt goes on from the latest mark among the files that it reads before it logs an episode. If it reads
    none, they were results and no checkpoint, and the log starts over with the agent.

    Attributes:
        may_resume: Whether an earlier attempt has left anything to go on from.
    """

    def __init__(self, folder: Path, log: TrainingLog) -> None:
        self._folder, self._log = folder, log
        self._marks: dict[str, list[int]] = {}  # a file's size and time, and then the log's size
        self._looked_at_step = -1
        with contextlib.suppress(FileNotFoundError):
            self._marks = json.loads((folder / _MARKS).read_bytes())["files"]
        self._mark_changes()
        self._unread = {os.path.realpath(folder / name): size for name, (*_, size) in self._marks.items() if size}
        self.may_resume = bool(self._unread)
        self._go_back_to(max((size for path, size in self._unread.items() if path.endswith(_READ_UNSEEN)), default=0))
        if self._unread:
            sys.addaudithook(self._notice_reading)

    def stop_listening(self) -> None:
        self._unread = {}

    def look(self) -> None:
        """Is called before each line of the log."""
        self.stop_listening()
        if self._looked_at_step != self._log.env_steps:  # a batch ends many episodes at once
            self._looked_at_step = self._log.env_steps or -1
            self._mark_changes()

    def _notice_reading(self, event: str, details: tuple[Any, ...]) -> None:
        if self._unread and event == "open" and not isinstance(details[0], int):
            path, _, flags = details
            size = self._unread.get(os.path.realpath(os.fsdecode(path)), 0)
            if size > self._log.size and not flags & (os.O_WRONLY | os.O_TRUNC):
                self._go_back_to(size)
                print(f"--- The log goes on from step {self._log.env_steps:,}, when {path} was written")

    def _go_back_to(self, size: int) -> None:
        self._log.rewind(lambda _, end: end <= size)

    def _mark_changes(self) -> None:
        marks = {}
        for folder, subfolders, names in os.walk(self._folder):
            subfolders[:] = [name for name in subfolders if not _NO_CHECKPOINT.search(name)]
            for path in (Path(folder, name) for name in names if not _NO_CHECKPOINT.search(name)):
                with contextlib.suppress(FileNotFoundError):  # another thread of the agent's may be tidying up
                    status, name = path.stat(), str(path.relative_to(self._folder))
                    before, now = self._marks.get(name, []), [status.st_size, status.st_mtime_ns]
                    marks[name] = [*now, min(before[2], self._log.size) if before[:2] == now else self._log.size]
        if marks != self._marks:
            self._marks = marks
            run_folder.write_json(self._folder / _MARKS, {"version": 1, "files": marks})
