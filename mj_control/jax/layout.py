"""A row's named arrays as one vector of numbers, which is how they pass between the host and JAX."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mj_control.jax.state import Episode, Fields
from mj_control.utils.arrays import Array

EPISODE_GROUPS = ("data", "model", "task")


class Slot(NamedTuple):
    columns: slice
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def of(self, numbers: Any) -> Any:
        """Returns this array from NumPy's or JAX's vectors. Floats keep the vectors' precision."""
        values = numbers[..., self.columns].reshape((*numbers.shape[:-1], *self.shape))
        return values.astype({"b": bool, "i": int, "u": int}[self.dtype.kind]) if self.dtype.kind != "f" else values


class Layout:
    """Where each array of each group lies. The groups of an `Episode` come first.

    Attributes:
        slots: By group, then by name.
        columns: By group.
        size: Of the whole vector.
        episode_size: Of its first part.
    """

    def __init__(self, examples: Mapping[str, Mapping[str, Array]]) -> None:
        self.slots: dict[str, dict[str, Slot]] = {}
        self.columns: dict[str, slice] = {}
        self.size = 0
        for group, arrays in examples.items():
            first, self.slots[group] = self.size, {}
            for name, array in arrays.items():
                self.slots[group][name] = Slot(slice(self.size, self.size + array.size), array.shape, array.dtype)
                self.size += array.size
            self.columns[group] = slice(first, self.size)
        self.episode_size = self.columns[EPISODE_GROUPS[-1]].stop

    def unpack(self, group: str, numbers: Any) -> dict[str, Any]:
        return {name: slot.of(numbers) for name, slot in self.slots[group].items()}

    def episode(self, numbers: Any, exact: Any) -> Episode:
        data, model, task = (Fields(self.unpack(group, numbers)) for group in EPISODE_GROUPS)
        return Episode(data, model, task, exact)


class Codec:
    """Carries vectors through callbacks as 32-bit words, which JAX leaves alone whatever its precision.

    The words are the numbers in JAX's float type, and then, if the codec keeps them, an episode's in float64.
    """

    def __init__(self, layout: Layout, keeps_exact: bool) -> None:
        self.layout, self.float = layout, np.dtype(jnp.result_type(float))
        self._words_each = self.float.itemsize // 4
        self.exact_size = 2 * layout.episode_size if keeps_exact and self.float != np.float64 else 0
        self.size = layout.size * self._words_each + self.exact_size

    def result_type(self, *rows: int) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct((*rows, self.size), np.uint32)

    # To JAX.

    def encode(self, numbers: Array, into: Array | None = None) -> Array:
        words = np.empty((len(numbers), self.size), np.uint32) if into is None else into
        visible = self.size - self.exact_size
        words[:, :visible].view(self.float)[:] = numbers
        words[:, visible:].view(np.float64)[:] = numbers[:, : self.exact_size // 2]
        return words

    def decode(self, words: Any) -> tuple[Episode, Any]:
        """Returns the episode, and all of the numbers."""
        visible = self.size - self.exact_size
        numbers = words[..., :visible].view(self.float)
        return self.layout.episode(numbers, words[..., visible:]), numbers

    # To the host.

    def send(self, episode: Episode, *action: Any) -> Any:
        """Returns the words of an episode, which may have axes in front."""
        slots, rows = self.layout.slots, episode.exact.shape[:-1]
        arrays = [getattr(episode, group)[name] for group in EPISODE_GROUPS for name in slots[group]]
        flat = [jnp.reshape(array, (*rows, math.prod(array.shape[len(rows) :]))) for array in (*arrays, *action)]
        return jnp.concatenate([episode.exact, jnp.concatenate(flat, -1, self.float).view(np.uint32)], -1)

    def receive(self, words: Array) -> tuple[Array, Array]:
        """Returns rows of episodes and of actions. A number that JAX's code has changed wins over the exact one."""
        numbers = words[:, self.exact_size :].view(self.float)
        shown, actions = numbers[:, : self.layout.episode_size], numbers[:, self.layout.episode_size :]
        if not self.exact_size:
            return shown.astype(np.float64), actions.astype(np.float64)
        exact = words[:, : self.exact_size].view(np.float64)
        is_changed = exact.astype(self.float) != shown
        return np.where(is_changed, shown, exact) if is_changed.any() else exact, actions.astype(np.float64)


def rows_of(words: Any) -> Array:
    """Returns a callback's argument as a matrix, however many `vmap`s there are around it."""
    words = np.asarray(words)
    return words.reshape(math.prod(words.shape[:-1]), words.shape[-1])
