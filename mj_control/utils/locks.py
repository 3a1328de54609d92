"""Files that one process at a time may add to, and whose locks go with that process, however it ends.

Where the file system has no `flock`, a process leaves a claim beside the file, and touches it every few seconds.
"""

import contextlib
import errno
import io
import os
import threading
import weakref
from pathlib import Path

from mj_control.utils import files, leftovers, warning

_NOT_OFFERED = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)
_TOUCH_EVERY, _PATIENCE = 10, 90  # seconds. Slurm starts a requeued job after 120.


class LockedFile(io.FileIO):
    """Is open for appending, with no buffer. Raises a BlockingIOError with the `message` if the file is taken."""

    _claim: "_Claim | None" = None
    _torn_at: int | None = None

    def __init__(self, path: Path, message: str) -> None:
        self._path = path
        with files.naming(path):
            super().__init__(os.fspath(path), "a+b")
            try:
                if not _flock(self, exclusive=True):
                    self._claim = _Claim(path)
            except BlockingIOError as error:
                self.close()
                raise BlockingIOError(message + getattr(error, "advice", "")) from None
            except BaseException:
                self.close()
                raise

    def append(self, content: bytes) -> None:
        """Adds all of it, or raises and adds none."""
        with files.naming(self._path):
            self._mend()
            self._torn_at = self.seek(0, os.SEEK_END)
            try:
                while content:
                    content = content[self.write(content) :]
                os.close(os.dup(self.fileno()))  # NFS reports a full quota only when a descriptor is closed
                self._torn_at = None
            finally:
                with contextlib.suppress(OSError):  # on some full disks, even that takes room
                    self._mend()

    def close(self) -> None:
        try:
            super().close()
        finally:
            if self._claim:
                self._claim.release()

    def _mend(self) -> None:
        if self._torn_at is not None:
            self.truncate(self._torn_at)
            self._torn_at = None


def is_locked(path: Path) -> bool:
    """Writes nothing, so it also answers on a full disk, and for another user's file."""
    try:
        with path.open("rb") as file:
            return not _flock(file, exclusive=False) and bool(_live_claims(path))
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True


def _flock(file: io.IOBase, exclusive: bool) -> bool:
    """Returns whether the file system has such locks."""
    import fcntl  # not on Windows, where the rest of the package should still import

    try:
        fcntl.flock(file, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in _NOT_OFFERED:
            raise
        return False
    return True


class _ClaimedError(BlockingIOError):
    advice = f" If that was killed on another machine, its claim ends within {_PATIENCE} s."


class _Claim:
    """Is made before looking for others, so of two that are made together, at least one gives way."""

    def __init__(self, path: Path) -> None:
        own, released = leftovers.name_beside(path, "claim"), threading.Event()
        own.touch()
        self.release = weakref.finalize(self, _release, own, released, os.getpid())  # which also runs at exit
        if _live_claims(path) - {own}:
            self.release()
            raise _ClaimedError
        for dead in set(leftovers.find(path.parent, "claim", path.name)) - _live_claims(path):
            dead.unlink(missing_ok=True)
        threading.Thread(target=_keep_touching, args=(own, released), name="mj_control", daemon=True).start()
        warning.warn(
            "This file system has no flock, so hidden files mark the folders that are in use. After a kill, another "
            f"machine can take up such a folder only {_PATIENCE} s later."
        )


def _live_claims(path: Path) -> set[Path]:
    claims = leftovers.find(path.parent, "claim", path.name)
    return {claim for claim in claims if not leftovers.is_abandoned(claim, _PATIENCE)}


def _keep_touching(claim: Path, released: threading.Event) -> None:
    while not released.wait(_TOUCH_EVERY):
        with contextlib.suppress(OSError):
            os.utime(claim)


def _release(claim: Path, released: threading.Event, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of it
        released.set()
        claim.unlink(missing_ok=True)
