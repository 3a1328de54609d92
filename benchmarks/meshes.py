"""Meshes in the ray caster, against OpenGL: CPU time for a frame of a robot arm, and how far the frames differ.

The arm is generated, at any fineness. It stands on a mirroring floor under a light that casts shadows, and
the figures are medians over its poses. CPU time counts all of the process's threads, since Mesa draws on several.
"""

import statistics
import time

import mujoco as raw_mujoco
import numpy as np
import timing

from mj_control import mujoco

LINKS = (0.16, 0.1), (0.2, 0.075), (0.42, 0.065), (0.36, 0.055), (0.14, 0.045), (0.1, 0.045)  # length and radius
FINGERS = -0.035, 0.035
POSES = 12
WORLD = """
<mujoco>
  <statistic extent="1.5"/>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1=".4 .6 .8" rgb2="0 0 0" width="128" height="128"/>
    <texture name="grid" type="2d" builtin="checker" rgb1=".1 .2 .3" rgb2=".2 .3 .4" width="300" height="300"/>
    <texture name="bands" type="2d" builtin="checker" rgb1="1 .6 .2" rgb2=".9 .9 .9" width="64" height="64"/>
    <material name="floor" texture="grid" texrepeat="4 4" texuniform="true" reflectance=".2"/>
    <material name="metal" rgba=".75 .75 .8 1" specular=".7" shininess=".6"/>
    <material name="painted" texture="bands" texrepeat="2 2"/>
  </asset>
  <worldbody>
    <light pos="0 -.5 3" dir="0 .2 -1"/>
    <geom type="plane" size="3 3 .1" material="floor"/>
    <camera pos=".25 -1.5 .9" xyaxes="1 0 0 0 .33 1"/>
  </worldbody>
</mujoco>"""


def add_link_mesh(spec: raw_mujoco.MjSpec, name: str, length: float, radius: float, triangles: int, uv: bool) -> None:
    """Adds a ribbed tube along z that swells at both joints, and so shades itself."""
    rings = round(np.sqrt(triangles / 2))
    around, along = np.meshgrid(np.linspace(0, 1, rings + 1), np.linspace(0, 1, rings + 1))
    height = (1 - np.cos(np.pi * along)) / 2
    width = np.sqrt(1 - (2 * height - 1) ** 8) * (
        1 + 0.3 * np.cos(2 * np.pi * height) + 0.06 * np.cos(12 * np.pi * around)
    )
    ring = radius * width * np.exp(2j * np.pi * around)
    vertices = np.stack([ring.real, ring.imag, height * (length + 2 * radius) - radius], axis=-1)
    grid = np.arange(around.size).reshape(around.shape)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    mesh = spec.add_mesh(name=name, uservert=vertices.ravel(), userface=np.stack([a, b, c, a, c, d], axis=-1).ravel())
    if uv:
        mesh.usertexcoord = np.stack([around, height], axis=-1).ravel()


def robot_arm(triangles: int) -> mujoco.Physics:
    spec = raw_mujoco.MjSpec.from_string(WORLD)
    each, body, offset = triangles // (len(LINKS) + len(FINGERS)), spec.worldbody, 0.0
    looks = {"type": raw_mujoco.mjtGeom.mjGEOM_MESH, "contype": 0, "conaffinity": 0}
    for index, (length, radius) in enumerate(LINKS):
        body, offset, painted = body.add_body(pos=[0, 0, offset]), length, index % 2 == 0
        body.add_joint(axis=[0, 1, 0] if index in (2, 3, 4) else [0, 0, 1])
        add_link_mesh(spec, f"link{index}", length, radius, each, uv=painted)
        body.add_geom(meshname=f"link{index}", material="painted" if painted else "metal", **looks)
    for index, side in enumerate(FINGERS):
        add_link_mesh(spec, f"finger{index}", 0.1, 0.015, each, uv=False)
        body.add_geom(meshname=f"finger{index}", material="metal", pos=[side, 0, offset + 0.03], **looks)
    return mujoco.Physics.from_model(mujoco.wrapper.MjModel(spec.compile()))


def take_pose(physics: mujoco.Physics, number: int) -> None:
    physics.data.qpos[:] = np.random.default_rng(number).normal([0, 0, 0.5, 1.2, 0.6, 0], 0.3)
    physics.forward()


def cpu_seconds(physics: mujoco.Physics, size: tuple[int, int], renderer: str, frames: int) -> float:
    started = time.process_time()
    for _ in range(frames):
        physics.render(*size, 0, renderer=renderer)
    return (time.process_time() - started) / frames


def measure(physics: mujoco.Physics) -> np.ndarray:
    results = []
    for pose in range(POSES):
        take_pose(physics, pose)
        ours, theirs = (physics.render(84, 84, 0, renderer=name) for name in ("raycast", "opengl"))
        errors = abs(ours.astype(int) - theirs)
        on_arm = physics.render(84, 84, 0, segmentation=True)[..., 0] > 0
        times = [cpu_seconds(physics, (84, 84), "opengl", 2), cpu_seconds(physics, (84, 84), "raycast", 20)]
        times += [cpu_seconds(physics, (480, 640), "opengl", 1), cpu_seconds(physics, (480, 640), "raycast", 1)]
        results.append([*times, errors.mean(), errors[on_arm].mean(), on_arm.mean()])
    return np.array([statistics.median(column) for column in zip(*results, strict=True)])


def main() -> None:
    timing.print_machine()
    timing.print_header(
        "Triangles",
        "84×84: OpenGL (ms)",
        "Ours (ms)",
        "Ratio",
        "480×640: OpenGL (ms)",
        "Ours (ms)",
        "Ratio",
        "Colour error",
        "On the arm",
        "Its share of the frame",
        "First frame (ms)",
    )
    robot_arm(1000).render(84, 84, 0)  # loads the ray caster
    costs = []
    for triangles in (10_000, 100_000):
        physics = robot_arm(triangles)
        first = cpu_seconds(physics, (84, 84), "raycast", 1)
        gl, ray, large_gl, large_ray, error, error_on_arm, share = measure(physics)
        small = f"{gl * 1e3:.1f}", f"{ray * 1e3:.2f}", f"{gl / ray:.0f}"
        large = f"{large_gl * 1e3:.0f}", f"{large_ray * 1e3:.1f}", f"{large_gl / large_ray:.1f}"
        errors = f"{error:.2f}", f"{error_on_arm:.2f}", f"{share:.0%}"
        timing.print_row(f"{physics.model.nmeshface:,}", *small, *large, *errors, f"{first * 1e3:.0f}")
        costs.append(ray)
    print(f"\nTen times the triangles cost {costs[1] / costs[0]:.2f} times as much at 84×84")


if __name__ == "__main__":
    main()
