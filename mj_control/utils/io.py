"""Reading files, under dm_control's names for it."""

import os
from collections.abc import Iterator
from pathlib import Path

GetResourceAsFile = open


def GetResource(name: str | os.PathLike[str], mode: str = "rb") -> bytes | str:  # noqa: N802
    """Returns a file's contents: bytes, or text with `mode="r"`."""
    return Path(name).read_bytes() if "b" in mode else Path(name).read_text(encoding="utf-8")


def GetResourceFilename(name: str, mode: str = "rb") -> str:  # noqa: N802
    """Returns the path of a resource, which is its name, whatever the mode."""
    return name


def WalkResources(path: str | os.PathLike[str]) -> Iterator[tuple[str, list[str], list[str]]]:  # noqa: N802
    """Yields each folder under `path` with the names of its folders and files, as `os.walk` does."""
    return os.walk(path)
