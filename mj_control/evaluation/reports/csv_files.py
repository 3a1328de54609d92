"""Writing CSV files in which users' text stays text."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mj_control.utils import files

# The last columns, in reports that need them.
CONDITION_COLUMNS = ("distractions", "training_distractions", "condition", "training_condition")


def write(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with files.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def require_replaceable(path: Path, columns: Sequence[str]) -> None:
    """A file whose name we chose may be the user's own, even an input. Only what an earlier report wrote may go."""
    if path.exists():
        with path.open(encoding="utf-8", errors="replace") as file:
            header = [name for name in file.readline(1 << 16).strip().split(",") if name not in CONDITION_COLUMNS]
            if header not in ([""], list(columns)):
                raise ValueError(f"{path} is not from a report, and would be replaced. Move it, or write elsewhere.")


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = "; ".join(value)
    if isinstance(value, float) and math.isnan(value):
        return None
    # A spreadsheet would run a name that looks like a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
