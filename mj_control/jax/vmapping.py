"""Letting code for one row see all the rows that `vmap` has gathered."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from mj_control.jax.sharding import by_device


def batched_call(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Turns a function of rows into one of a single row. Under any number of `vmap`s, it is called once for all.

    `function` takes a tree and returns one, each with a leading axis on every leaf.
    """
    of_rows = jax.custom_batching.custom_vmap(jax.jit(functools.partial(by_device, function)))

    @of_rows.def_vmap
    def of_more_rows(count: int, is_mapped: Any, tree: Any) -> tuple[Any, Any]:
        def merged(leaf: Any, mapped: bool) -> Any:
            leaf = leaf if mapped else jnp.broadcast_to(leaf, (count, *leaf.shape))
            return leaf.reshape(count * leaf.shape[1], *leaf.shape[2:])

        results = of_rows(jax.tree.map(merged, tree, is_mapped[0]))
        split = jax.tree.map(lambda leaf: leaf.reshape(count, len(leaf) // count, *leaf.shape[1:]), results)
        return split, jax.tree.map(lambda _: True, split)

    return lambda tree: jax.tree.map(lambda leaf: leaf[0], of_rows(jax.tree.map(lambda leaf: leaf[None], tree)))


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Chooses between two trees, for one row or for each."""

    def of_leaves(a: Any, b: Any) -> Any:
        return jnp.where(jnp.expand_dims(condition, tuple(range(condition.ndim, jnp.ndim(a)))), a, b)

    return jax.tree.map(of_leaves, if_true, if_false)
