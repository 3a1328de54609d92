import pytest

from mj_control import mujoco, suite


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"camera_id": "sid"}, ValueError, "Did you mean 'side'"),
        ({"camera_id": 2}, ValueError, r"0 \(side\), 1 \(back\)"),
        ({"camera_id": -2}, ValueError, "no camera -2"),
        ({"height": 0}, ValueError, "height must be a whole number of pixels from 1 to 8192"),
        ({"width": 10**6}, ValueError, "width must be"),
        ({"width": 84.0}, ValueError, "width must be"),
        ({"renderer": "raycaster"}, ValueError, "Did you mean 'raycast'"),
        ({"depth": True, "segmentation": True}, ValueError, "not both"),
        ({"depth": True, "overlays": [mujoco.TextOverlay("a")]}, ValueError, "colour only"),
        ({"render_flag_overrides": {"shadows": False}}, KeyError, "Did you mean 'shadow'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        suite.load("walker", "walk").physics.render(**arguments)
