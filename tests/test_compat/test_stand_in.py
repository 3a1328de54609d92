"""Code that imports dm_control runs on mj_control, unedited: with the real package installed, and without."""

import functools
import importlib.metadata
import json
import signal
import subprocess
import sys
import sysconfig
import textwrap
import venv
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, cli, run, run_code, wait_until

WHOSE = "from dm_control import suite; print(suite.__name__)"
OURS = "mj_control.suite\n"


def python_without(folder, *prefixes):
    """Returns a Python that has all of this one's packages but some, and the folder that they are in."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not path.name.startswith(prefixes):
            (packages / path.name).symlink_to(path)
    return folder / "bin/python", packages


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    return python_without(tmp_path_factory.mktemp("without dm_control"), "dm_control")[0]


@pytest.fixture(params=["beside dm_control", "alone"])
def python(request, bare_python):
    if request.param == "alone":
        return bare_python
    request.getfixturevalue("reference")
    return sys.executable


def under_stand_in(code, python=sys.executable, **variables):
    """Runs code that must succeed, and returns what it printed."""
    result = cli("run", "--", python, "-c", textwrap.dedent(code), **{"MUJOCO_GL": "egl", **variables})
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "form", [["agent.py"], ["-m", "agent"], ["--", sys.executable, "agent.py"]], ids=lambda f: f[0]
)
def test_arguments_streams_and_status_pass_through(form, tmp_path):
    (tmp_path / "agent.py").write_text(
        f"{WHOSE}\nimport sys\nprint(sys.argv[1:], input(), file=sys.stderr)\nsys.exit(7)"
    )
    arguments = ["--help", "--", "--tasks", "a", "b c", "$HOME", "", "--json"]
    command = [sys.executable, "-m", "mj_control", "run", *form, *arguments]
    result = subprocess.run(command, cwd=tmp_path, input="typed\n", capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (7, OURS, f"{arguments} typed\n")


def test_signals_reach_the_program(tmp_path):
    script = 'trap "exit 42" USR1; touch ready; for _ in $(seq 600); do sleep 0.1; done'
    with subprocess.Popen(
        [sys.executable, "-m", "mj_control", "run", "--", "sh", "-c", script], cwd=tmp_path
    ) as process:
        wait_until((tmp_path / "ready").exists)
        process.send_signal(signal.SIGUSR1)
        assert process.wait() == 42
    assert cli("run", "--", "sh", "-c", "kill -PIPE $$").returncode == -signal.SIGPIPE


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 1, "Say what to run"),
        (["-m"], 1, "Say what to run"),
        (["trian.py"], 1, "no script 'trian.py'"),
        (["sh", "train.sh"], 1, "mj-control run -- sh"),
        (["--", "no-such-command"], 127, "no command 'no-such-command'"),
    ],
)
def test_mistakes(arguments, status, message, tmp_path):
    result = cli("run", *arguments, cwd=tmp_path)
    assert result.returncode == status and message in result.stderr and "Traceback" not in result.stderr


def test_installing_changes_nothing_and_it_is_too_late_after_the_real_import(reference):
    result = run("-c", f"import mj_control\n{WHOSE}\nmj_control.stand_in()", MUJOCO_GL="egl")
    assert result.stdout == "dm_control.suite\n"
    assert "RuntimeError: The real dm_control has been imported already" in result.stderr


def test_the_four_packages_are_our_very_modules(python):
    code = """
        import importlib.util, sys
        assert importlib.util.find_spec("dm_control") and importlib.util.find_spec("dm_control.suite.wrappers.pixels")
        import dm_control.suite.walker, dm_control.rl.control
        from dm_control.mujoco.wrapper import mjbindings
        from dm_control.utils import rewards
        import mj_control
        mj_control.stand_in()
        for name in ("suite", "suite.walker", "rl", "rl.control", "mujoco", "mujoco.engine", "utils", "utils.io"):
            assert importlib.import_module(f"dm_control.{name}") is importlib.import_module(f"mj_control.{name}")
        assert dm_control.suite.walker.__name__ == "mj_control.suite.walker" and rewards is mj_control.utils.rewards
        assert not any(importlib.util.find_spec(f"dm_control.{name}") for name in ("nothing", "suite.nothing"))
        assert not [name for name in sys.modules if name.startswith("dm_control._own")]
    """
    under_stand_in(code, python)


CHILDREN = f"""
import multiprocessing, os, subprocess, sys

