"""Full disks, kills, and file systems with no locks."""

import errno
import fcntl
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import ROOT, episodes_in, plain_episode, run, run_code, states, thorough_but, wait_until, write_sweep

from mj_control import evaluation, rendering, suite
from mj_control.rl.snapshot import Snapshot
from mj_control.utils import files, locks

FRAMES = np.random.RandomState(0).randint(256, size=(8, 32, 32, 3), dtype=np.uint8)
WITHOUT_FLOCK = """
import errno, fcntl
def flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock = flock
"""


@pytest.mark.parametrize("job", thorough_but(["monitor", "report"], ["evaluate", "monitor", "sweep", "report"]))
def test_each_write_fails_in_turn_and_the_result_is_the_undisturbed_one(job, tmp_path):
    result = run(ROOT / "tests/clients/filling_disk.py", job, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) >= {"evaluate": 6, "monitor": 10, "sweep": 12, "report": 11}[job]


def test_a_file_that_does_not_fit_leaves_the_old_one_and_no_draft(tmp_path):
    code = """
        import resource, sys, pathlib, numpy as np
        from mj_control import mujoco, rendering, suite
        from mj_control.utils.files import NoRoomError
        env = suite.load("cartpole", "balance")
        frames = np.random.RandomState(0).randint(256, size=(8, 32, 32, 3), dtype="u1")
        env.reset()
        film = lambda path: rendering.write_video(path, frames)
        writers = {"a.mp4": film, "a.gif": film, "a.snapshot": env.snapshot().save}
        writers["a.mjb"] = env.physics.model.save_binary
        writers["a.xml"] = mujoco.wrapper.save_last_parsed_model_to_xml
        for name, write in writers.items():
            resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
            write(name)
            whole = pathlib.Path(name).read_bytes()
            for limit in (0, 100, len(whole) // 2, len(whole) - 1):
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, -1))
                try:
                    write(name)
                    sys.exit(f"{name} was said to fit into {limit} bytes")
                except NoRoomError as error:
                    assert error.filename == name and pathlib.Path(name).read_bytes() == whole
    """
    run_code(code, cwd=tmp_path)
    assert len(list(tmp_path.iterdir())) == 5


@pytest.mark.needs("gymnasium", "1.1")
def test_rows_that_share_a_log_stop_together_and_a_log_that_is_never_closed_is_written(tmp_path):
    code = """
        import resource, warnings, gymnasium, numpy as np
        from mj_control import evaluation, gym
        rows = [lambda: gym.make("cartpole-balance", seed=0, max_episode_steps=2)] * 3
        envs = evaluation.Monitor(gymnasium.vector.SyncVectorEnv(rows), "run")
        envs.reset()
        warnings.simplefilter("error")
        for limit in (-1, 0, 0, -1, -1, 0, None):
            resource.setrlimit(resource.RLIMIT_FSIZE, (-1 if limit is None else limit, -1))
            try:
                limit is None or envs.step(np.zeros((3, 1), np.float32))
            except OSError:
                print("no room")
    """
    assert run_code(code, cwd=tmp_path).stdout == "no room\n"
    lines = episodes_in(tmp_path / "run")
    assert [(line["length"], line.get("unlogged_steps"), line["env_steps"]) for line in lines] == [
        (2, None, steps) for steps in (4, 5, 6, 10, 11, 12)
    ]


def test_a_snapshot_is_read_from_a_pipe(tmp_path):
    suite.load("cartpole", "balance").snapshot().save(tmp_path / "saved")
    with subprocess.Popen(["cat", tmp_path / "saved"], stdout=subprocess.PIPE) as cat:
        assert len(Snapshot.load(f"/dev/fd/{cat.stdout.fileno()}").rows) == 1


def test_the_command_says_in_one_line_that_there_is_no_room(tmp_path):
    limited = (
        "import resource; from mj_control.cli import main; resource.setrlimit(resource.RLIMIT_FSIZE, (500, -1)); main()"
    )
    result = run("-c", limited, "video", "cartpole-swingup", "--steps", 9, "--height", 32, "--width", 32, cwd=tmp_path)
    assert result.stderr == (
        "Error: There is no room to write cartpole-swingup.mp4 (File too large). Make room, and try again.\n"
    )


def test_a_colon_in_a_videos_path_is_no_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rendering.write_video("run-12:30/v.mp4", FRAMES)
    with av.open(tmp_path / "run-12:30/v.mp4") as file:
        assert len(list(file.decode(video=0))) == len(FRAMES)


def test_replacing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / ("é" * 120), tmp_path / "latest"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    files.write(link, "new")
    assert link.is_symlink() and target.read_text() == "new" and target.stat().st_mode & 0o777 == 0o640


