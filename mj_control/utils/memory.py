"""Refusing at once what could not fit."""

import os


def require_room(what: str, count: int, bytes_each: int) -> None:
    """Raises a ValueError if `count` things, such as "environments", need more memory than the machine has."""
    if not hasattr(os, "sysconf"):
        return
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if count * bytes_each > memory:
        raise ValueError(
            f"{count:,} {what} need about {count * bytes_each / 1e9:.0f} GB of memory, and this machine has "
            f"{memory / 1e9:.0f} GB. Ask for well under {memory // bytes_each:,}."
        )
