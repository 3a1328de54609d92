"""The JSON file that describes a sweep, and the checks that need nothing but it."""

import json
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import pydantic
from pydantic import BeforeValidator, Field

from mj_control.evaluation.runs import run_folder
from mj_control.utils import json_files, validation

_Model = TypeVar("_Model", bound=pydantic.BaseModel)


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value  # such as 1e6


def _minutes(value: Any) -> Any:
    if not isinstance(value, str):
        return _whole(value)
    if value.isdecimal():
        return int(value)
    if not (parts := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", value)):
        raise ValueError("give minutes, or hours:minutes:seconds, or days-hours:minutes:seconds")
    days, hours, minutes, seconds = (int(part or 0) for part in parts.groups())
    return (days * 24 + hours) * 60 + minutes + math.ceil(seconds / 60)


def _size(value: Any) -> Any:
    if not (parts := re.fullmatch(r"(\d+) ?([MGT])B?", str(value).upper())):
        raise ValueError("give a size with its unit, such as '8G' or '500M'")
    return parts[1] + parts[2]


def _one_line(value: Any) -> Any:
    if isinstance(value, str) and not re.fullmatch(r"[^\x00-\x1f\x7f]+", value):
        raise ValueError("give one line of text")
    return value


_Count = Annotated[int, BeforeValidator(_whole), Field(ge=1)]
_Line = Annotated[str, BeforeValidator(_one_line)]
_Listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_Names = Annotated[list[str], _Listed, Field(min_length=1)]


class _Strict(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", strict=True, frozen=True)


class SlurmOptions(_Strict):
    layout: Literal["array", "nodes"] = "array"
    partition: _Line | None = None
    account: _Line | None = None
    time: Annotated[int, BeforeValidator(_minutes), Field(ge=1)] = 24 * 60
    cpus: _Count = 1  # for each run
    gpus: Annotated[int, Field(ge=0)] = 0  # for each job, as is memory
    memory: Annotated[str, BeforeValidator(_size)] | None = None
    concurrency: _Count | None = None
    runs_per_node: _Count | None = None
    options: dict[Annotated[str, Field(pattern=r"^[a-z][a-z_-]*$")], _Line | int | bool] = {}


class SweepFile(_Strict):
    version: Literal[1] = 1
    agent: str
    name: _Line | None = None
    imports: Annotated[list[str], _Listed] = []
    environment: _Names | None = None
    task: _Names | None = None
    tasks: _Names | None = None
    benchmark: str | None = None
    number_of_runs: _Count | None = None
    number_of_steps: _Count | None = None
    sub_sample: _Count = 1
    observation: Literal["state", "pixels"] | None = None
    action_repeat: _Count | None = None
    meta_parameters: dict[str, Any] = {}
    slurm: SlurmOptions | None = None
    distractions: Any = None  # `Distractions` checks these
    evaluation_distractions: Annotated[list[Any], _OneOrMore, Field(min_length=1)] | None = None
    videos: _Line | None = None
    colors: _Line | None = None
    config: dict[str, Any] | None = None  # `EnvConfig` checks these
    evaluation_configs: Annotated[list[Any], _OneOrMore, Field(min_length=1)] | None = None


def read(path: Path) -> SweepFile:
    content = _read_object(path, "sweep file", '{"agent": "agent.py:train", "tasks": ["walker-walk"]}')
    try:
        content = json_files.without_repeats([(key.strip().lower(), value) for key, value in content.items()])
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return checked(SweepFile, content, f"{path}, ")


def with_defaults(file: SweepFile, defaults: Mapping[str, Any] | str | os.PathLike[str]) -> SweepFile:
    """Adds the meta-parameters that the file does not name, from a mapping or from a JSON file."""
    if isinstance(defaults, Mapping):
        values = run_folder.as_stored(dict(defaults), "A sweep's defaults")
    else:
        values = _read_object(Path(defaults), "file of defaults", '{"alpha": 0.1, "gamma": 0.99}')
        if "meta_parameters" in values:
            raise ValueError(f"{defaults}: give the defaults themselves, without 'meta_parameters' around them.")
    return file.model_copy(update={"meta_parameters": values | file.meta_parameters})


def _read_object(path: Path, what: str, example: str) -> dict[str, Any]:
    if not isinstance(content := json_files.read(path, what), dict):
        raise ValueError(f"{path}: it must hold one object, such as {example}.")
    return content


def checked(model: type[_Model], content: Mapping[str, Any], origin: str) -> _Model:
    try:
        return model.model_validate(content)
    except pydantic.ValidationError as error:
        # A misspelt key also leaves one missing, and is the cause.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])[1:]
    if problem["type"] == "extra_forbidden":
        known = (SlurmOptions if len(problem["loc"]) > 1 else model).model_fields
        cause = validation.unknown("key", problem["loc"][-1], known)
    elif problem["type"] == "missing":
        cause = 'It is missing. Name the function that trains, such as "agent.py:train".'
    elif problem["type"] == "too_short":
        cause = "The list is empty. Give at least one name, or leave the key out."
    else:
        wanted = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should")
        cause = f"{wanted[0].upper()}{wanted[1:]}, not {json.dumps(problem['input'], default=repr)[:60]}."
    raise ValueError(f"{origin}{place}: {cause}")
