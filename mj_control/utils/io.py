"""Reading files, under dm_control's name for it."""

import os
from pathlib import Path


def GetResource(name: str | os.PathLike[str], mode: str = "rb") -> bytes | str:  # noqa: N802
    """Returns a file's contents: bytes, or text with `mode="r"`."""
    return Path(name).read_bytes() if "b" in mode else Path(name).read_text(encoding="utf-8")
