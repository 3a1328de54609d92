"""The folder in which a run is kept: `run.json` says what it is, and `episodes.jsonl` has a line for each episode."""

import importlib.metadata
import json
import os
import platform
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import mj_control
from mj_control.evaluation.runs.conditions import Condition, Description
from mj_control.rl.interfaces import Env
from mj_control.utils import files, locks, standing_in, validation

FORMAT, VERSION = "mj_control run", 3
HEADER, EPISODES = "run.json", "episodes.jsonl"
DONE = "done.json"  # in a run of a sweep, once its function has returned
EARLIER_FINGERPRINTS = "fingerprints_v1"  # a header that lacks this has those under "fingerprints"
TRAINING, EVALUATION = "training", "evaluation"

Record = dict[str, Any]

MAX_LINE = 1 << 20  # bytes

# A run has these settings only if it needs them.
_OF_DISTRACTIONS = ("distractions", "evaluation_distractions")
_OF_CONFIGS = ("config", "evaluation_configs")


class Fingerprint(str):
    """A task's fingerprint, which also knows what version 1 made of the task: older runs hold only that."""

    version_1: str

    @classmethod
    def of(cls, env: Env) -> "Fingerprint":
        fingerprint = cls(env.fingerprint())
        fingerprint.version_1 = env.fingerprint(version=1)
        return fingerprint


class RunWriter:
    """Starts a run in a folder, or takes up the one that is there. Nobody else can write to it until `close`."""

    def __init__(
        self, folder: Path, kind: str, settings: Record, fingerprints: Mapping[str, str], renderer: str | None = None
    ) -> None:
        self.folder = folder
        with files.naming(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._file = locks.LockedFile(
            folder / EPISODES, f"{folder} is in use by another run. Wait, or use another folder."
        )
        earlier = {task: each.version_1 for task, each in fingerprints.items() if isinstance(each, Fingerprint)}
        header = {"kind": kind, "settings": settings, "fingerprints": fingerprints, EARLIER_FINGERPRINTS: earlier}
        try:
            self._delete_dead_drafts()
            self._agree_on(_through_json(header, "Settings"))
            self.agree_on_renderer(renderer)
            self._mend_last_line()
        except BaseException:
            self.close()
            raise

    @property
    def size(self) -> int:
        return self._file.seek(0, os.SEEK_END)

    def append(self, episode: Record, *others: Record) -> None:
        """Writes all of their lines, or raises and writes none."""
        self._file.append("".join(json.dumps(each) + "\n" for each in (episode, *others)).encode())

    def truncate(self, size: int) -> None:
        self._file.truncate(size)

    def close(self) -> None:
        if not self._file.closed:
            self._delete_dead_drafts()  # of workers that were killed
        self._file.close()

    def agree_on_renderer(self, renderer: str | None) -> None:
        """Records what draws the observations, unless there are episodes already that an unknown renderer drew."""
        stored = renderer and read_header(self.folder).get("renderer")
        if stored and stored != renderer:
            raise ValueError(
                f"{self.folder} holds a run whose renderer is {stored!r}, not {renderer!r}, and their pixels differ. "
                f"To go on with that run, set MJ_CONTROL_RENDERER={stored}. For a new one, use another folder."
            )
        if renderer and not self.size:
            update_header(self.folder, renderer=renderer)

    def agree_on_distractions(self, distractions: Description, *, in_training: bool, may_change: bool) -> None:
        """Training has one setting throughout. Evaluations may have any, which their lines then name."""
        header = read_header(self.folder)
        settings = {name: value for name, value in header["settings"].items() if name != "distractions"}
        settings |= {"distractions": distractions} if distractions else {}
        if in_training and may_change:
            update_header(self.folder, settings=settings)
        elif in_training:
            require_same(self.folder, header, header | {"settings": settings, "fingerprints": {}})

    def _agree_on(self, header: Record) -> None:
        # An evaluation in which nothing was played, as after a mistyped path, has no results to keep apart.
        if (self.folder / HEADER).exists() and (self.size or read_header(self.folder)["kind"] != EVALUATION):
            require_same(self.folder, read_header(self.folder), header)
            update_header(self.folder, version=VERSION)  # an earlier release would pool the new lines' conditions
        elif self.size:
            raise ValueError(f"{self.folder} has episodes but no {HEADER}. Restore that file, or use another folder.")
        else:
            versions = {name: importlib.metadata.version(name) for name in ("mujoco", "numpy")}
            versions |= {"mj_control": mj_control.__version__, "python": platform.python_version()}
            header = {"format": FORMAT, "version": VERSION, **header, "versions": versions, "started": time.time()}
            write_json(self.folder / HEADER, header | _dog_entry(header["fingerprints"]))

    def _delete_dead_drafts(self) -> None:
        for folder in (self.folder, self.folder / "traces", self.folder / "videos"):
            files.delete_dead_drafts(folder, patience=0)

    def _mend_last_line(self) -> None:
        start = self._file.seek(max(0, self._file.seek(0, os.SEEK_END) - MAX_LINE))
        whole_lines, newline, rest = self._file.read().rpartition(b"\n")
        if _parse(rest) is not None:
            self._file.append(b"\n")
        elif rest:
            self.truncate(start + len(whole_lines + newline))


def require_same(folder: Path, stored: Record, wanted: Record) -> None:
    """Refuses to mix a run with one of another kind, other settings or other fingerprints."""
    before, now = ({"kind": header["kind"], **header["settings"]} for header in (stored, wanted))
    for name in [*now, *_OF_DISTRACTIONS, *_OF_CONFIGS]:
        if canonical_json(before.get(name)) != canonical_json(now.get(name)):
            difference = f"is {before.get(name)!r}, not {now.get(name)!r}"
            if name == "data_set" and before.get(name) and now[name]:
                difference = "has the format {format} and the noise {noise:g}".format_map(before[name])
            elif name in _OF_DISTRACTIONS:
                difference = f"are {_labels(before, name)}, not {_labels(now, name)}"
            raise ValueError(
                f"{folder} holds a run with other settings: its {name} {difference}. "
                "To go on with that run, repeat its settings. For a new one, use another folder."
            )
    for task in wanted["fingerprints"]:
        if task in stored["fingerprints"] and not same_fingerprints(task, [stored, wanted]):
            raise ValueError(
                f"{folder} holds a run on another version of {task}: the task or MuJoCo has changed since. "
                "Use another folder."
            )


def same_fingerprints(task: str, headers: Iterable[Record]) -> bool:
    """Returns whether these runs met the same task, by the latest version of the fingerprint that each two have."""
    pairs = {(each["fingerprints"].get(task), each.get(EARLIER_FINGERPRINTS, {}).get(task)) for each in headers}
    latest = {fingerprint for fingerprint, earlier in pairs if earlier}
    earliest = {earlier or fingerprint for fingerprint, earlier in pairs if earlier or fingerprint not in latest}
    return len(latest) <= 1 and len(earliest) <= 1


def read_header(folder: Path) -> Record:
    path = folder / HEADER
    header = _parse(path.read_bytes())
    if header is None or header.get("format") != FORMAT or not isinstance(header.get("version"), int):
        raise ValueError(f"{path} is not the header of a run, or is damaged.")
    if validation.is_too_deep(header, 2 * validation.MAX_DEPTH):  # it has users' values a few levels down
        raise ValueError(f"In {path}, {validation.TOO_DEEP}.")
    if header["version"] > VERSION:
        raise ValueError(f"{path} has format version {header['version']}: upgrade mj_control to read it.")
    for name, expected in (("kind", str), ("settings", dict), ("fingerprints", dict), ("started", int | float)):
        if not isinstance(header.get(name), expected):
            raise ValueError(f"{path} is damaged: it lacks the entry {name!r}.")
    return header


def update_header(folder: Path, **entries: Any) -> None:
    """Is only for the process that has the run's `RunWriter`."""
    header = read_header(folder)
    if header | entries != header:
        write_json(folder / HEADER, header | entries)


def marks_of(folder: Path) -> list[str]:
    """Returns the reasons to doubt a run's figures, as phrases to show beside them. An ordinary run has none."""
    try:
        marks = read_header(folder).get("marks", [])
    except FileNotFoundError:  # a run of a sweep that has not begun
        return []
    if not isinstance(marks, list) or not all(isinstance(mark, str) for mark in marks):
        raise ValueError(f"{folder / HEADER} is damaged: its entry 'marks' is not a list of phrases.")
    return marks


def read_episodes(folder: Path) -> Iterator[Record]:
    """Yields each episode. A last line that is still being written, or was torn, is left out."""
    return (episode for episode, _ in read_episodes_with_ends(folder))


def read_episodes_with_ends(folder: Path) -> Iterator[tuple[Record, int]]:
    """Yields each episode with the size of the file up to the end of its line."""
    end = 0
    with (folder / EPISODES).open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), b""), 1):
            if len(line) > MAX_LINE:
                raise ValueError(f"Line {number} of {file.name} is over {MAX_LINE >> 20} MiB, the limit. Delete it.")
            episode, end = _parse(line), end + len(line)
            if episode is not None and _is_episode(episode):
                yield episode, end
            elif line.endswith(b"\n") and line.strip():
                raise ValueError(
                    f"Line {number} of {file.name} is damaged: it is not a JSON object with a task, a seed, a return "
                    "and a length. Correct or delete that line."
                )


