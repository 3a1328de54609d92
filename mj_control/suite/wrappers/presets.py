"""Wrappers as they are usually put together."""

from mj_control.rl.interfaces import Env
from mj_control.suite.wrappers import action_repeat as repeating
from mj_control.suite.wrappers import frame_stack as stacking
from mj_control.suite.wrappers import pixels


def from_pixels(
    env: Env,
    height: int = 84,
    width: int = 84,
    camera_id: int | str | None = None,
    action_repeat: int = 1,
    frame_stack: int = 3,
    channels_first: bool = True,
    pixels_only: bool = True,
    renderer: str | None = None,
) -> stacking.Wrapper:
    """Returns the usual set-up for learning from pixels, over a single environment or a batch.

    The observation "pixels" is uint8 of shape (3 * frame_stack, height, width), or with the channels last. One frame
    is rendered for each action, however often that is repeated. The camera is by default 0, and for the quadruped 2.
    """
    camera_id = pixels.default_camera(env) if camera_id is None else camera_id
    render_kwargs = {"height": height, "width": width, "camera_id": camera_id, "renderer": renderer}
    filmed = pixels.Wrapper(repeating.Wrapper(env, action_repeat), pixels_only, render_kwargs)
    return stacking.Wrapper(filmed, frame_stack, channels_first)
