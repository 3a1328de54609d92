import importlib.util
import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

from mj_control import suite, versions
from mj_control.evaluation.scoring import benchmarks
from mj_control.evaluation.sweeps import cluster
from mj_control.rendering import RenderError, opengl
from mj_control.rendering.raycast import loader


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail tests that lack dm_control, OpenGL, Xvfb or Slurm")


def pytest_configure(config):
    loader.kernel()  # compiled before any test starts, and before the workers do


def pytest_runtest_setup(item):
    if (item.get_closest_marker("vectorized") or item.path.parent.name == "test_batch") and versions.WHY_NO_BATCH:
        _missing(item, versions.WHY_NO_BATCH)
    if "reference" in item.fixturenames and "dog" in item.name and versions.MUJOCO < (3, 14):
        _missing(item, "this MuJoCo gives dm_control's dog other inertias: see test_any_version.py")
    for marker in item.iter_markers("needs"):
        if needed := versions.shortfall(*marker.args):
            _missing(item, f"it needs {needed}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Under `make versions`, a feature may refuse an older package."""
    try:
        return (yield)
    except versions.TooOldError as error:
        _missing(item, str(error))


def _missing(request, reason):
    (pytest.fail if request.config.getoption("--no-skips") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def gl(request):
    """For tests that need OpenGL."""
    try:
        opengl._GL.call(lambda: None)
    except RenderError:
        _missing(request, "OpenGL is not installed")


@pytest.fixture
def display(request, gl):
    """The name of a virtual screen."""
    if not shutil.which("Xvfb"):
        _missing(request, "Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture(scope="session")
def reference(request, gl):
    """dm_control's suite. It needs OpenGL even to reset quadruped-escape."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MUJOCO_GL", os.environ.get("PYOPENGL_PLATFORM", "glfw"))
        try:
            from dm_control import suite as reference_suite
        except ModuleNotFoundError:
            _missing(request, "dm_control is not installed: run `make reference`")
    return reference_suite


@pytest.fixture(scope="session")
def slurm(request):
    """For tests that submit jobs. They take only the cluster of `.ci/slurm`, never one that other people use."""
    if not (cluster.is_installed() and os.environ.get("MJ_CONTROL_TEST_CLUSTER")):
        _missing(request, "the test cluster is not up: see .ci/slurm")


@pytest.fixture
def sb3(request):
    if not importlib.util.find_spec("stable_baselines3"):
        _missing(request, "Stable-Baselines3 is not installed: run `make .venv/installed-sb3`")
    return importlib.import_module("mj_control.gym.sb3")


@pytest.fixture
def pdflatex(request):
    return shutil.which("pdflatex") or _missing(request, "pdflatex is not installed")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working folder with a user's agent in it, under a name that no shell may be given bare."""
    folder = tmp_path / 'it\'s a "paper" $(touch bad)'
    folder.mkdir()
    shutil.copy(ROOT / "tests/clients/trainers.py", folder)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in ("trainers", "cross_entropy"):
        sys.modules.pop(name, None)


@pytest.fixture
def registry():
    """Undoes what a test adds to the suite, and to the benchmarks."""
    domains = dict(suite._DOMAINS)
    tasks = {name: (dict(d.SUITE), {t: list(d.SUITE.tagged(t)) for t in d.SUITE.tags()}) for name, d in domains.items()}
    known_benchmarks = dict(benchmarks._REGISTRY)
    yield
    benchmarks._REGISTRY.clear()
    benchmarks._REGISTRY.update(known_benchmarks)
    suite._DOMAINS.clear()
    suite._DOMAINS.update(domains)
    for name, (factories, names_by_tag) in tasks.items():
        domains[name].SUITE._factories, domains[name].SUITE._names_by_tag = factories, names_by_tag
    suite._list_tasks()
    if "gymnasium" in sys.modules:
        ours = {"mj_control/{}-{}-v0".format(*task) for task in suite.tasks_tagged(None, extras=True)}
        entries = sys.modules["gymnasium"].registry
        for name in [name for name in entries if name.startswith("mj_control/") and name not in ours]:
            del entries[name]
