"""How a run departs from the protocol, in phrases short enough to stand beside its figure."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import mujoco

from mj_control import suite
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.conditions import Condition
from mj_control.evaluation.scoring.benchmarks import Benchmark
from mj_control.evaluation.scoring.logs import NEARLY, Log
from mj_control.mujoco.source import shared_textures
from mj_control.utils import standing_in
from mj_control.utils.arrays import Array

Departures = dict[str, str]  # a phrase for each kind

_MORE = ", and the like"
_PUBLISHED_COUNTS = {"easy": 4, "medium": 8, "hard": 60, "video_easy": 10, "video_hard": 100}  # of videos
_PUBLISHED_COUNTS |= {"color_easy": 100, "color_hard": 100}


class _Original(NamedTuple):
    step_limit: int | None
    fingerprints: tuple[str, ...]  # in every version


def of_run(log: Log, benchmark: Benchmark | None) -> Departures:
    found = {mark: mark for mark in log.marks}
    if (log.condition and log.condition.physics) or _has_other_physics(log):
        found["physics"] = "the task's physics or settings were changed"
    if _is_of_our_dog(log) and log.setting("observation") == "pixels" and not log.is_sheet:
        found["dog"] = "the dog is drawn from primitives, not as in dm_control"
    found |= _of_sources(log)
    if benchmark is None:
        return found
    if benchmark.distractions and log.condition is None:
        found["distractions"] = f"not known to be with {benchmark.distractions}"
    if log.condition and log.condition.perturbations:
        found["perturbations"] = f"with {log.condition.perturbations}"
    trained, prescribed = log.trained_with, Condition.named(benchmark.training_distractions)
    if trained is not None and trained.name != prescribed.name:
        found["training"] = f"trained with {trained.phrase()}, not {f'with {prescribed}' if prescribed else 'without'}"
    repeat, wanted = log.setting("action_repeat"), benchmark.action_repeats.get(log.task)
    if None not in (repeat, wanted) and repeat != wanted:
        found["action repeat"] = f"action repeat {repeat}, not {wanted}"
    if benchmark.observation and not log.setting("observation"):
        found["observation"] = f"not known to be from {benchmark.observation}"
    if not log.has_steps:
        found["budget"] = "length of training not known"
    return found


def of_episodes(log: Log, chosen: Array, budget: int | None) -> Departures:
    """Of the episodes that make the figure."""
    found: Departures = {}
    if not len(chosen):
        return found
    first, last = log.env_steps[chosen].min(), log.env_steps[chosen].max()
    if budget and log.has_steps:
        if not budget * NEARLY <= last <= budget / NEARLY:
            found["budget"] = f"scored at step {last:,.0f}, not {budget:,}"
        elif log.is_evaluation[chosen].all() and first < budget * NEARLY:
            found["budget"] = f"scored from step {first:,.0f} on, not at {budget:,}"
    if not log.is_sheet and (usual := _original(log.task, None).step_limit):
        lengths = log.episode_lengths[chosen]
        # A user's task may end its episodes early by itself.
        may_be_short = not suite.is_built_in(_factory(log.task)) and not log.setting("step_limit")
        for length in lengths[lengths > usual if may_be_short else lengths != usual][:1]:
            found["length"] = f"episodes of {length:,.0f} steps, not {usual:,}"
    return found


def among(logs: Iterable[Log]) -> dict[int, Departures]:
    """Returns, by the `id` of each log, what sets it apart from the others on its task, with which it is compared."""
    by_task: dict[tuple[str, str], list[Log]] = {}
    for log in (log for log in logs if not log.is_sheet):
        by_task.setdefault((log.task, (log.condition or Condition()).name), []).append(log)
    found: dict[int, Departures] = {}
    for alike in by_task.values():
        renderers = {log.header.get("renderer") for log in alike if log.setting("observation") == "pixels"}
        versions, repeats = {_mujoco_of(log) for log in alike}, {log.setting("action_repeat") for log in alike}
        starts = {log.setting("starts") for log in alike if not log.is_training_run}
        shown = {log.condition for log in alike}
        trained = {log.trained_with.name: log.trained_with for log in alike if log.trained_with is not None}
        for log in alike:
            own = found[id(log)] = {}
            if len(renderers) > 1 and log.setting("observation") == "pixels":
                own["renderer"] = f"drawn by {log.header.get('renderer') or 'a renderer that was not recorded'}"
            if len(versions) > 1:
                own["version"] = f"on MuJoCo {_mujoco_of(log)}"
            if len(repeats) > 1:
                own["action repeat among runs"] = f"action repeat {log.setting('action_repeat')}"
            if len(starts) > 1 and not log.is_training_run:
                digest = log.setting("starts")
                own["starts"] = f"from the stored starts {digest:.8}" if digest else "not from stored starts"
            if len(shown) > 1 and log.condition and log.condition.sources and not _are_generated(log.condition):
                own["sources"] = f"with the {log.condition.sources}"
            if len(trained) > 1 and log.trained_with is not None:
                own["training among runs"] = f"trained with {log.trained_with.phrase(trained.values())}"
    return found


def merged(each: Iterable[Departures]) -> Departures:
    """Returns one phrase for each kind, however many runs or tasks have it."""
    phrases: dict[str, dict[str, None]] = {}
    for departures in each:
        for kind, phrase in departures.items():
            phrases.setdefault(kind, {})[phrase] = None
    return {
        kind: next(iter(found)) if len(found) == 1 else f"{next(iter(found)).removesuffix(_MORE)}{_MORE}"
        for kind, found in phrases.items()
    }


def _of_sources(log: Log) -> Departures:
    """Names videos and colours that cannot be the published ones."""
    found = {}
    for condition, when in ((log.trained_with, "trained on "), (log.condition, "")):  # evaluation's has the last word
        if not condition or not condition.sources:
            continue
        what, level = (
            "videos" if condition.sources.startswith("videos") else "colours",
            re.split("[- ]", condition.distractions)[0],
        )
        if _are_generated(condition):
            found[what] = f"{when}generated {what}, not the published ones"
        elif not level.startswith(("video", "color")) and "DAVIS" not in condition.sources:
            found[what] = f"{when}videos that are not DAVIS's"
        elif level in _PUBLISHED_COUNTS and (count := re.search(r", (\d+),", condition.sources)):
            usual = 30 if level == "hard" and "DAVIS val" in condition.sources else _PUBLISHED_COUNTS[level]
            if int(count[1]) != usual:
                found[what] = f"{when}{count[1]} {what}, not {usual}"
    return found


def _are_generated(condition: Condition) -> bool:
    return condition.sources.partition(": ")[2].startswith("generated")


def _is_of_our_dog(log: Log) -> bool:
    return run_folder.is_dog(log.task) and not log.header.get("original_dog")


def _has_other_physics(log: Log) -> bool:
    """A fingerprint covers MuJoCo's version, so only one from this version can be told from the original's."""
    stored = log.header["fingerprints"].get(log.task)
    if not re.fullmatch("[0-9a-f]{12}", str(stored)) or _mujoco_of(log) != mujoco.__version__:
        return False
    if run_folder.is_dog(log.task) and _is_of_our_dog(log) != (standing_in.original_dog() is None):
        return False
    limits = None, log.setting("step_limit"), int(log.episode_lengths.max())  # another length is named by itself
    originals = (_original(log.task, limit).fingerprints for limit in dict.fromkeys(limits))
    return all(known and stored not in known for known in originals)


@functools.lru_cache(maxsize=1024)
def _original_of(factory: object, task: str, step_limit: int | None) -> _Original:
    with shared_textures():
        env = suite.load(*suite.parse_task(task), seed=0)
    usual = env.step_limit
    env.step_limit = step_limit or usual
    latest = run_folder.Fingerprint.of(env)
    return _Original(usual, (latest, latest.version_1))


def _original(task: str, step_limit: int | None) -> _Original:
    """Of a task that is not registered here, or that needs arguments, nothing is known."""
    try:
        return _original_of(_factory(task), task, step_limit)
    except (suite.UnknownTaskError, TypeError):
        return _Original(None, ())


def _factory(task: str) -> Callable[..., Any]:
    return suite.find_factory(*suite.parse_task(task))


def _mujoco_of(log: Log) -> str:
    return str(log.header.get("versions", {}).get("mujoco", mujoco.__version__))
