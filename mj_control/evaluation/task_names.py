"""The ways in which people, and other libraries, spell a task."""

import re

from mj_control import suite
from mj_control.utils import spelling

_SHORT_DOMAINS = {"ball_in_cup": "cup"}


class UnknownTaskError(ValueError, LookupError):
    """There is no such task in the suite, or in a benchmark."""


def canonical_task(name: str) -> str:
    """Returns "walker-walk" for that, "Walker Walk", "walker_walk", "dmc:walker-walk" or its Gymnasium id."""
    tasks = {"-".join(pair): pair for pair in suite.tasks_tagged(None)}
    if name in tasks:
        return name
    letters = _letters(re.sub(r"^(dmc[:_-]|(mj|dm)_control/)|-v0$", "", str(name).strip().lower()))
    for known, (domain, task) in tasks.items():
        if letters in (_letters(known), _letters(_SHORT_DOMAINS.get(domain, domain) + task)):
            return known
    raise UnknownTaskError(spelling.unknown("task", name, tasks))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
