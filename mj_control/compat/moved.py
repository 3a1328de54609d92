"""The modules that have moved. Their old paths, which users' imports and pickles name, give the very same modules."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

# A module that became a package of the same name needs no row: the package passes its names on.
MOVED = {
    "mj_control.batch.looped": "mj_control.batch.backends.looped",
    "mj_control.batch.vectorized": "mj_control.batch.backends.threads.environment",
    # Only pickles have a use for these five.
    **dict.fromkeys(
        (f"mj_control.batch.{name}" for name in ("frames", "physics", "rows", "simulations", "tasks")),
        "mj_control.batch.backends.threads.first_release",
    ),
    **dict.fromkeys(("mj_control.gym.options", "mj_control.gym.translation"), "mj_control.compat.migrations.records"),
    "mj_control.mujoco.model_changes": "mj_control.mujoco.edits.watcher",
    "mj_control.mujoco.parameters": "mj_control.mujoco.edits.parameters",
    "mj_control.evaluation.benchmarks": "mj_control.evaluation.scoring.benchmarks",
    "mj_control.evaluation.evaluating": "mj_control.evaluation.running.evaluating",
    "mj_control.evaluation.logs": "mj_control.evaluation.scoring.logs",
    "mj_control.evaluation.monitor": "mj_control.evaluation.runs.monitor",
    "mj_control.evaluation.outcome": "mj_control.evaluation.running.outcome",
    "mj_control.evaluation.planner": "mj_control.evaluation.policies.planner",
    "mj_control.evaluation.playing": "mj_control.evaluation.running.playing",
    "mj_control.evaluation.pool": "mj_control.evaluation.running.pool",
    "mj_control.evaluation.processes": "mj_control.evaluation.running.processes",
    "mj_control.evaluation.protocols": "mj_control.evaluation.scoring.protocols",
    "mj_control.evaluation.recording": "mj_control.evaluation.running.recording",
    "mj_control.evaluation.reports.cells": "mj_control.evaluation.scoring.cells",
    "mj_control.evaluation.reports.spreadsheets": "mj_control.evaluation.scoring.spreadsheets",
    "mj_control.evaluation.run_folder": "mj_control.evaluation.runs.run_folder",
    "mj_control.evaluation.scorers": "mj_control.evaluation.scoring.scorers",
    "mj_control.evaluation.task_names": "mj_control.suite",
    "mj_control.rendering.shot": "mj_control.rendering.frame_spec",
    "mj_control.evaluation.training_log": "mj_control.evaluation.runs.training_log",
    "mj_control.evaluation.viewing": "mj_control.evaluation.running.viewing",
    "mj_control.evaluation.worker": "mj_control.evaluation.running.worker",
}


class Alias:
    """Loads a module that is another name for `target`."""

    def __init__(self, target: str) -> None:
        self._target = target

    def spec(self, name: str) -> ModuleSpec:
        return ModuleSpec(name, self)  # type: ignore[arg-type]  # importlib.abc is slow to import

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # An import gives whatever it finds here afterwards, so the real module keeps its own name and spec.
        sys.modules[module.__name__] = importlib.import_module(self._target)


class _Redirector:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return Alias(MOVED[name]).spec(name) if name in MOVED else None


_REDIRECTOR = _Redirector()


def install() -> None:
    if _REDIRECTOR not in sys.meta_path:
        sys.meta_path.insert(0, _REDIRECTOR)  # first, so that no leftover of an earlier install is found in its place
