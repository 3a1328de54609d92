"""The files on which an evaluation's returns depend, so that it is never resumed once one of them has changed."""

import glob
import hashlib
import itertools
import os
import pickletools
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mj_control.evaluation import user_code
from mj_control.evaluation.runs import run_folder
from mj_control.utils.files import digest

_MOST_IN_A_FOLDER = 10_000  # files. No checkpoint has more, and an argument may name any folder by chance.
_WRITTEN_BY_RUNS = (run_folder.HEADER, run_folder.EPISODES, "traces", "videos")


def of_modules(names: Iterable[str]) -> dict[str, Path]:
    """Returns the source file of each of the user's modules."""
    modules = {name: user_code.import_user_module(name) for name in names if not name.startswith("mj_control.")}
    return {name: Path(module.__file__) for name, module in modules.items() if module.__file__}


def among_arguments(value: Any) -> dict[str, Path]:
    """Returns the files and folders that arguments name. As for many libraries, "model" also names "model.zip"."""
    if isinstance(value, Mapping | list):
        parts = value.values() if isinstance(value, Mapping) else value
        return {name: path for part in parts for name, path in among_arguments(part).items()}
    if not isinstance(value, str) or not value or "\0" in value:
        return {}
    name = os.path.expanduser(value)
    return {found: Path(found) for found in (name, *glob.glob(f"{glob.escape(name)}.*")) if os.path.exists(found)}


def named_in(pickled: bytes) -> dict[str, Path]:
    """Returns the files of the modules that a pickle refers to, and those whose paths it holds."""
    texts = {value for _, value, _ in pickletools.genops(pickled) if isinstance(value, str) and "\0" not in value}
    modules = {text: getattr(sys.modules.get(text), "__file__", None) for text in texts - {"__main__"}}
    paths = (os.path.expanduser(text) for text in texts if re.search(r"\w[./]\w", text))  # and not a mere word
    found = {name: file for name, file in modules.items() if file} | {path: path for path in paths}
    return {name: Path(file) for name, file in found.items() if os.path.exists(file)}


def of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def digests(files: Mapping[str, Path]) -> dict[str, str]:
    """Of a file it takes the contents. Of a folder it takes the names, sizes and times, evaluations' aside."""
    kept = {name: path for name, path in files.items() if path.is_dir() or path.is_file()}  # and no pipe or device
    return {name: _of_folder(path) if path.is_dir() else _of_file(path) for name, path in kept.items()}


def require_unchanged(folder: Path, files: Mapping[str, Path], present: Mapping[str, str]) -> None:
    """Refuses a folder whose episodes were played with other files, and notes in it what they are now."""
    header = run_folder.read_header(folder)
    if "files" in header:
        changed = [name for name, digest in header["files"].items() if present.get(name) != digest]
    else:  # it has no episodes yet, or is from a release that noted no files
        changed = [name for name, path in files.items() if path.is_file() and path.stat().st_mtime > header["started"]]
    if changed and (folder / run_folder.EPISODES).stat().st_size:
        raise ValueError(
            f"{changed[0]} has changed since the episodes in {folder} were played, so they came from another policy. "
            "Use another folder, or delete that one."
        )
    run_folder.update_header(folder, files=dict(present))


def _of_file(path: Path) -> str:
    return digest(path)[:16]


def _of_folder(folder: Path) -> str:
    files = itertools.islice(_files_under(folder), _MOST_IN_A_FOLDER)
    listing = [(str(path.relative_to(folder)), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return of_bytes(ascii(listing).encode())


def _files_under(folder: Path) -> Iterator[Path]:
    for parent, subfolders, names in os.walk(folder):
        passed_over = _WRITTEN_BY_RUNS if run_folder.HEADER in names else ("__pycache__",)
        subfolders[:] = sorted(name for name in subfolders if name not in passed_over)
        paths = (Path(parent, name) for name in sorted(names) if name not in passed_over)
        yield from filter(Path.is_file, paths)
