"""The ways in which people, and other libraries, spell a task."""

import re
from collections.abc import Collection, Iterable

from mj_control.utils import validation

_SHORT_DOMAINS = {"ball_in_cup": "cup", "tdmpc2_ball_in_cup": "tdmpc2_cup"}
_PREFIX = re.compile(r"dmc[:_-]|(mj|dm)_control/", re.IGNORECASE)
_VERSION = re.compile(r"-v0$", re.IGNORECASE)
_OUTSIDE_THE_SUITE = ("manipulation", "locomotion", "composer", "rodent", "soccer")


class UnknownTaskError(ValueError, LookupError):
    """There is no such task in the suite, or in a benchmark."""


class AmbiguousTaskError(UnknownTaskError):
    """A loose spelling fits several tasks, or several domains."""


class ManipulationTaskError(UnknownTaskError):
    """The name is of dm_control's manipulation tasks, which only `mj_control.gym` serves."""


def match_task(
    name: str, tasks: Iterable[tuple[str, str]], extras: Collection[tuple[str, str]] = ()
) -> tuple[str, str]:
    """Returns the (domain, task) that a name stands for.

    An exact spelling comes before any loose one, and a loose one of `tasks` before that of any of the `extras`.
    """
    groups = [{f"{domain}-{task}": (domain, task) for domain, task in group} for group in (tasks, extras)]
    pairs = groups[0] | groups[1]
    forms = _without_affixes(str(name).strip())
    for form in (name, *forms):
        if form in pairs:
            return pairs[form]
    wanted = set(map(_letters, forms))
    for group in groups:
        if fitting := [known for known, pair in group.items() if wanted & _loose_spellings(*pair)]:
            return pairs[the_one("task", name, fitting)]
    family = re.split("[-_]", forms[-1])[0]
    if family in _OUTSIDE_THE_SUITE and all(domain != family for domain, _ in pairs.values()):
        if family == "manipulation":
            raise ManipulationTaskError(
                f"{name!r} is one of dm_control's manipulation tasks, which are not part of the Control Suite. "
                "Only `mj_control.gym` and `mj-control check` take them, with the extra `manipulation`."
            )
        raise UnknownTaskError(
            f"{name!r} is one of dm_control's {family} tasks, which are not part of the Control Suite or of "
            "mj_control. `mj-control list` shows the tasks."
        )
    hint = among_extras(forms[-1], extras)
    raise UnknownTaskError(
        f"Unknown task {forms[-1]!r}.{hint}" if hint else validation.unknown("task", forms[-1], pairs)
    )


def extras_named(name: str, extras: Iterable[tuple[str, str]]) -> list[str]:
    """Returns those that TD-MPC2 or URLB themselves would write so."""
    wanted = _letters(_without_affixes(name.strip())[-1])
    return [f"{domain}-{task}" for domain, task in extras if wanted in _loose_spellings(domain.partition("_")[2], task)]


def among_extras(name: str, extras: Iterable[tuple[str, str]]) -> str:
    """Returns a sentence for an error, if the name is how TD-MPC2 or URLB themselves write a task, or else ""."""
    fitting = extras_named(name, extras)
    return f" The extra tasks have domains of their own: see {' or '.join(map(repr, fitting))}." if fitting else ""


def match_domain(name: str, domains: Collection[str], extras: Collection[str] = ()) -> str:
    """Returns the domain that a name stands for, spelt as loosely as a task's may be."""
    if name in domains or name in extras:
        return name
    for group in (domains, extras):
        if fitting := [domain for domain in group if _letters(name) in _loose_spellings(domain)]:
            return the_one("domain", name, fitting)
    raise UnknownTaskError(validation.unknown("domain", name, [*domains, *extras]))


def _without_affixes(name: str) -> list[str]:
    """Returns the name, and then ever barer forms of it, since a user's own domain may begin like a prefix."""
    forms = [name]
    while prefix := _PREFIX.match(forms[-1]):
        forms.append(forms[-1][prefix.end() :])
    return [variant for form in forms for variant in (form, _VERSION.sub("", form))]


def _loose_spellings(domain: str, task: str = "") -> set[str]:
    return {_letters(domain + task), _letters(_SHORT_DOMAINS.get(domain, domain) + task)}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def the_one(kind: str, name: str, fitting: list[str]) -> str:
    if len(fitting) > 1:
        raise AmbiguousTaskError(f"The {kind} {name!r} could be {' or '.join(map(repr, fitting))}. Write one of these.")
    return fitting[0]