def play(env):
    from dm_control.rl import control
    return isinstance(env, control.Environment) and env.step(0.5).reward

if __name__ == "__main__":
    import mj_control
    mj_control.stand_in()
    from dm_control import suite
    env = suite.load("cartpole", "balance")
    env.reset()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(play, [env]) == play(env) > 0
    subprocess.run([sys.executable, "-c", {WHOSE!r}], check=True)
    subprocess.run([sys.executable, "-c", {WHOSE!r}], check=True, env=os.environ | {{"PYTHONPATH": "elsewhere"}})
"""


def test_it_reaches_children_even_past_a_script_that_sets_pythonpath(tmp_path):
    (tmp_path / "parent.py").write_text(CHILDREN)
    result = run("parent.py", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, 2 * OURS), result.stderr


def test_it_reaches_a_python_with_no_startup_file_and_keeps_its_sitecustomize(tmp_path):
    python, packages = python_without(tmp_path, "mj_control_stand_in")
    (packages / "sitecustomize.py").write_text("print('theirs')")
    assert under_stand_in(WHOSE, python) == f"theirs\n{OURS}"


def test_a_python_without_mj_control_says_so_rather_than_use_the_real_package(tmp_path):
    python, _ = python_without(tmp_path / "other", "mj_control", "__editable__")
    assert cli("run", "--", python, "-c", "pass", cwd=tmp_path).stderr == ""
    assert "Install mj_control there" in cli("run", "--", python, "-c", WHOSE, cwd=tmp_path, PYTHONPATH="").stderr


def test_a_child_that_never_asks_for_dm_control_loads_next_to_nothing():
    code = "import sys; print(*sys.modules)"
    added = {*under_stand_in(code).split()} - {*run_code(code).stdout.split()}
    assert "mj_control_stand_in" in added
    assert all(name.startswith(("mj_control_stand_in", "sitecustomize", "importlib")) for name in added), added


POLICY = """
from dm_control.rl import control

def still(env):
    assert isinstance(env, control.Environment)
    return lambda time_step: 0.0
"""


def test_it_reaches_our_own_workers(tmp_path, bare_python):
    (tmp_path / "agent.py").write_text(POLICY)
    command = "-m", "mj_control", "eval", "--policy", "agent.py:still", "--tasks", "cartpole-balance", "--episodes", 1
    result = cli("run", "--", bare_python, *command, "--steps", 3, cwd=tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.xdist_group("slurm")
def test_it_reaches_a_slurm_job(slurm, tmp_path, bare_python):
    (tmp_path / "job.sh").write_text(f'#!/bin/sh\nsrun "{bare_python}" -c "{WHOSE}"')
    assert cli("run", "--", "sbatch", "--wait", "--output", "out", "job.sh", cwd=tmp_path).returncode == 0
    assert (tmp_path / "out").read_text() == OURS


@functools.cache
def shimmy_on_the_reference():
    return run(ROOT / "tests/clients/shimmy_loop.py", MUJOCO_GL="egl").stdout.split()[-3:]


@pytest.mark.needs("gymnasium", "1.1")
def test_shimmy_gives_the_references_returns(python, reference):
    result = cli("run", "--", python, ROOT / "tests/clients/shimmy_loop.py", MUJOCO_GL="egl")
    (ours, *returns), (theirs, *expected) = result.stdout.split()[-3:], shimmy_on_the_reference()
    assert (ours, theirs) == ("mj_control", "dm_control"), result.stderr
    assert list(map(float, returns)) == pytest.approx(list(map(float, expected)), rel=0, abs=1e-9)


IMPORTS = [
    "from dm_control import suite, mujoco",
    "from dm_control.rl import control",
    "from dm_control.utils import transformations, inverse_kinematics",
    "from dm_control.suite.utils import parse_amc",
    "from dm_control.suite.wrappers import pixels, action_scale",
    "from dm_control import composer, manipulation, mjcf, viewer",
    "import dm_control.locomotion.examples.basic_rodent_2020",
]
BOTH = """
import pickle, numpy as np, pytest
env = suite.load("manipulator", "bring_ball", task_kwargs={"random": 0})
assert type(env).__module__.startswith("mj_control") and isinstance(env, control.Environment)
env.reset()
assert inverse_kinematics.qpos_from_site_pose(env.physics, "grasp", np.array([0.1, 0, 0.3])).success
assert transformations.quat_mul(np.eye(4)[1], np.eye(4)[1]).tolist() == [-1, 0, 0, 0] and parse_amc.convert

