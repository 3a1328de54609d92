"""Geoms' sizes carry mass with them, as in dm_control's models."""

import importlib
import math

import mujoco
import numpy as np
import pytest

from mj_control import suite
from mj_control.mujoco.edits.resizing import Inertials, resize
from mj_control.mujoco.source import Source
from mj_control.suite import cheetah, dog

Shape = mujoco.mjtGeom
ROUND = (Shape.mjGEOM_CAPSULE, Shape.mjGEOM_CYLINDER)

# The models, where a plain get_model_and_assets() does not give them all.
MODELS = {
    "cartpole": lambda module: [module.get_model_and_assets(poles) for poles in (1, 3)],
    "dog": lambda module: [module.get_model_and_assets(remove_ball=False)],
    "lqr": lambda module: [module.get_model_and_assets(6, 2, np.random.RandomState(0))],
    "manipulator": lambda module: [module.make_model(use_peg, True) for use_peg in (False, True)],
    "quadruped": lambda module: [(module.make_model(walls_and_ball=True), module.common.ASSETS)],
    "stacker": lambda module: [module.make_model(4)],
    "swimmer": lambda module: [module.get_model_and_assets(6)],
}


def specs_of(module):
    models = MODELS.get(module.__name__.rpartition(".")[2], lambda module: [module.get_model_and_assets()])
    texts = [(text.decode() if isinstance(text, bytes) else text, assets) for text, assets in models(module)]
    specs = [Source(text, tuple(assets.items())).spec_without_textures() for text, assets in texts]
    for spec, (_, assets) in zip(specs, texts, strict=True):
        spec.assets = assets
    return specs


def spec_of(bodies):
    return mujoco.MjSpec.from_string(f"<mujoco><worldbody>{bodies}</worldbody></mujoco>")


def scaled(module, factors):
    """Returns a domain's model before and after these geoms' sizes are multiplied."""
    (spec,) = specs_of(module)
    before = spec.compile()
    resize(spec, {name: tuple(before.geom(name).size * by) for name, by in factors.items()}, module.Physics.inertials)
    return before, spec.compile()


def edit_as_in_mjcf(geom, size):
    geom.size = size
    if not np.isnan(geom.fromto[0]):
        start, end = geom.fromto.reshape(2, 3)
        half = (end - start) / np.linalg.norm(end - start) * size[1 if geom.type in ROUND else 2]
        geom.fromto = np.concatenate([(start + end) / 2 - half, (start + end) / 2 + half])


def tensor(body):
    rotation = np.empty(9)
    mujoco.mju_quat2Mat(rotation, body.iquat)
    return rotation.reshape(3, 3) * body.inertia @ rotation.reshape(3, 3).T


def assert_same_inertials(ours, theirs, tensor_tolerance=1e-12):
    assert ours.nbody == theirs.nbody
    for index in range(1, ours.nbody):
        body, expected = ours.body(index), theirs.body(index)
        np.testing.assert_allclose(body.mass, expected.mass, rtol=1e-12, err_msg=body.name)
        np.testing.assert_allclose(body.ipos, expected.ipos, rtol=0, atol=1e-12, err_msg=body.name)
        atol = tensor_tolerance * expected.inertia.max()
        np.testing.assert_allclose(tensor(body), tensor(expected), rtol=0, atol=atol, err_msg=body.name)


@pytest.mark.filterwarnings("ignore:compiler attribute 'settotalmass'")
@pytest.mark.parametrize("domain", suite.TASKS_BY_DOMAIN)
@pytest.mark.needs("mujoco", "4.2")
def test_every_geom_carries_the_mass_that_it_does_in_the_reference(reference, domain):
    module, random = importlib.import_module(f"mj_control.suite.{domain}"), np.random.RandomState(0)
    for ours, theirs in zip(specs_of(module), specs_of(getattr(reference, domain)), strict=True):
        before, sizes = ours.compile(), {}
        for geom in ours.geoms:
            if geom.name and theirs.geom(geom.name) and not geom.hfieldname:
                x, y, z = before.geom(geom.name).size * random.uniform(0.6, 1.6, 3)
                square = geom.type not in ROUND and not np.isnan(theirs.geom(geom.name).fromto[0])
                sizes[geom.name] = (x, x if square else y, z)
                edit_as_in_mjcf(theirs.geom(geom.name), sizes[geom.name])
        resize(ours, sizes, getattr(module.Physics, "inertials", Inertials()))
        after, expected = ours.compile(), theirs.compile()

        assert (after.body_inertia != before.body_inertia).any()
        assert all(tuple(after.geom(name).size) == size for name, size in sizes.items())
        # The compiler's search for principal axes stops early, and leaves this much error in its own tensors.
        assert_same_inertials(after, expected, tensor_tolerance=1e-5)
        np.testing.assert_allclose(after.dof_invweight0, expected.dof_invweight0, rtol=1e-5)


def capsule_volume(radius, half_length):
    return math.pi * radius**2 * (2 * half_length + 4 / 3 * radius)


