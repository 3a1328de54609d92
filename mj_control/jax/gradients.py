"""Differentiating an engine's step, or saying that it cannot be."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Primitive
from jax.flatten_util import ravel_pytree
from jax.interpreters import ad, batching, mlir

from mj_control.jax.engines.interface import Engine, Outcome
from mj_control.jax.state import Episode

Advance = Callable[[Episode, Any], Outcome]


def forward_mode(engine: Engine) -> Advance:
    """MJX's solver loops until it converges, which `jax.grad` cannot go back through. A step's Jacobian it can."""

    @jax.custom_jvp
    def advance(episode: Episode, action: Any) -> Outcome:
        return _with_rows_of((episode, action), engine.advance(episode, action))

    @functools.partial(advance.defjvp, symbolic_zeros=True)
    def through_the_jacobian(arguments: Any, tangents: Any) -> tuple[Outcome, Any]:
        leaves, structure = jax.tree.flatten(arguments)
        moving = {i: each for i, each in enumerate(jax.tree.leaves(tangents)) if type(each) is not SymbolicZero}
        point, unravel = ravel_pytree({i: leaves[i] for i in moving})

        def at(point: Any) -> tuple[list[Any], Outcome]:
            moved = dict(enumerate(leaves)) | unravel(point)
            outcome = engine.advance(*jax.tree.unflatten(structure, moved.values()))
            return [leaf if _is_real(leaf) else None for leaf in jax.tree.leaves(outcome)], outcome

        jacobians, outcome = jax.jacfwd(at, has_aux=True)(point)
        direction = ravel_pytree(moving)[0]
        slopes = [
            np.zeros(leaf.shape, jax.dtypes.float0) if jacobian is None else (jacobian * direction).sum(-1)
            for leaf, jacobian in zip(jax.tree.leaves(outcome), jacobians, strict=True)
        ]
        return _with_rows_of(arguments, outcome), jax.tree.unflatten(jax.tree.structure(outcome), slopes)

    return advance


def refused(engine: Engine) -> Advance:
    """Left alone, JAX would take the slope of whatever passes through a callback to be 0."""
    advance = jax.custom_jvp(engine.advance)

    @advance.defjvp
    def refuse(*_: Any) -> Any:
        raise TypeError(
            f'The engine {engine.name} has no gradients. Use engine="mjx", or keep the step out of what is '
            "differentiated, with jax.lax.stop_gradient on its action and its state."
        )

    return advance


def _with_rows_of(arguments: Any, results: Any) -> Any:
    """Under `vmap`, JAX needs a result to have rows wherever its slope has, so even a constant one is given them."""
    of_all = jnp.any(ravel_pytree(arguments)[0])
    return jax.tree.map(lambda leaf: _first.bind(leaf, of_all), results)


# Returns its first argument. Unlike `jnp.where`, it leaves the compiled program, and so the rounding, as it is.
_first = Primitive("first")
_first.def_impl(lambda x, _: x)
_first.def_abstract_eval(lambda x, _: x)
mlir.register_lowering(_first, lambda _, x, __: [x])
ad.defjvp(_first, lambda slope, *_: slope, None)


def _first_of_rows(arrays: Any, axes: Any) -> tuple[Any, int]:
    count = next(array.shape[axis] for array, axis in zip(arrays, axes, strict=True) if axis is not None)
    x, other = (
        jnp.broadcast_to(array, (count, *jnp.shape(array))) if axis is None else jnp.moveaxis(array, axis, 0)
        for array, axis in zip(arrays, axes, strict=True)
    )
    return _first.bind(x, other), 0


batching.primitive_batchers[_first] = _first_of_rows


def _is_real(array: Any) -> bool:
    return jnp.issubdtype(array.dtype, jnp.floating)
