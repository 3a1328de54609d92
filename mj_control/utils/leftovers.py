"""Hidden files whose names say which process made them, so that those of a killed process can be told apart."""

import contextlib
import hashlib
import os
import re
import secrets
import socket
import time
from collections.abc import Iterator
from pathlib import Path

_NAME = re.compile(
    r"\.(?P<of>.*)\.(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-(?P<birth>\d+)-[0-9a-f]{6}\.(?P<kind>draft|claim)"
)
_LONGEST_STEM = 45  # characters, of up to four bytes each


def name_beside(path: Path, kind: str) -> Path:
    """Returns a new name for a "draft" of a file, or a "claim" on it."""
    maker = f"{_machine()}-{os.getpid()}-{_state_and_birth(os.getpid())[1]}"
    return path.with_name(f".{path.name[:_LONGEST_STEM]}.{maker}-{secrets.token_hex(3)}.{kind}")


def is_one(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def find(folder: Path, kind: str, of: str | None = None) -> Iterator[Path]:
    for match in filter(None, map(_NAME.fullmatch, os.listdir(folder))):
        if match["kind"] == kind and of in (None, match["of"]):
            yield folder / match[0]


def is_abandoned(path: Path, patience: float) -> bool:
    """A process on another machine counts as gone once it has left the file untouched for so many seconds."""
    match = _NAME.fullmatch(path.name)
    assert match
    if match["machine"] == _machine() and os.name == "posix":
        return not _is_running(int(match["process"]), match["birth"])
    try:
        with path.open("rb") as file:  # which makes NFS ask its server anew
            return time.time() - os.fstat(file.fileno()).st_mtime > patience
    except FileNotFoundError:
        return True


def _machine() -> str:
    """Containers may share their host's name, but not its process ids."""
    place = socket.gethostname(), os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return hashlib.sha256(repr(place).encode()).hexdigest()[:8]


def _is_running(process: int, birth: str) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # another user's
        pass
    state, its_birth = _state_and_birth(process)
    return state != "Z" and its_birth in (birth, "0")  # a container may not collect its dead, and ids are used again


def _state_and_birth(process: int) -> tuple[str, str]:
    """The birth is in ticks since the machine started. Only Linux tells."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].decode().split()
        return fields[0], fields[19]
    return "", "0"
