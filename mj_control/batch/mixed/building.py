"""Choosing what a mixed batch is made of."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mj_control.batch import building
from mj_control.batch.backends.threads.simulations import STRUCTURE_BYTES
from mj_control.batch.mixed.environment import MixedEnvironment
from mj_control.batch.mixed.of_batches import MixedBatches
from mj_control.batch.mixed.of_singles import MixedSingles
from mj_control.mujoco.source import shared_textures
from mj_control.utils import memory
from mj_control.utils.spelling import require_count

MAX_TASKS = 1024
_MOST_SINGLES = 4  # for each task. A batch's Python takes about as long as that of so many single environments.


class Ingredient(NamedTuple):
    name: str
    make_env: Callable[[int], Any]  # from a seed
    is_ours: bool  # so that it uses the seed only for `task.random`, and leaves the textures alone


def build(
    tasks: Sequence[Ingredient], envs_per_task: int, seed: int | None, num_threads: int | None
) -> MixedEnvironment:
    require_count("The number of tasks", len(tasks), 1, MAX_TASKS)
    count = require_count("envs_per_task", envs_per_task, 1, building.MAX_ENVS // len(tasks))
    seeds, num_threads = building.seeds_and_threads(count * len(tasks), seed, num_threads)
    names, firsts = [task.name for task in tasks], list(zip(tasks, seeds[::count], strict=True))
    if count > _MOST_SINGLES:
        building.require_room_for_parts([(task.make_env, first, count) for task, first in firsts], num_threads)
        batches = [building.build(task.make_env, count, first, num_threads, task.is_ours) for task, first in firsts]
        return MixedBatches(names, batches, num_threads)

    memory.require_room("environments", len(seeds), 2 * STRUCTURE_BYTES)

    def load(task: Ingredient, first: int) -> tuple[list[Any], Any]:
        example = task.make_env(first)
        building.require_room_for_singles(example, count + 1)  # and the next task's example
        return list(map(task.make_env, range(first, first + count))), example.reset().observation

    with shared_textures():
        ours = {first: load(task, first) for task, first in firsts if task.is_ours}
    rows, examples = zip(*(ours.get(first) or load(task, first) for task, first in firsts), strict=True)
    return MixedSingles(names, [env for envs in rows for env in envs], examples, seeds.start, num_threads)
