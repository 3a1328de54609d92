"""Prints pip constraints that hold each dependency in pyproject.toml at its lower bound."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomllib

_TOOLS = ("dev", "dev-jax", "reference")  # extras for our own tests, whose versions promise users nothing


def lowest_versions(project: dict[str, Any]) -> Iterator[str]:
    extras = [entries for extra, entries in project["optional-dependencies"].items() if extra not in _TOOLS]
    for requirement in (each for entries in (project["dependencies"], *extras) for each in entries):
        name = re.split(r"[^\w.-]", requirement)[0]
        if name == project["name"]:
            continue
        bound = re.search(r"[>=~]=\s*([\w.]+)", requirement.partition(";")[0])
        if bound is None:
            raise ValueError(f"{requirement!r} has no lower bound. Give it one in pyproject.toml, as {name}>=1.2.")
        yield f"{name}=={bound[1]}"


if __name__ == "__main__":
    text = Path(__file__).parent.parent.joinpath("pyproject.toml").read_text(encoding="utf-8")
    print(*lowest_versions(tomllib.loads(text)["project"]), sep="\n")
