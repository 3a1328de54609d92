"""Choosing what a mixed batch is made of."""

from collections.abc import Sequence
from typing import Any

from mj_control.batch import building
from mj_control.batch.backends.threads.simulations import STRUCTURE_BYTES
from mj_control.batch.mixed.environment import MixedEnvironment
from mj_control.batch.mixed.of_batches import MixedBatches
from mj_control.batch.mixed.of_singles import MixedSingles
from mj_control.mujoco.source import shared_textures
from mj_control.utils import memory
from mj_control.utils.validation import check_int

MAX_TASKS = 1024
_MOST_SINGLES = 4  # for each task. A batch's Python takes about as long as that of so many single environments.


def build(configs: Sequence[Any], envs_per_task: int, seed: int | None, num_threads: int | None) -> MixedEnvironment:
    """`configs` has a `suite.EnvConfig` for each task."""
    check_int("The number of tasks", len(configs), 1, MAX_TASKS)
    count = check_int("envs_per_task", envs_per_task, 1, building.MAX_ENVS // len(configs))
    seeds, num_threads = building.seeds_and_threads(count * len(configs), seed, num_threads)
    names, firsts = [config.task for config in configs], list(zip(configs, seeds[::count], strict=True))
    if count > _MOST_SINGLES:
        building.require_room_for_parts([(config.load_bare, first, count) for config, first in firsts], num_threads)
        return MixedBatches(
            names, [each.load_bare_batch(count, first, num_threads) for each, first in firsts], num_threads
        )

    memory.require_room("environments", len(seeds), 2 * STRUCTURE_BYTES)

    def load(config: Any, first: int) -> tuple[list[Any], Any]:
        example = config.load_bare(first)
        building.require_room_for_singles(example, count + 1)  # and the next task's example
        return list(map(config.load_bare, range(first, first + count))), example.reset().observation

    with shared_textures():  # which our tasks leave alone
        ours = {first: load(config, first) for config, first in firsts if config.is_built_in}
    rows, examples = zip(*(ours.get(first) or load(config, first) for config, first in firsts), strict=True)
    return MixedSingles(names, [env for envs in rows for env in envs], examples, seeds.start, num_threads)
