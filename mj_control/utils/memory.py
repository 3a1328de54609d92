"""Refusing at once what could not fit into the memory that this process may really use."""

from typing import NamedTuple

from mj_control.utils import cgroups

_WORTH_ASKING = 1 << 25  # bytes. Reading the limits takes longer than filling less.


class LimitError(ValueError):
    """Something is larger than we take, or than this process has memory for."""


class MemoryLimit(NamedTuple):
    free: int  # bytes: the total, less what this process holds already
    total: int
    name: str
    is_shared: bool  # with this process's children

    def require(self, what: str, count: int, bytes_each: int, advice: str = "", times: int = 1) -> None:
        if (fitting := times * self.free // int(bytes_each)) < count:
            advice = advice or (f"Ask for well under {fitting:,}" if fitting > 1 else "Ask for less")
            need, free, limit = map(_gigabytes, (int(count) * int(bytes_each), self.free, self.total))
            raise LimitError(
                f"{count:,} {what} would need about {need} of memory, and this process has {free} left of "
                f"{self.name}, {limit}. {advice}, or get more memory."
            )


def require_room(what: str, count: int, bytes_each: int, advice: str = "", processes: int = 1) -> None:
    """Raises a LimitError, which names the limit, unless `count` things, such as "environments", fit under it.

    They may be spread evenly over several `processes`.
    """
    for limit in sorted(limits()) if int(count) * int(bytes_each) >= _WORTH_ASKING else ():
        limit.require(what, count, bytes_each, advice, 1 if limit.is_shared else processes)


def require_addresses(what: str, count: int, bytes_each: int, advice: str = "") -> None:
    """Is for what is set aside but hardly touched, such as a thread's stack. Only `ulimit` counts that."""
    for limit in limits() if count * bytes_each >= _WORTH_ASKING else ():
        if not limit.is_shared:
            limit.require(what, count, bytes_each, advice)


def limits_addresses() -> bool:
    return any(not limit.is_shared for limit in limits())


def limits() -> list[MemoryLimit]:
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    found = [(psutil.virtual_memory().total, used.rss, "this machine's memory", True)]
    if psutil.LINUX:
        cgroup = "its cgroup's limit (Slurm's --mem, or a container's)"
        found += [(total, used.rss, cgroup, True) for total in cgroups.memory_limits()]
        found.append((process.rlimit(psutil.RLIMIT_AS)[0], used.vms, "its limit on address space (ulimit -v)", False))
        found.append((process.rlimit(psutil.RLIMIT_DATA)[0], used.data, "its limit on data (ulimit -d)", False))
    return [MemoryLimit(max(0, total - held), total, name, shared) for total, held, name, shared in found if total > 0]


def _gigabytes(count: int) -> str:
    return f"{count / 1e9:,.{0 if count > 1e10 else 2}f} GB"