def test_a_killed_writer_leaves_the_old_file_and_its_draft_goes_after_a_day(tmp_path):
    (tmp_path / "a").write_text("old")
    code = "import os; from mj_control.utils import files\nwith files.replacing('a'): os.kill(os.getpid(), 9)"
    for _ in range(2):
        run("-c", code, cwd=tmp_path)
    assert (tmp_path / "a").read_text() == "old"
    dead, recent = tmp_path.glob(".*")
    os.utime(dead, (time.time() - 25 * 3600,) * 2)
    files.write(tmp_path / "b", "whole")
    assert not dead.exists() and recent.exists()
    assert (tmp_path / "b").stat().st_mode == (tmp_path / "a").stat().st_mode


@pytest.fixture
def no_flock(monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.warns(UserWarning, match="no flock"):
        yield


@pytest.mark.usefixtures("no_flock")
@pytest.mark.needs("filelock", "3.30")
def test_without_flock_a_folder_has_one_writer_and_is_free_after_a_kill(tmp_path):
    code = WITHOUT_FLOCK + (
        "from mj_control import evaluation, suite\n"
        "env = evaluation.Monitor(suite.load('cartpole', 'balance', seed=0), 'run'); print(flush=True); input()"
    )
    env = suite.load("cartpole", "balance", seed=0)
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stdin=-1, stdout=-1, stderr=-3) as other:
        other.stdout.readline()
        with pytest.raises(BlockingIOError, match="in use by another run"):
            evaluation.Monitor(env, tmp_path / "run")
        other.kill()
    with evaluation.Monitor(env, tmp_path / "run") as env:
        plain_episode(env, lambda _: [0])
    assert len(episodes_in(tmp_path / "run")) == 1
    assert {path.name for path in (tmp_path / "run").iterdir()} == {"run.json", "episodes.jsonl"}


@pytest.mark.usefixtures("no_flock")
@pytest.mark.needs("filelock", "3.30")
def test_another_machines_lease_holds_until_it_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "_LEASE_SECONDS", 1.0)
    code = WITHOUT_FLOCK + (
        "import pathlib, socket; socket.gethostname = lambda: 'elsewhere'\n"
        "from mj_control.utils import locks; locks._LEASE_SECONDS = 1.0\n"
        "held = locks.LockedFile(pathlib.Path('log'), ''); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stdin=-1, stdout=-1, stderr=-3) as other:
        other.stdout.readline()
        with pytest.raises(BlockingIOError, match="Taken"):
            locks.LockedFile(tmp_path / "log", "Taken.")
        assert locks.is_locked(tmp_path / "log")
        other.kill()
    locks.LockedFile(tmp_path / "log", "").close()
    assert [path.name for path in tmp_path.iterdir()] == ["log"]


@pytest.mark.usefixtures("no_flock", "project")
@pytest.mark.needs("filelock", "3.30")
def test_evaluations_and_sweeps_without_flock():
    assert not evaluation.evaluate("zero", ["cartpole-balance"], 1, out="played", step_limit=2).failures
    grid, seen = evaluation.Sweep(write_sweep()), []
    grid.run(progress=lambda *_: seen.append(states(grid)))
    assert seen == [["waiting"], ["done"]]


def is_running(process):
    stat = Path(f"/proc/{process}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.mark.parametrize("start", ["evaluate('stuck.py:hang', ['cartpole-balance'], 1)", "Sweep('sweep.json').run()"])
def test_a_worker_that_hangs_in_c_ends_with_its_parent_and_so_do_its_children(start, tmp_path):
    (tmp_path / "sweep.json").write_text('{"agent": "stuck.py:hang", "tasks": "cartpole-balance"}')
    (tmp_path / "stuck.py").write_text(
        "import ctypes, os, subprocess\n"
        "def hang(_):\n"
        "    child = subprocess.Popen(['sleep', '60'])\n"
        "    os.symlink(f'{os.getpid()} {child.pid}', 'processes')\n"
        "    ctypes.PyDLL(None).sleep(60)  # which keeps the interpreter lock\n"
    )
    # A fork of the parent, such as a data loader, lives on.
    code = (
        "import os, signal, time; from mj_control import evaluation\n"
        "def fork_and_die(*_): os.kill(os.getpid(), 9) if os.fork() else time.sleep(30) or os._exit(0)\n"
        "signal.signal(signal.SIGUSR1, fork_and_die)\n"
        f"evaluation.{start}"
    )
    parent = subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, start_new_session=True)
    try:
        wait_until((tmp_path / "processes").is_symlink)
        time.sleep(0.2)
        parent.send_signal(signal.SIGUSR1)
        parent.wait()
        wait_until(lambda: not any(map(is_running, os.readlink(tmp_path / "processes").split())), 10)
    finally:
        os.killpg(parent.pid, signal.SIGKILL)
