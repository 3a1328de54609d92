"""MuJoCo ignores the pose of what was compiled in its body's frame, even once a start has changed it."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from mujoco import mjtSameFrame

_OF_BODY = {
    "pos": (mjtSameFrame.mjSAMEFRAME_BODY,),
    "quat": (mjtSameFrame.mjSAMEFRAME_BODY, mjtSameFrame.mjSAMEFRAME_BODYROT),
}
_OF_INERTIA = {
    "pos": (mjtSameFrame.mjSAMEFRAME_INERTIA,),
    "quat": (mjtSameFrame.mjSAMEFRAME_INERTIA, mjtSameFrame.mjSAMEFRAME_INERTIAROT),
}
_IDENTITY = {"pos": (0.0, 0.0, 0.0), "quat": (1.0, 0.0, 0.0, 0.0)}


def as_mujoco_places(model: Any, varied: dict[str, Any]) -> dict[str, Any]:
    """Returns a row's own fields of the model with the values that MuJoCo goes by, for engines that read them all."""
    varied = dict(varied)
    for part, identity in _IDENTITY.items():
        inertial = f"body_i{part}"
        if inertial in varied:
            varied[inertial] = _where(model.body_sameframe, _OF_BODY[part], identity, varied[inertial])
        for kind in ("geom", "site"):
            name, frames = f"{kind}_{part}", getattr(model, f"{kind}_sameframe")
            if name in varied or inertial in varied:
                of_inertia = varied.get(inertial, getattr(model, inertial))[getattr(model, f"{kind}_bodyid")]
                own = _where(frames, _OF_INERTIA[part], of_inertia, varied.get(name, getattr(model, name)))
                varied[name] = _where(frames, _OF_BODY[part], identity, own)
    return varied


def _where(frames: Any, kinds: tuple[Any, ...], if_so: Any, otherwise: Any) -> Any:
    return jnp.where(np.isin(frames, list(map(int, kinds)))[:, None], jnp.asarray(if_so), otherwise)