def as_stored(value: Any, what: str) -> Any:
    """Returns a value as it will be read back, with paths as text and NumPy's numbers as Python's."""
    if validation.is_too_deep(value):
        raise ValueError(f"{what} are stored as JSON, and in these {validation.TOO_DEEP}.")
    return _through_json(value, what)


def _through_json(value: Any, what: str) -> Any:
    try:
        return json.loads(json.dumps(value, default=_plain))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} are stored as JSON, and these cannot be: {error}") from None


def canonical_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"))


def write_json(path: Path, value: Any) -> None:
    files.write(path, json.dumps(value, indent=2) + "\n")


def read_note(path: Path, key: str, default: Any = None) -> Any:
    """Returns an entry of one of the small files that say how a run or a sweep stands, or `default` with no file."""
    try:
        note = _parse(path.read_bytes())
    except FileNotFoundError:
        return default
    if note is None or key not in note:
        raise ValueError(f"{path} is damaged: it is not a JSON object with the entry {key!r}. Delete it.")
    return note[key]


def _dog_entry(tasks: Iterable[str]) -> Record:
    return {"original_dog": True} if any(map(is_dog, tasks)) and standing_in.original_dog() else {}


def is_dog(task: str) -> bool:
    return task.startswith("dog-")


def _labels(settings: Record, name: str) -> str:
    value = settings.get(name, settings.get("distractions"))
    names = [str(Condition.of({"distractions": each})) for each in (value if isinstance(value, list) else [value])]
    return f"[{', '.join(names)}]" if isinstance(value, list) else names[0]


def _plain(value: Any) -> Any:
    if not isinstance(value, os.PathLike | np.generic | np.ndarray):
        raise TypeError(f"{value!r} is not a number, text, a list or a mapping.")
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()


def _is_episode(episode: Record) -> bool:
    return (
        type(episode.get("task")) is str
        and type(episode.get("seed")) is int
        and type(episode.get("return")) in (int, float)
        and type(episode.get("length")) is int
    )


def _parse(text: bytes) -> Record | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
