"""Pictures and videos of a simulation. This package knows only MuJoCo's own structures."""

from mj_control.rendering.renderer import Renderer
from mj_control.rendering.shot import RenderError, Shot, TextOverlay
from mj_control.rendering.video import write_video

__all__ = ["RenderError", "Renderer", "Shot", "TextOverlay", "write_video"]
