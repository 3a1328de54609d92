"""Rows on several devices. No row depends on another, so each device steps its own."""

import math
from collections.abc import Callable
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir


def on_any_mesh(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hides from a function of one row how its arguments are sharded.

    JAX has that in their types, under `shard_map` and on an explicit mesh, and the engines' own loops fail on those.
    """

    def call(*arguments: Any) -> Any:
        types = [jax.typeof(leaf) for leaf in jax.tree.leaves(arguments)]
        if varying := frozenset().union(*(each.manual_axis_type.varying for each in types)):
            return _varying_over(varying, function(*_varying_over(frozenset(), arguments)))
        if (mesh := _mesh_of(arguments)).explicit_axes:
            with jax.sharding.use_abstract_mesh(mesh):
                return jax.sharding.auto_axes(function, axes=mesh.explicit_axes, out_sharding=jax.P())(*arguments)
        return function(*arguments)

    return call


def by_device(function: Callable[[Any], Any], rows: Any) -> Any:
    """Calls a function of rows on each device, with its share. Left alone, XLA gives a foreign call them all."""
    mesh = _mesh_of(rows)
    count = math.prod(mesh.shape[axis] for axis in mesh.auto_axes)
    if count == 1 or len(jax.tree.leaves(rows)[0]) % count:
        return function(rows)
    spec, axes = jax.P(mesh.auto_axes), set(mesh.auto_axes)
    sharded = jax.shard_map(function, mesh=mesh, in_specs=spec, out_specs=spec, axis_names=axes, check_vma=False)
    # A `vmap` claims the axes that its rows are on, even while we hold those rows. JAX has no public way to say so.
    with jax._src.core.remove_explicit_mesh_axis_names(mesh.auto_axes):  # noqa: SLF001
        return sharded(rows)


def _mesh_of(tree: Any) -> Any:
    meshes = [jax.sharding.get_abstract_mesh(), *(jax.typeof(leaf).sharding.mesh for leaf in jax.tree.leaves(tree))]
    return next((mesh for mesh in meshes if not mesh.empty), meshes[0])


def _varying_over(axes: frozenset[Any], tree: Any) -> Any:
    return jax.tree.map(lambda leaf: _retype.bind(leaf, axes=axes), tree)


# Changes only the type. `jax.lax.pcast` goes only one way, and its gradient would add up the devices'.
_retype = Primitive("retype")
_retype.def_abstract_eval(lambda x, axes: x.update(manual_axis_type=x.manual_axis_type.update(varying=axes)))
mlir.register_lowering(_retype, lambda _, x, axes: [x])
batching.defvectorized(_retype)
ad.deflinear2(_retype, lambda slope, x, axes: [_retype.bind(slope, axes=x.aval.manual_axis_type.varying)])
