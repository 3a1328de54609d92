"""Compiling the ray caster, keeping the result, and using it in new and forked processes."""

import importlib.metadata
from concurrent import futures

import pytest
from helpers import run_code

from mj_control.rendering.raycast import loader

VERSIONS = {name: importlib.metadata.version(name) for name in ("numba", "llvmlite")}
FRAME = """
import sys, zlib
from mj_control import mujoco, suite
env = suite.load("walker", "walk", seed=0)
env.reset()
ring = mujoco.Physics.from_xml_string('''
    <mujoco>
      <asset><mesh name="ring" builtin="supertorus" params="40 .3 1 1"/></asset>
      <worldbody><light pos="1 0 4"/><geom type="mesh" mesh="ring" euler="40 0 0"/></worldbody>
    </mujoco>''')
frames = env.physics.render(84, 84, 0).tobytes() + ring.render(84, 84).tobytes()
print(zlib.crc32(frames), *{"numba", "OpenGL"} & set(sys.modules))
"""


@pytest.mark.needs("mujoco", "4.2")
@pytest.mark.thorough
def test_processes_that_start_together_share_one_compilation_and_any_cpu_gives_the_same_bytes(tmp_path):
    native = run_code(FRAME)
    assert len(native.stdout.split()) == 1  # neither numba nor OpenGL was loaded
    variables = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_CPU_NAME": "generic", "NUMBA_DISABLE_JIT": "1"}
    with futures.ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda _: run_code(FRAME, **variables), range(4)))
    later = run_code(FRAME, **variables)
    assert {result.stdout for result in [*together, later]} == {native.stdout}
    assert any("compiling the renderer" in result.stderr for result in together) and later.stderr == ""


def test_a_damaged_cache_is_compiled_again(tmp_path, monkeypatch):
    compilations = []
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(loader, "_compile", lambda: compilations.append(1) or b"code")
    assert [loader._machine_code() for _ in range(2)] == [b"code"] * 2 and len(compilations) == 1
    [file] = tmp_path.rglob("*.bin")
    file.write_bytes(file.read_bytes()[:-1])
    assert loader._machine_code() == b"code" and len(compilations) == 2


def test_with_nowhere_to_write_it_compiles_and_says_how_to_keep_that(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr(loader, "_compile", lambda: b"code")
    assert loader._machine_code() == b"code"
    assert "Set NUMBA_CACHE_DIR" in capsys.readouterr().err


def test_rendering_survives_a_fork():
    code = """
        import os, zlib
        from mj_control import suite
        envs = suite.wrappers.from_pixels(suite.load_batch("reacher", "easy", 6, 0, 3))
        envs.reset()
        child = os.fork()
        result = [zlib.crc32(envs.step(1).observation["pixels"]) for _ in range(3)]
        if child:
            assert os.waitpid(child, 0)[1] == 0
        print(result, flush=True)
    """
    in_child, in_parent = run_code(code).stdout.splitlines()
    assert in_child == in_parent


@pytest.mark.parametrize(
    ("target", "value"),
    [
        ("platform.machine", lambda: "another"),
        ("llvmlite.binding.get_process_triple", lambda: "another-unknown-linux-gnu"),
        ("importlib.metadata.version", lambda name: name == "numba" or VERSIONS[name]),
        ("importlib.metadata.version", lambda name: name == "llvmlite" or VERSIONS[name]),
        ("mj_control.rendering.raycast.layout.MAX_SIDE", 4096),
    ],
)
def test_code_from_another_kind_of_machine_or_another_compiler_is_not_taken(monkeypatch, target, value):
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    ours = loader._cache_name()
    monkeypatch.setattr(target, value)
    assert loader._cache_name() != ours
