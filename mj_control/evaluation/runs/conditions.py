"""The condition under which an episode was played, as reports name it: distractions, physics and perturbations."""

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from mj_control.suite.config import given_fields
from mj_control.suite.config_fields import calls_in
from mj_control.suite.wrappers import Distractions

Description = Mapping[str, Any] | None  # of distractions, or None for none

KEYS = ("config", "fingerprint", "distractions", "action_noise", "edited")  # of an episode's line
VARIED = "varied physics"

_NAMED = ("benchmark", "level", "dynamic", "kinds", "videos", "colors")
# Arguments that leave the problem as it is. Another length of episode is a departure of its own.
_HARMLESS = ("time_limit", "step_limit", "flat_observation", "on_divergence")
_LONGEST_NAME = 120


class Condition(NamedTuple):
    """Runs are compared if they have one name, and pooled only if the rest agrees too. The standard one is false."""

    distractions: str = "none"  # as `Distractions.name`, with any other setting that was changed
    sources: str = ""  # which videos or colours, if that is known
    physics: str = ""  # how it or the task's arguments were changed
    perturbations: str = ""
    fingerprint: str = ""  # only if it was edited in a way that no config describes

    @classmethod
    def of(cls, played: Mapping[str, Any]) -> "Condition":
        """`played` is an episode's line, or has its `KEYS`."""
        fields = given_fields({**(played.get("config") or {}), "task": None})  # the task need not be registered here
        edits = [f"physics edited {played['edited']}"] if played.get("edited") else []
        return cls(
            *_of_distractions(played.get("distractions")),
            _joined([*_of_physics(fields), *edits]),
            _joined(_of_perturbations(fields | {"action_noise": played.get("action_noise")})),
            str(played.get("fingerprint")) if edits else "",
        )

    @classmethod
    def named(cls, distractions: Distractions) -> "Condition":
        """Returns the name that runs with these have. Of the splits, only "val" is a test of its own."""
        return cls(dataclasses.replace(distractions, split="val" if distractions.split == "val" else None).name)

    @property
    def is_distracted(self) -> bool:
        return self.distractions != "none"

    @property
    def only_distractions(self) -> "Condition":
        return Condition(self.distractions, self.sources)

    @property
    def changes(self) -> str:
        """Names all but the distractions."""
        return ", ".join(filter(None, (self.physics, self.perturbations)))

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.distractions if self.is_distracted else "", self.changes))) or "none"

    def phrase(self, others: Iterable["Condition"] = ()) -> str:
        """To follow "with". The standard condition is called by what it lacks of the `others`."""
        if self:
            return self.name
        return "no changes" if any(other.changes for other in others) else "no distractions"

    def __bool__(self) -> bool:
        return self.name != "none"

    def __str__(self) -> str:
        return f"{self.name} ({self.sources})" if self.sources else self.name


def _of_distractions(description: Description) -> tuple[str, str]:
    if description is None:
        return "none", ""
    if not (isinstance(description, Mapping) and "level" in description):
        raise ValueError(f"{description!r} does not describe distractions.")
    is_val = str(description.get("videos")).startswith(("DAVIS val", "generated val"))
    fields = {key: description[key] for key in ("level", "dynamic", "kinds") if key in description}
    name = Distractions(**fields, split="val" if is_val else None).name
    changes = [f"{key}={value}" for key, value in sorted(description.items()) if key not in _NAMED]
    sources = [f"{key}: {description[key]}" for key in ("videos", "colors") if key in description]
    return " ".join([name, *changes]), "; ".join(sources)


def _of_physics(fields: Mapping[str, Any]) -> Iterator[str]:
    """Yields such as "mass[torso]=12", "gravity×0.5" and "random damping[*]×(0.5, 2)"."""
    for arguments in (fields.get(name) or {} for name in ("task_kwargs", "environment_kwargs")):
        yield from (f"{key}={_spelt(value)}" for key, value in sorted(arguments.items()) if key not in _HARMLESS)
    for name, prefix in (("physics", ""), ("random_physics", "random ")):
        for call in calls_in(fields.get(name)):
            sign = "×" if call.get("scale") else "="
            for parameter, value in (item for item in call.items() if item[0] != "scale"):
                parts = {f"[{key}]": each for key, each in value.items()} if isinstance(value, Mapping) else {"": value}
                yield from (f"{prefix}{parameter}{part}{sign}{_spelt(each)}" for part, each in parts.items())


def _of_perturbations(fields: Mapping[str, Any]) -> Iterator[str]:
    numbers = ("action_delay", "action_noise", "observation_noise")
    yield from (f"{name}={_spelt(fields[name])}" for name in numbers if fields.get(name))
    if pushes := fields.get("pushes"):
        yield "pushes on {body} ({force} N, {duration} s, {rate}/s)".format_map(
            {k: _spelt(v) for k, v in pushes.items()}
        )


def _spelt(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_spelt, value))})"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _joined(phrases: Iterable[str]) -> str:
    """A hash keeps apart those that are cut short."""
    text = ", ".join(phrases)
    if len(text) <= _LONGEST_NAME:
        return text
    return f"{text[: _LONGEST_NAME - 10]}… {hashlib.sha256(ascii(text).encode()).hexdigest()[:8]}"
