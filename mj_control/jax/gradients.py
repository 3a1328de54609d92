"""Differentiating an engine's step, or saying that it cannot be."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.flatten_util import ravel_pytree

from mj_control.jax.engines.interface import Engine, Outcome
from mj_control.jax.state import Episode

Advance = Callable[[Episode, Any], Outcome]


def forward_mode(engine: Engine) -> Advance:
    """MJX's solver loops until it converges, which `jax.grad` cannot go back through. A step's Jacobian it can."""

    def tied(episode: Episode, action: Any) -> Outcome:
        # Under `vmap`, JAX needs a result to have rows wherever its slope has, so each must depend on every input.
        any_condition = jnp.any(ravel_pytree((episode, action))[0])
        return jax.tree.map(lambda leaf: jnp.where(any_condition, leaf, leaf), engine.advance(episode, action))

    advance = jax.custom_jvp(tied)

    @functools.partial(advance.defjvp, symbolic_zeros=True)
    def through_the_jacobian(arguments: Any, tangents: Any) -> tuple[Outcome, Any]:
        leaves, structure = jax.tree.flatten(arguments)
        moving = {i: each for i, each in enumerate(jax.tree.leaves(tangents)) if type(each) is not SymbolicZero}
        point, unravel = ravel_pytree({i: leaves[i] for i in moving})

        def at(point: Any) -> tuple[list[Any], Outcome]:
            moved = dict(enumerate(leaves)) | unravel(point)
            outcome = tied(*jax.tree.unflatten(structure, moved.values()))
            return [leaf if _is_real(leaf) else None for leaf in jax.tree.leaves(outcome)], outcome

        jacobians, outcome = jax.jacfwd(at, has_aux=True)(point)
        direction = ravel_pytree(moving)[0]
        slopes = [
            np.zeros(leaf.shape, jax.dtypes.float0) if jacobian is None else (jacobian * direction).sum(-1)
            for leaf, jacobian in zip(jax.tree.leaves(outcome), jacobians, strict=True)
        ]
        return outcome, jax.tree.unflatten(jax.tree.structure(outcome), slopes)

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


def _is_real(array: Any) -> bool:
    return jnp.issubdtype(array.dtype, jnp.floating)
