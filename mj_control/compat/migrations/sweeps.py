"""Runs that an earlier release left waiting in Slurm's queue."""

from typing import Any


def plan(distractions: dict[str, Any] | None, settings: dict[str, Any]) -> dict[str, Any]:
    """Returns what `Plan.stored` would for such a run."""
    shown: Any = distractions or {"training": None, "evaluation": [None], "videos": None, "colors": None}
    view = {"pixels": settings["observation"] == "pixels", **{key: settings[key] for key in ("task", "action_repeat")}}
    training, *evaluation = (view | {"distractions": each} for each in (shown["training"], *shown["evaluation"]))
    return shown | {"training": training, "evaluation": evaluation}
