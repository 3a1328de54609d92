"""Writing files on a disk that may be full, in a process that may be killed."""

import contextlib
import errno
import functools
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_OF_STREAMS = "/dev", "/dev/fd", "/proc/self/fd"
_DRAFTS = ".mj_control-draft-"  # how the names of their hidden folders begin
_DRAFT_PATIENCE = 24 * 3600  # seconds


class NoRoomError(OSError):
    """A disk is full, or a quota or the limit on a file's size has been reached."""

    def __str__(self) -> str:
        what = f" {self.filename}" if self.filename else ""
        return f"There is no room to write{what} ({self.strerror}). Make room, and try again."


def as_no_room(error: BaseException, path: Path | None = None) -> NoRoomError | None:
    """Returns the error as a NoRoomError, if that is what it means."""
    if not isinstance(error, OSError) or error.errno not in _NO_ROOM:
        return None
    if isinstance(error, NoRoomError):
        return error
    return NoRoomError(error.errno, os.strerror(error.errno), os.fspath(path) if path else error.filename)


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Says which file there was no room for."""
    try:
        yield
    except OSError as error:
        if no_room := as_no_room(error, path):
            raise no_room from None
        raise


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields the absolute name of a draft, which takes the file's place if the block ends well, and else is deleted.

    Missing folders are made. A symbolic link is followed, and a stream such as /dev/stdout is written as it is.
    """
    path = Path(path)
    with naming(path):
        if path.is_dir():
            raise IsADirectoryError(f"{os.fspath(path)!r} is a folder: give the file another name.")
        if is_stream(path):
            yield path.absolute()
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        _tidy_once(target.parent)
        with _folder_for_draft(target, path) as folder:  # in which, unlike with `mkstemp`, a file has the usual mode
            draft = Path(folder, "draft")
            draft.touch()
            yield draft
            sync(draft)
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)


def write(path: str | os.PathLike[str], content: str | bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """Yields a hidden folder, which is deleted afterwards, or by `delete_dead_drafts` after a kill."""
    with tempfile.TemporaryDirectory(prefix=_DRAFTS, dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def require_room(folder: Path, size: int) -> None:
    """Raises unless the disk, and the limit on a file's size, allow so many bytes. A quota cannot be asked."""
    if shutil.disk_usage(folder).free < size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with tempfile.TemporaryFile(dir=folder) as trial:
        trial.truncate(size)


def sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())  # a shared file system may report a full quota no sooner


def digest(path: Path) -> str:
    """Returns the SHA-256 of a file, in hexadecimal."""
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            hashed.update(block)
    return hashed.hexdigest()


def is_stream(path: Path) -> bool:
    return os.fspath(path.absolute().parent) in _OF_STREAMS or (path.exists() and not path.is_file())


def delete_dead_drafts(folder: Path, patience: float = _DRAFT_PATIENCE) -> None:
    """Deletes those that killed processes left so many seconds ago. The folder's sole writer needs no `patience`."""
    with contextlib.suppress(OSError):  # as when they are another user's
        for drafts in list(folder.glob(f"{_DRAFTS}*")):
            if not patience or time.time() - drafts.stat().st_mtime > patience:
                shutil.rmtree(drafts)


def _folder_for_draft(target: Path, path: Path) -> tempfile.TemporaryDirectory[str]:
    """Its errors name what the user knows, and not the draft."""
    if path.exists() and not os.access(path, os.W_OK):  # a rename would not care
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    try:
        return tempfile.TemporaryDirectory(prefix=_DRAFTS, dir=target.parent, ignore_cleanup_errors=True)
    except OSError as error:
        culprit = target.parent if isinstance(error, PermissionError) else path
        raise OSError(error.errno, error.strerror, os.fspath(culprit)) from None


_tidy_once = functools.cache(delete_dead_drafts)  # or writing many files into a folder would list it as often