def test_a_thicker_thigh_takes_a_larger_share_of_the_cheetahs_14_kg():
    before, after = scaled(cheetah, {"bthigh": (1.5, 1, 1)})
    thigh = before.body("bthigh").mass[0]
    thicker = thigh * capsule_volume(0.069, 0.145) / capsule_volume(0.046, 0.145)
    shrinkage = 14 / (14 - thigh + thicker)
    assert after.body("bthigh").mass[0] == pytest.approx(thicker * shrinkage, rel=1e-12) == pytest.approx(3.257, 1e-3)
    assert after.body_mass.sum() == pytest.approx(14, rel=1e-12)
    np.testing.assert_allclose(tensor(after.body("torso")), tensor(before.body("torso")) * shrinkage, atol=1e-14)


def test_the_dog_gains_flesh_and_keeps_its_bones():
    before, after = scaled(dog, {"L_3_collision": 2, "belly": 2, "collision_torso": 2})
    gains = after.body_mass - before.body_mass
    assert gains[before.body("L_3").id] == pytest.approx(300 * 4 / 3 * math.pi * (0.1**3 - 0.05**3), rel=1e-12)
    assert np.count_nonzero(gains) == 1


@pytest.mark.parametrize("module", [cheetah, dog], ids=["cheetah", "dog"])
def test_the_present_sizes_change_no_bit(module):
    before, after = scaled(module, {"torso" if module is cheetah else "skull1_collision": 1})
    for field in ("body_mass", "body_ipos", "body_iquat", "body_inertia", "geom_size", "geom_pos", "geom_quat"):
        np.testing.assert_array_equal(getattr(after, field), getattr(before, field), err_msg=field)


@pytest.mark.parametrize(
    ("shape", "size", "volume"),
    [
        ("capsule", (0.2, 0.7, 0), capsule_volume(0.2, 0.7)),
        ("cylinder", (0.2, 0.7, 0), math.pi * 0.2**2 * 1.4),
        ("box", (0.2, 0.3, 0.7), 8 * 0.2 * 0.3 * 0.7),
        ("ellipsoid", (0.2, 0.3, 0.7), 4 / 3 * math.pi * 0.2 * 0.3 * 0.7),
    ],
)
def test_a_geom_that_is_given_by_its_ends_takes_any_size_in_place(shape, size, volume):
    geom = f'<geom name="g" type="{shape}" size="0.1" fromto="0.1 0.2 0.3 -0.4 0.9 0.5"/>'
    spec = spec_of(f'<body><frame pos="1 0 0" euler="10 20 30">{geom}</frame></body>')
    before = spec.compile()
    resize(spec, {"g": size}, Inertials())
    after = spec.compile()
    assert tuple(after.geom_size[0]) == size
    assert after.body_mass[1] == pytest.approx(1000 * volume, rel=1e-12)
    np.testing.assert_allclose(after.geom_pos, before.geom_pos, rtol=0, atol=1e-15)
    np.testing.assert_allclose(after.geom_quat, before.geom_quat, rtol=0, atol=1e-15)


@pytest.mark.parametrize(
    "inertia", ['diaginertia="3 4 5" euler="90 0 0"', 'fullinertia="3 5 4 0 0 0"'], ids=["euler", "full"]
)
def test_an_explicit_inertial_follows_only_as_declared(inertia):
    def resized(inertials):
        cube = '<geom name="cube" type="box" size="0.5 0.5 0.5" pos="1 0 0" density="1"/>'
        spec = spec_of(f'<body name="b"><inertial mass="7" pos="0 0 0" {inertia}/>{cube}</body>')
        resize(spec, {"cube": (1, 1, 1)}, inertials)
        return spec.compile().body("b")

    for body in map(resized, [Inertials(), Inertials(include_geoms=True, fixed=("b",))]):
        assert (body.mass[0], sorted(body.inertia)) == (7, [3, 4, 5])

    # The cube gains 7 kg, and 8 × 4/6 - 1/6 about its centre. Both 7 kg are 0.5 m from the new centre of mass.
    body = resized(Inertials(include_geoms=True))
    np.testing.assert_allclose([*body.mass, *body.ipos], [14, 0.5, 0, 0], atol=1e-14)
    np.testing.assert_allclose(tensor(body), np.diag(np.add([3, 5 + 3.5, 4 + 3.5], 31 / 6)), atol=1e-13)


def test_resizing_twice_equals_resizing_once():
    (twice,), (once,), inertials = specs_of(cheetah), specs_of(cheetah), cheetah.Physics.inertials
    resize(twice, {"bthigh": (0.1, 0.2, 0), "ffoot": (0.02, 0.1, 0)}, inertials)
    resize(twice, {"bthigh": (0.03, 0.1, 0)}, inertials)
    resize(once, {"bthigh": (0.03, 0.1, 0), "ffoot": (0.02, 0.1, 0)}, inertials)
    assert_same_inertials(twice.compile(), once.compile())


def test_refusals_leave_the_spec_alone():
    spec = spec_of('<geom name="ball" size="1"/><geom name="rock" type="box" mesh="rock"/>')
    spec.add_mesh(name="rock", uservert=[0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1])
    for name, message in [("bal", "Did you mean 'ball'"), ("rock", "comes from its mesh")]:
        with pytest.raises(ValueError, match=message):
            resize(spec, {"ball": (2, 0, 0), name: (1, 1, 1)}, Inertials())
    assert spec.geom("ball").size[0] == 1
    with pytest.raises(ValueError, match="include_geoms=True"):
        Inertials(scaled_to_total=True)
