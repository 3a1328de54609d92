"""Turning a batch's arrays into the kind that the user asked for, and back.

Gymnasium's own conversion wrappers cannot take the array of objects in `info["final_obs"]`.
"""

import importlib.util
from typing import Any

import numpy as np

from mj_control.rl.observations import map_arrays, named_arrays, row_of
from mj_control.utils import validation
from mj_control.utils.arrays import Array


class NumpyArrays:
    """The threaded batch's own, which need no work."""

    def from_actions(self, actions: Any) -> Any:
        return actions

    def from_mask(self, mask: Any) -> Any:
        return mask

    def observations(self, observations: Any) -> Any:
        return observations

    def row_of(self, observations: Any, row: int) -> Any:
        return row_of(observations, row)

    def result(self, *parts: Any) -> Any:
        """Takes what `step` returns. The observations have been converted already."""
        return parts


class NumpyCopies(NumpyArrays):
    """Of an engine's arrays."""

    def observations(self, observations: Any) -> Any:
        return map_arrays(np.array, observations)


class TorchTensors(NumpyArrays):
    """They share the memory of the batch's arrays, on whichever device those are."""

    def __init__(self, is_for_jax: bool) -> None:
        if not importlib.util.find_spec("torch"):
            raise ImportError('tensors="torch" needs PyTorch: pip install torch')
        self._is_for_jax = is_for_jax

    def from_actions(self, actions: Any) -> Any:
        import torch

        if not isinstance(actions, torch.Tensor):
            return actions
        if not self._is_for_jax:
            return actions.detach().to("cpu", torch.float64).numpy()
        import jax

        return jax.device_put(jax.dlpack.from_dlpack(actions.detach().float().contiguous()), jax.devices()[0])

    def from_mask(self, mask: Any) -> Any:
        return mask.cpu().numpy() if hasattr(mask, "cpu") else mask

    def observations(self, observations: Any) -> Any:
        import torch

        return map_arrays(torch.from_dlpack if self._is_for_jax else torch.from_numpy, observations)

    def row_of(self, observations: Any, row: int) -> Any:
        return map_arrays(lambda tensor: tensor[row], observations)

    def result(self, *parts: Any) -> Any:
        import torch

        observations, *others = parts
        device = next(iter(named_arrays(observations).values())).device

        def tensor(array: Array) -> Any:
            return array if array.dtype == object else torch.from_numpy(array).to(device)

        return observations, *(map_arrays(tensor, part) for part in others)


def conversion(tensors: str, is_for_jax: bool) -> NumpyArrays:
    if tensors not in (kinds := ("numpy", "torch")):
        raise ValueError(validation.unknown("kind of tensors", tensors, kinds))
    return TorchTensors(is_for_jax) if tensors == "torch" else NumpyCopies() if is_for_jax else NumpyArrays()
