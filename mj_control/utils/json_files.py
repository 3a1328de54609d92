"""Reading the JSON files that users write, with errors that say where the mistake is."""

import json
from pathlib import Path
from typing import Any

from mj_control.utils import validation

MAX_BYTES = 10_000_000


def read(path: Path, what: str) -> Any:
    """`what` is such as "sweep file"."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no {what} {str(path)!r}.")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES // 10**6} MB, which is the limit for a {what}.")
    try:
        return parse(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse(text: str, origin: str) -> Any:
    try:
        content = json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        advice = "JSON has straight double quotes, no comments, and no comma after a last entry."
        raise ValueError(f"{origin}, line {error.lineno}, column {error.colno}: {error.msg}. {advice}") from None
    except RecursionError:
        raise ValueError(f"{origin}: {validation.TOO_DEEP}.") from None
    except ValueError as error:
        raise ValueError(f"{origin}: {error}") from None
    if validation.is_too_deep(content):
        raise ValueError(f"{origin}: {validation.TOO_DEEP}.")
    return content


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = {}
    for key, value in pairs:
        if key in content:
            raise ValueError(f"the key {key!r} is there twice. Keep one.")
        content[key] = value
    return content
