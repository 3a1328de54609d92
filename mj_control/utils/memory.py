"""Refusing at once what could not fit into the memory that this process may really use."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_WORTH_ASKING = 1 << 25  # bytes. Reading the limits takes longer than filling less.
_PROCESS, _GROUPS = Path("/proc/self"), Path("/sys/fs/cgroup")


class LimitError(ValueError):
    """Something is larger than we take, or than this process has memory for."""


class Room(NamedTuple):
    free: int  # bytes: the limit, less what this process holds already
    limit: int
    name: str
    is_shared: bool  # with this process's children

    def require(self, what: str, count: int, bytes_each: int, advice: str = "", times: int = 1) -> None:
        if (fitting := times * self.free // int(bytes_each)) < count:
            advice = advice or (f"Ask for well under {fitting:,}" if fitting > 1 else "Ask for less")
            need, free, limit = map(_gigabytes, (int(count) * int(bytes_each), self.free, self.limit))
            raise LimitError(
                f"{count:,} {what} would need about {need} of memory, and this process has {free} left of "
                f"{self.name}, {limit}. {advice}, or get more memory."
            )


def require_room(what: str, count: int, bytes_each: int, advice: str = "", processes: int = 1) -> None:
    """Raises a LimitError, which names the limit, unless `count` things, such as "environments", fit under it.

    They may be spread evenly over several `processes`.
    """
    for room in sorted(rooms()) if int(count) * int(bytes_each) >= _WORTH_ASKING else ():
        room.require(what, count, bytes_each, advice, 1 if room.is_shared else processes)


def require_addresses(what: str, count: int, bytes_each: int, advice: str = "") -> None:
    """Is for what is set aside but hardly touched, such as a thread's stack. Only `ulimit` counts that."""
    for room in rooms() if count * bytes_each >= _WORTH_ASKING else ():
        if not room.is_shared:
            room.require(what, count, bytes_each, advice)


def limits_addresses() -> bool:
    return any(not room.is_shared for room in rooms())


def rooms() -> list[Room]:
    if os.name != "posix":
        return []
    import resource

    page, mapped, resident, data = os.sysconf("SC_PAGE_SIZE"), 0, 0, 0
    with contextlib.suppress(FileNotFoundError):  # only Linux tells
        mapped, resident, *_, data, _ = (page * int(pages) for pages in (_PROCESS / "statm").read_text().split())
    limits = [
        (page * os.sysconf("SC_PHYS_PAGES"), resident, "this machine's memory", True),
        (resource.getrlimit(resource.RLIMIT_AS)[0], mapped, "its limit on address space (ulimit -v)", False),
        (resource.getrlimit(resource.RLIMIT_DATA)[0], data, "its limit on data (ulimit -d)", False),
        *((limit, resident, "its cgroup's limit (Slurm's --mem, or a container's)", True) for limit in _of_cgroups()),
    ]
    return [Room(max(0, limit - used), limit, name, is_shared) for limit, used, name, is_shared in limits if limit > 0]


def _of_cgroups() -> Iterator[int]:
    """Slurm limits the job, which is some levels above the process's own group."""
    with contextlib.suppress(FileNotFoundError):
        for line in (_PROCESS / "cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                name, own = "memory.limit_in_bytes" if controllers else "memory.max", Path(group.lstrip("/"))
                for level in (own, *own.parents):
                    with contextlib.suppress(OSError, ValueError):  # hidden by a container, or "max"
                        yield int((_GROUPS / controllers / level / name).read_text())


def _gigabytes(count: int) -> str:
    return f"{count / 1e9:,.{0 if count > 1e10 else 2}f} GB"