jaco = manipulation.load("reach_site_features", seed=0)
assert isinstance(jaco, composer.Environment) and not isinstance(jaco, control.Environment)
assert isinstance(jaco.physics, mujoco.Physics)
jaco = pixels.Wrapper(action_scale.Wrapper(jaco, -1.0, 1.0), render_kwargs={"height": 24, "width": 24, "camera_id": 0})
jaco.reset()
assert jaco.step(np.zeros(9)).observation["pixels"].std() > 10
assert mujoco.Camera(jaco.physics, 24, 24, 0).render().std() > 10

class Spin(suite.base.Task):
    def get_observation(self, physics):
        return {"angle": physics.bind(joint).qpos.copy()}

    def get_reward(self, physics):
        return 0.0

model = mjcf.RootElement()
body = model.worldbody.add("body")
joint, _ = body.add("joint"), body.add("geom", size=[0.1])
model.actuator.add("motor", joint=joint)
env = control.Environment(pickle.loads(pickle.dumps(mjcf.Physics.from_mjcf_model(model))), Spin())
env.reset(seed=0)
assert env.step([1.0]).observation["angle"] > 0
with pytest.raises(TypeError, match="cannot be saved"):
    env.snapshot()
env.physics.data.qvel[:] = 1e20
with pytest.raises(control.PhysicsError):
    env.step([0.0])
"""


@pytest.mark.parametrize("order", [1, -1], ids=["suite first", "suite last"])
def test_the_rest_is_the_real_packages(order, reference):
    pytest.importorskip("labmaze", reason="dm_control's locomotion needs it")
    under_stand_in("\n".join([*IMPORTS[::order], BOTH]))


def test_the_real_viewer_shows_our_environment(reference, display):
    code = """
        import os, glfw
        from OpenGL import GL
        from dm_control import suite, viewer

        def report(window):
            colours = GL.glReadPixels(0, 0, 160, 120, GL.GL_RGB, GL.GL_UNSIGNED_BYTE)
            print(len(set(colours)) > 100, flush=True)
            os._exit(0)

        frames = iter([glfw.swap_buffers] * 3 + [report])
        glfw.swap_buffers = lambda window: next(frames)(window)
        viewer.launch(suite.load("walker", "walk"), width=160, height=120)
    """
    assert under_stand_in(code, MUJOCO_GL="glfw", DISPLAY=display) == "True\n"


PLACEHOLDERS = """
import abc, pytest, mj_control.gym
from dm_control.composer.observation import observable
from dm_control.locomotion.examples import basic_rodent_2020

class Arm(composer.Entity, abc.ABC):
    @composer.cached_property
    def joints(self): ...

class Senses(composer.Observables):
    @composer.observable
    def angles(self): ...

