"""The modules that stored pickles name and that have since moved. Their old paths import whatever took their place."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

_GONE = """
    batch.frames batch.physics batch.rows batch.simulations batch.tasks batch.vectorized
    batch.backends batch.backends.looped batch.backends.threads batch.backends.threads.checks
    batch.backends.threads.environment batch.backends.threads.frames batch.backends.threads.physics
    batch.backends.threads.row_by_row batch.backends.threads.rows batch.backends.threads.simulations
    batch.backends.threads.tasks batch.mixed batch.mixed.of_batches batch.mixed.of_singles batch.mixed.sharing
    gym.options gym.translation mujoco.background rl.account
"""
_RENAMED = {
    **dict.fromkeys(_GONE.split(), "compat.migrations.pickles"),
    "batch.backends.threads.requirements": "batch.backend",
    "batch.relabelling.computing": "batch.relabelling",
    "evaluation.benchmarks": "evaluation.scoring.benchmarks",
    "evaluation.outcome": "evaluation.running.outcome",
    "evaluation.planner": "evaluation.policies.planner",
    "evaluation.pool": "compat.migrations.results",
    "evaluation.recording": "evaluation.running.recording",
    "evaluation.scorers": "evaluation.scoring.scorers",
    "rendering.shot": "compat.migrations.results",
    "rl.state": "rl.snapshot",
    "utils.plain": "utils.serialization",
}
MOVED = {f"mj_control.{old}": f"mj_control.{new}" for old, new in _RENAMED.items()}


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
