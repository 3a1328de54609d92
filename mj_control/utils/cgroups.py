"""The limits that a container or Slurm sets on this process, on Linux."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

_PROCESS, _GROUPS = Path("/proc/self"), Path("/sys/fs/cgroup")


def memory_limits() -> Iterator[int]:
    """Yields each in bytes."""
    for folder in _folders("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):  # in versions 2 and 1
            yield from _numbers(folder / name)


def cpu_quotas() -> Iterator[int]:
    """Yields each in cores, rounded up."""
    for folder in _folders("cpu"):
        of_version_1 = _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        match _numbers(folder / "cpu.max") or of_version_1:
            case [quota, period] if quota > 0:
                yield math.ceil(quota / period)


def _folders(controller: str) -> Iterator[Path]:
    """Slurm limits the job, which is some levels above the process's own group."""
    with contextlib.suppress(FileNotFoundError):
        for line in (_PROCESS / "cgroup").read_text(encoding="utf-8").splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(group.lstrip("/"))
                yield from (_GROUPS / controllers / level for level in (own, *own.parents))


def _numbers(path: Path) -> list[int]:
    try:
        return [int(word) for word in path.read_bytes().split()]
    except (OSError, ValueError):  # hidden by a container, or "max"
        return []
