"""Keeping a log in step with checkpoints that an agent writes in its own way."""

import contextlib
import hashlib
import json
import os
import re
from pathlib import Path

from mj_control.evaluation import run_folder
from mj_control.evaluation.training_log import TrainingLog

_MARK = ".mark.json"
_NO_CHECKPOINT = re.compile(r"^\.|^(run|attempt)\.json$|\.(log|csv|tsv|jsonl|mp4|gif|png|tmp)$|tfevents|^wandb$")


class CheckpointWatcher:
    """Marks how long the log was when the agent's files last changed. The next attempt goes on from the mark."""

    def __init__(self, folder: Path, log: TrainingLog) -> None:
        self._folder, self._log = folder, log
        self._seen, self._looked_at_step = "", -1
        with contextlib.suppress(FileNotFoundError):
            mark = json.loads((folder / _MARK).read_bytes())
            if mark["files"] == self._files():  # if not, they are newer than the log's last line
                log.rewind(lambda _, end: end <= mark["size"])
        self.look()

    def look(self) -> None:
        if self._looked_at_step == self._log.env_steps:  # a batch ends many episodes at once
            return
        self._looked_at_step, files = self._log.env_steps or -1, self._files()
        if files != self._seen:
            self._seen = files
            run_folder.write_json(self._folder / _MARK, {"version": 1, "files": files, "size": self._log.size})

    def _files(self) -> str:
        found = []
        for folder, subfolders, names in os.walk(self._folder):
            subfolders[:] = [name for name in subfolders if not _NO_CHECKPOINT.search(name)]
            for path in (Path(folder, name) for name in names if not _NO_CHECKPOINT.search(name)):
                with contextlib.suppress(FileNotFoundError):  # another thread of the agent's may be tidying up
                    status = path.stat()
                    found.append((str(path.relative_to(self._folder)), status.st_size, status.st_mtime_ns))
        return hashlib.sha256(repr(sorted(found)).encode()).hexdigest()[:16]
