"""Running the host's code inside a compiled function."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from mj_control.jax import interrupts
from mj_control.jax.vmapping import batched_call


def on_host(fill: Callable[..., None], result_type: jax.ShapeDtypeStruct, *arguments: Any) -> Any:
    """Returns the array that `fill(result, *arguments)` fills. Each of those has the rows of every `vmap` in front."""

    def lent(_: Any, *buffers: Any) -> None:
        interrupts.defer_in_callbacks()  # each time, since Jupyter puts Python's handler back for each cell
        fill(*map(np.asarray, buffers))

    def of_rows(rows: tuple[Any, ...]) -> Any:
        of_all = jax.ShapeDtypeStruct((len(rows[0]), *result_type.shape), result_type.dtype)
        if jax.default_backend() == "cpu":  # where JAX can lend us its own buffers, which spares several copies
            return buffer_callback(lent, of_all)(*rows)

        def copied(*arrays: Any) -> Any:
            fill(result := np.empty(of_all.shape, of_all.dtype), *map(np.asarray, arrays))
            return result

        host_device()
        return jax.pure_callback(copied, of_all, *rows)

    return batched_call(of_rows)(arguments)


def host_device() -> Any:
    try:
        return jax.devices("cpu")[0]
    except RuntimeError:
        raise RuntimeError("This runs partly on the CPU, which JAX_PLATFORMS hides. Add it, as in cuda,cpu.") from None