assert manipulation.ALL == manipulation.TAGS == manipulation.get_environments_by_tag("features") == ()
assert not isinstance(suite.load("pendulum", "swingup"), (composer.Environment, mjcf.Physics))
import dm_control.composer.environment
assert composer.Environment is dm_control.composer.Environment and issubclass(Arm, composer.Entity)
for use in (
    lambda: manipulation.load("reach_site_features"), Arm, composer.Environment, basic_rodent_2020.rodent_run_gaps,
    lambda: mjcf.Physics.from_mjcf_model(None), lambda: viewer.launch(None), lambda: observable.Generic(len),
    lambda: inverse_kinematics.qpos_from_site_pose(), lambda: parse_amc.convert(), lambda: list(mjcf.constants.NAMES),
    lambda: mj_control.gym.make("dmc:manipulation-reach_site_features"),
):
    with pytest.raises(ImportError, match=ADVICE):
        use()
"""


def test_without_it_the_rest_can_be_imported_and_explains_itself(bare_python):
    advice = r"ADVICE = r'^dm_control\..* extra `manipulation`'"
    under_stand_in("\n".join([*IMPORTS, advice, PLACEHOLDERS]), bare_python)


def test_one_that_is_too_old_says_which_to_install(tmp_path, reference):
    python, packages = python_without(tmp_path, "dm_control-")
    (packages / "dm_control-1.0.20.dist-info").mkdir()
    metadata = "Metadata-Version: 2.1\nName: dm-control\nVersion: 1.0.20\nRequires-Dist: mujoco (>=3.1.6)\n"
    (packages / "dm_control-1.0.20.dist-info/METADATA").write_text(metadata)
    ours = importlib.metadata.version("mujoco")
    advice = f"ADVICE = r'1.0.20 is too old .* pip install --upgrade dm_control mujoco=={ours}'"
    under_stand_in("\n".join([*IMPORTS, advice, PLACEHOLDERS, "transformations.euler_to_quat([0, 0, 0])"]), python)


@pytest.mark.thorough
def test_the_dog_is_dm_controls_own_to_the_pixel(reference, tmp_path):
    code = f"""
        import numpy as np
        from dm_control import suite
        from mj_control import evaluation
        env = evaluation.Monitor(suite.load("dog", "fetch", {{"random": 0}}), {str(tmp_path)!r})
        env.reset(), env.step(0.5)
        np.save({str(tmp_path / "frame")!r}, env.physics.render(84, 84, camera_id=0))
        env.change_physics(mass={{"torso": 3.0}})
        envs = suite.load_batch("dog", "fetch", 2, seed=0)
        print(envs.vectorized, envs.reset() and envs.step(0.5).reward[0], env.physics.model.ngeom)
    """
    env = reference.load("dog", "fetch", {"random": 0})
    vectorized, reward, geoms = under_stand_in(code, MJ_CONTROL_RENDERER="opengl").split()
    assert (vectorized, int(geoms)) == ("True", env.physics.model.ngeom)
    assert env.reset() and float(reward) == pytest.approx(env.step(0.5).reward, rel=1e-9)
    np.testing.assert_array_equal(np.load(tmp_path / "frame.npy"), env.physics.render(84, 84, camera_id=0))
    assert json.loads((tmp_path / "run.json").read_text())["original_dog"]


def test_the_dog_of_primitives_serves_on_request_and_where_there_is_no_other(bare_python):
    code = "from dm_control import suite; print(suite.load('dog', 'run').physics.which_renderer())"
    assert under_stand_in(code, bare_python) == under_stand_in(code, MJ_CONTROL_DOG="primitives") == "raycast\n"


@pytest.mark.parametrize(
    ("variables", "name"), [({}, "ray caster"), ({"MJ_CONTROL_RENDERER": "opengl"}, "with OpenGL")]
)
def test_the_first_frame_says_which_renderer_draws(gl, variables, name):
    code = "from dm_control import suite\nfor _ in 'ab': suite.load('cartpole', 'balance').physics.render(8, 8)"
    lines = cli("run", "--", sys.executable, "-c", code, **variables).stderr.splitlines()
    [line] = [line for line in lines if line.startswith("mj_control draws")]
    assert name in line
