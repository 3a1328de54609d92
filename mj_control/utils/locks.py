"""Files that one process at a time may add to, and whose locks go with that process, however it ends.

Where the file system has no `flock`, a process holds a lease on a hidden file instead, and renews it all the time.
"""

import contextlib
import errno
import io
import os
import socket
import sys
import time
from pathlib import Path
from typing import IO, Any

from mj_control import versions
from mj_control.utils import files, warning

_NOT_OFFERED = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.EBADF)
_LEASE_SECONDS = 30.0
_BEYOND_ANY_END = 1 << 40


class LockedFile(io.FileIO):
    """Is open for appending, with no buffer. Raises a BlockingIOError with the `message` if the file is taken."""

    _lease: Any = None
    _torn_at: int | None = None

    def __init__(self, path: Path, message: str) -> None:
        self._path = path
        with files.naming(path):
            super().__init__(os.fspath(path), "a+b")
            try:
                is_ours = _try_flock(self)
                if not (self._take_lease() if is_ours is None else is_ours):
                    raise BlockingIOError(message)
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
            if self._lease:
                self._lease.release()

    def _take_lease(self) -> bool:
        versions.require("filelock", "3.30", "Writing to a file system that has no flock")
        import filelock

        warning.warn(
            "This file system has no flock, so hidden files mark the folders that are in use. Resuming one that "
            f"another machine has marked takes {_LEASE_SECONDS:g} s."
        )
        lease = filelock.SoftFileLease(_lease_path(self._path), lease_duration=_LEASE_SECONDS, thread_local=False)
        # Whether a process on another machine still lives shows only in whether it renews its lease.
        is_far = lease.owner is not None and lease.owner.hostname != socket.gethostname()
        with contextlib.suppress(filelock.Timeout):
            lease.acquire(timeout=1.2 * _LEASE_SECONDS if is_far else 0.2)
            self._lease = lease
        return self._lease is not None

    def _mend(self) -> None:
        if self._torn_at is not None:
            self.truncate(self._torn_at)
            self._torn_at = None


def is_locked(path: Path) -> bool:
    """Writes nothing, so it also answers on a full disk, and for another user's file."""
    try:
        with path.open("r+b" if os.access(path, os.W_OK) else "rb") as file:  # NFS locks only what can be written
            is_free = _try_flock(file)
        return time.time() - _lease_path(path).stat().st_mtime < _LEASE_SECONDS if is_free is None else not is_free
    except FileNotFoundError:
        return False


def _try_flock(file: io.IOBase | IO[bytes]) -> bool | None:
    """Returns whether the file is now locked until it is closed, or None if the file system has no such locks."""
    if sys.platform == "win32":  # where nobody else can read what is locked, so that is a byte which is not there
        import msvcrt

        file.seek(_BEYOND_ANY_END)
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except OSError:
            return False
        file.seek(0, os.SEEK_END)
        return True
    import fcntl

    try:
        fcntl.flock(file.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        if error.errno not in _NOT_OFFERED:
            raise
        return None
    return True


def _lease_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.lease")
