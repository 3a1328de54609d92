"""Equal fingerprints mean equal physics."""

import json

import numpy as np
import pytest
from composed_tasks import Curriculum
from helpers import ROOT, run_code

from mj_control import evaluation, mujoco, suite
from mj_control.mujoco import fields
from mj_control.mujoco.edits.fingerprint import of_model
from mj_control.mujoco.edits.layers import NO_EDITS
from mj_control.rl import control
from mj_control.suite import pendulum

FIRST_RELEASE = json.loads((ROOT / "tests/data/fingerprints-0.1.json").read_text(encoding="utf-8"))


@pytest.mark.needs("mujoco", "4.2")
def test_fingerprints_tell_tasks_apart_and_ignore_seeds_and_episodes():
    prints = {}
    for task in suite.ALL_TASKS:
        env = suite.load(*task, seed=0, visualize_reward=True)
        prints[task] = env.fingerprint()
        env.reset(seed=5), env.step(0.3)
        assert env.fingerprint() == suite.load_batch(*task, 1, seed=9).fingerprint() == prints[task], task
        assert env.fingerprint(version=1) == FIRST_RELEASE["-".join(task)]
    assert len(set(prints.values())) == 51
    code = "from mj_control import suite; print(suite.load('stacker', 'stack_2').fingerprint())"
    assert run_code(code).stdout.strip() == prints["stacker", "stack_2"]


def test_a_fingerprint_follows_the_physics_and_the_definition():
    env = suite.load("walker", "walk")
    prints = [env.fingerprint()]
    for change in (
        lambda: env.change_physics(mass={"torso": 1.001}, scale=True),
        lambda: env.randomize_physics(gravity=(-10, -9)),
        lambda: env.physics.model.dof_damping.put(4, 7),
        lambda: setattr(env, "step_limit", 500),
        lambda: setattr(env.task, "_move_speed", 2),
    ):
        change()
        prints.append(env.fingerprint())
    env.reset()
    assert len(set(prints)) == 6 and env.fingerprint() == prints[-1]


@pytest.mark.needs("mujoco", "4.2")
def test_every_field_counts_but_for_looks_and_names():
    env = suite.load("quadruped", "walk")
    model, ignored = env.physics.model.ptr, set()
    usual = of_model(model, NO_EDITS, 2)
    for name in [*fields.MODEL_EXTENTS, *(f"opt.{name}" for name in fields.OPTIONS)]:
        before = np.array(fields.read_field(model, name))
        if before.size and before.dtype.kind in "fiub":
            edited = before.copy()
            edited.flat[-1] = 0.5 if before.dtype.kind == "f" and before.flat[-1] != 0.5 else not before.flat[-1]
            fields.write_field(model, name, edited)
            if of_model(model, NO_EDITS, 2) == usual:
                ignored.add(name)
            fields.write_field(model, name, before)
    looks = {f"{kind}_{what}" for kind in ("geom", "site", "tendon") for what in ("rgba", "matid", "group")}
    looks |= {"jnt_group", "tendon_width", "geom_castshadow", "hfield_pathadr"}
    assert {name for name in ignored if not name.startswith(("cam_", "light_", "mat_", "tex_", "name"))} == looks


@pytest.mark.parametrize(
    ("task", "edit"),
    [
        ("walker-walk", lambda env: env.physics.model.actuator_trnid.put(0, 5)),
        ("walker-walk", lambda env: env.physics.model.body_iquat.put(5, 0.1)),
        ("walker-walk", lambda env: setattr(env.physics.model.opt, "ls_iterations", 1)),
        ("walker-walk", lambda env: setattr(env.physics, "wind", 3)),
        ("walker-walk", lambda env: setattr(env.task, "settings", Curriculum())),
        ("quadruped-escape", lambda env: env.physics.model.geom_rgba.put(-1, 0) or env.physics.model.mat_rgba.fill(0)),
        ("finger-spin", lambda env: env.change_physics(damping={"hinge": 0.5})),  # the MJCF's, which starts replace
    ],
)
def test_these_count(task, edit):
    env = suite.load(*suite.parse_task(task))
    before = env.fingerprint()
    edit(env)
    assert env.fingerprint() != before


def test_the_class_of_the_physics_and_the_contents_of_an_argument_count():
    def fingerprint(physics=pendulum.Physics, level=0):
        task = pendulum.SwingUp()
        task.settings = Curriculum(level, [task.random])
        return control.Environment(physics.from_xml_string(*pendulum.get_model_and_assets()), task).fingerprint()

    assert len({fingerprint(), fingerprint(), fingerprint(level=1), fingerprint(mujoco.Physics)}) == 3


def test_an_argument_counts_though_it_holds_the_seeded_generator(registry):
    @pendulum.SUITE.add()
    def noisy(level, random=None):
        task = pendulum.SwingUp(random)
        task.noise = Curriculum(level, [task.random])
        return control.Environment(pendulum.Physics.from_xml_string(*pendulum.get_model_and_assets()), task)

    first, again, other = (suite.load("pendulum", "noisy", {"level": n // 2}, seed=n).fingerprint() for n in range(3))
    assert first == again != other


@pytest.mark.needs("mujoco", "4.2")
def test_runs_of_the_first_release_go_on_and_are_compared(tmp_path):
    def train(folder, seed, **options):
        env = suite.load("cartpole", "balance", seed=seed, environment_kwargs=options)
        with evaluation.Monitor(env, tmp_path / folder, resume=True) as monitored:
            while not monitored.step(0).last():
                pass

    def notes():
        return [note for note in evaluation.score([tmp_path], "benchmarking").warnings if "Fingerprints" in note]

    train("old", 0), train("new", 1)
    header = json.loads((tmp_path / "old/run.json").read_text())
    del header["fingerprints_v1"]
    header["fingerprints"] = {"cartpole-balance": FIRST_RELEASE["cartpole-balance"]}
    (tmp_path / "old/run.json").write_text(json.dumps(header))
    train("old", 0)
    assert not notes()
    with pytest.raises(ValueError, match="another version of cartpole-balance"):
        train("old", 0, n_sub_steps=2)
    train("other", 2, step_limit=5)
    assert notes()
