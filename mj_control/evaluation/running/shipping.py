"""The user's code, as an evaluation's workers are given it."""

import pickle
import types
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from mj_control import suite
from mj_control.evaluation import user_code
from mj_control.evaluation.running.options import PolicyOptions
from mj_control.suite import EnvConfig
from mj_control.utils import containers


class Shipment(NamedTuple):
    modules: list[str]  # to import
    tasks: dict[str, bytes]  # the pickled factory of each task that no module defines
    policies: list[bytes | None]  # likewise

    @classmethod
    def of(cls, imports: Sequence[str], configs: Iterable[EnvConfig], policies: Sequence[PolicyOptions]) -> "Shipment":
        factories = {config.task: config.factory for config in configs}
        homes = {task: user_code.home_of(factory) for task, factory in factories.items()}
        modules = [*imports, *filter(None, homes.values())]
        modules += [each.name.rpartition(":")[0] for each in policies if ":" in each.name and not each.pickled]
        tasks = {task: user_code.pickled(factories[task], f"The task {task}") for task in homes if not homes[task]}
        return cls(list(dict.fromkeys(modules)), tasks, [each.pickled for each in policies])

    def unpack(self) -> list[Any]:
        """Imports the modules and registers the tasks. Returns the factory of each policy that was pickled."""
        for name in self.modules:
            user_code.import_user_module(name)
        for task, pickled in self.tasks.items():
            domain = task.partition("-")[0]
            if domain not in suite.domains():
                suite.register_domain(domain, types.SimpleNamespace(SUITE=containers.TaggedTasks()))
            tasks = suite.domains()[domain].SUITE
            tasks.allow_overriding_keys = True  # as the user did, if there is one of that name
            tasks.add()(pickle.loads(pickled))
        return [pickled and pickle.loads(pickled) for pickled in self.policies]
