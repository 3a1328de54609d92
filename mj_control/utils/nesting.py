"""A limit on how deeply users' values are nested, far below where Python's recursion would give out."""

from typing import Any

MAX_DEPTH = 100
TOO_DEEP = f"lists and objects are nested more than {MAX_DEPTH} deep, which is the limit"


def is_too_deep(value: Any, most: int = MAX_DEPTH) -> bool:
    """Also says so of a value that contains itself."""
    level = [value]
    for _ in range(most + 1):
        containers = {id(each): each for each in level if isinstance(each, dict | list | tuple)}.values()
        if not containers:
            return False
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    return True
