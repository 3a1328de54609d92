"""Finding domains and tasks by their names."""

import sys
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from mj_control.suite import task_names
from mj_control.utils import containers, validation

TaskList = tuple[tuple[str, str], ...]

EXTRA_DOMAINS: dict[str, Any] = {}  # TD-MPC2's and URLB's


def _domains() -> dict[str, Any]:
    """Code that was written for dm_control adds to `suite._DOMAINS`, or assigns it anew."""
    return vars(sys.modules["mj_control.suite"])["_DOMAINS"]


def tasks_tagged(tag: str | None, *, extras: bool = False) -> TaskList:
    """Returns the (domain, task) pairs that have a tag, or all of them for None. Your own tasks are included.

    TD-MPC2's and URLB's tasks are included with `extras=True`. Their tags, "tdmpc2" and "urlb", work without that,
    unless a task of your own has the same tag.
    """
    known = sorted({tag for domain in (*_domains().values(), *EXTRA_DOMAINS.values()) for tag in domain.SUITE.tags()})
    if tag is not None and tag not in known:
        raise ValueError(validation.unknown("tag", tag, known))
    tasks = tasks_in(_domains(), tag)
    return tuple(dict.fromkeys(tasks + tasks_in(EXTRA_DOMAINS, tag))) if extras or not tasks else tasks


def parse_task(name: str) -> tuple[str, str]:
    """Returns the (domain, task) of "walker-walk", "Walker Walk", "walker_walk", "dmc:walker-walk" or a Gymnasium id.

    It raises an `UnknownTaskError` unless the name fits exactly one task.
    """
    return task_names.match_task(name, tasks_in(_domains(), None), tasks_in(EXTRA_DOMAINS, None))


def canonical_task(name: str) -> str:
    """Returns the spelling that is shown and stored, such as "walker-walk", of any that `parse_task` takes."""
    return "-".join(parse_task(name))


def canonical_domain(name: str) -> str:
    """Returns "ball_in_cup" for that, "Ball in cup" or "cup"."""
    return task_names.match_domain(name, _domains(), EXTRA_DOMAINS)


def domains(*, extras: bool = False) -> Mapping[str, Any]:
    """Returns each domain's module by its name, those of users included, and with `extras`, TD-MPC2's and URLB's."""
    return MappingProxyType({**_domains(), **EXTRA_DOMAINS} | _domains() if extras else _domains())


def find_tasks(domain_name: str, task_name: str) -> containers.TaggedTasks:
    """Returns the `SUITE` that holds a task. A user's domain comes before an extra one of the same name."""
    suites = [group[domain_name].SUITE for group in (_domains(), EXTRA_DOMAINS) if domain_name in group]
    if not suites:
        raise ValueError(validation.unknown("domain", domain_name, [*_domains(), *EXTRA_DOMAINS]))
    for tasks in suites:
        if task_name in tasks:
            return tasks
    hint = task_names.among_extras(f"{domain_name}-{task_name}", tasks_in(EXTRA_DOMAINS, None))
    raise ValueError(validation.unknown(f"{domain_name} task", task_name, suites[0]) + hint)


def find_factory(domain_name: str, task_name: str) -> containers.Factory:
    """Returns the function that builds a task's environment."""
    return find_tasks(domain_name, task_name)[task_name]


def is_built_in(factory: containers.Factory) -> bool:
    """Returns whether a task's factory comes with the suite, and is not a user's."""
    return getattr(factory, "__module__", "").startswith(f"{__package__}.")


def tasks_in(modules: Mapping[str, Any], tag: str | None) -> TaskList:
    return tuple(
        (name, task)
        for name, domain in sorted(modules.items())
        for task in (domain.SUITE if tag is None else domain.SUITE.tagged(tag))
    )
