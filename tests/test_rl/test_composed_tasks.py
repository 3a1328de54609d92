"""Whatever a task stores, does in its hooks or writes into its model: batch = singles, and restore = replay."""

import copy
import functools

import numpy as np
import pytest
from composed_tasks import HOOKS, STARTS, VALUES, Recipe, blow, brake_by_force, draw_size, draw_wind, grow_heavier, make
from helpers import assert_batch_follows, assert_row_equals, random_actions, thorough_but, trace

from mj_control import batch
from mj_control.rl.control import Snapshot

NOTHING = Recipe((), (), (), (), (), declared=True, legacy_step=True)
ONE_AT_A_TIME = {
    **{f"start {name}": NOTHING._replace(at_start=(name,)) for name in VALUES},
    **{f"step {name}": NOTHING._replace(at_step=(name,)) for name in VALUES},
    **{start.__name__: NOTHING._replace(starts=(start,)) for start in STARTS},
    **{
        f"{hook.__name__} {when}": NOTHING._replace(**{when: (hook,)}) for hook in HOOKS for when in ("before", "after")
    },
}
RECIPES = ONE_AT_A_TIME | {f"mixture {seed}": Recipe.draw(seed) for seed in range(40)}
QUICK = list(RECIPES.values())[:-35]
every_recipe = pytest.mark.parametrize("recipe", thorough_but(QUICK, RECIPES.values()), ids=list(RECIPES))


def can_be_vectorized(recipe):
    plain_starts = {*recipe.starts} <= {draw_size, grow_heavier, draw_wind}
    only_forces = {*recipe.before} <= {blow, brake_by_force} and not recipe.after
    return recipe.declared and plain_starts and only_forces and not recipe.at_step


@every_recipe
@pytest.mark.needs("mujoco", "4.2")
def test_a_batch_equals_single_environments(recipe):
    envs, singles = batch.build(functools.partial(make, recipe), 4, 10), [make(recipe, 10 + row) for row in range(4)]
    assert envs.vectorized == can_be_vectorized(recipe) == (envs.why_looped is None), envs.why_looped
    assert_batch_follows(envs, singles, 11)
    assert_row_equals(envs.reset(np.arange(4) == 2), 2, singles[2].reset())
    assert_batch_follows(envs, singles, 9)

    # Rows and single environments take each other's snapshots, and each row then owns its copy.
    envs.restore(singles[1].snapshot(), np.array([True, False, False, True]))
    singles[0].restore(envs.snapshot(1)), singles[3].restore(envs.snapshot(0))
    assert_batch_follows(envs, singles, 10)
    twin = copy.deepcopy(envs)
    fresh = [make(recipe, 3 + row) for row in range(4)]
    envs.reset(seed=3), [env.reset() for env in fresh]
    assert_batch_follows(envs, fresh, 10)
    assert_batch_follows(twin, singles, 10)


@every_recipe
@pytest.mark.needs("mujoco", "4.2")
def test_a_snapshot_replays_and_a_seeded_reset_is_a_fresh_load(recipe, tmp_path):
    env = make(recipe, 0)
    before, after = random_actions(env, 2, 12)
    trace(env, before)
    snapshot, twin = env.snapshot(), copy.deepcopy(env)
    snapshot.save(tmp_path / "moment")
    expected = trace(env, after)
    np.testing.assert_array_equal(trace(twin, after), expected)

    fresh = make(recipe, 5)
    at_seed_5 = trace(fresh, [0, *after])
    for target, source in ((env, snapshot), (make(recipe, 1), Snapshot.load(tmp_path / "moment"))):
        for _ in range(2):
            target.restore(source)
            np.testing.assert_array_equal(trace(target, after), expected)
        target.restore(source)
        first = target.reset(seed=5)
        np.testing.assert_array_equal(trace(target, after, first), at_seed_5)
        if not recipe.writes_the_model_in_steps():
            assert target.fingerprint() == fresh.fingerprint() == make(recipe, 2).fingerprint()
