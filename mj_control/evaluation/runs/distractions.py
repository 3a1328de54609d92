"""Distractions as run folders record them, and as reports name them."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from mj_control.rl import wrapping
from mj_control.suite.wrappers import Distractions

Description = Mapping[str, Any] | None  # None for no distractions

_NAMED = ("benchmark", "level", "dynamic", "kinds", "videos", "colors")


def described(env: Any) -> Description:
    """Returns what to record of an environment or a batch, through whatever wrappers."""
    layers = (layer for layer in wrapping.layers(env) if hasattr(type(layer), "describe_distractions"))
    found = next((layer.describe_distractions() for layer in layers), None)
    if found is None or found["level"] == "train":  # which changes nothing
        return None
    return found


class Label(NamedTuple):
    """Runs are compared if they have one name, and pooled only if their sources agree too."""

    name: str = "none"  # as `Distractions.name`, with any other setting that was changed
    sources: str = ""  # which videos or colours, if that is known

    @classmethod
    def of(cls, description: Description) -> "Label":
        if description is None:
            return cls()
        if not (isinstance(description, Mapping) and "level" in description):
            raise ValueError(f"{description!r} does not describe distractions.")
        is_val = str(description.get("videos")).startswith(("DAVIS val", "generated val"))
        fields = {key: description[key] for key in ("level", "dynamic", "kinds") if key in description}
        name = Distractions(**fields, split="val" if is_val else None).name
        changes = [f"{key}={value}" for key, value in sorted(description.items()) if key not in _NAMED]
        sources = [f"{key}: {description[key]}" for key in ("videos", "colors") if key in description]
        return cls(" ".join([name, *changes]), "; ".join(sources))

    @classmethod
    def named(cls, distractions: Distractions) -> "Label":
        """Returns the name that runs with these have. Of the splits, only "val" is a test of its own."""
        return cls(dataclasses.replace(distractions, split="val" if distractions.split == "val" else None).name)

    @property
    def phrase(self) -> str:
        """To follow "with"."""
        return self.name if self else "no distractions"

    def __bool__(self) -> bool:
        return self.name != "none"

    def __str__(self) -> str:
        return f"{self.name} ({self.sources})" if self.sources else self.name
