"""Pictures and videos of a simulation. This package knows only MuJoCo's own structures."""

from mj_control.rendering.frame_spec import FrameSpec, RenderError, TextOverlay
from mj_control.rendering.renderer import Renderer
from mj_control.rendering.video import write_video

__all__ = ["FrameSpec", "RenderError", "Renderer", "TextOverlay", "write_video"]
