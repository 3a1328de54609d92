import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from mj_control import rendering


def fading(count, height=33, width=47):
    for number in range(count):
        yield np.full((height, width, 3), (20 * number % 250, 100, 200), np.uint8)


@pytest.mark.parametrize(("count", "fps"), [(1, 30), (12, 1 / 0.015)])
def test_mp4_keeps_every_frame_and_the_rate(tmp_path, count, fps):
    path = tmp_path / "new folder" / "clip.MP4"
    rendering.write_video(path, fading(count), fps)
    with av.open(str(path)) as file:
        frames = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
        assert file.duration / 1e6 == pytest.approx(count / fps, abs=0.002)
    assert frames[0].shape == (34, 48, 3)
    np.testing.assert_allclose([frame[5, 5] for frame in frames], [frame[5, 5] for frame in fading(count)], atol=5)


@pytest.mark.parametrize(("fps", "stride"), [(25, 1), (40, 1), (100, 2)])
def test_gif_keeps_the_colours_and_the_true_speed(tmp_path, fps, stride):
    rendering.write_video(tmp_path / "clip.gif", fading(40), fps)
    with Image.open(tmp_path / "clip.gif") as gif:
        frames = [(np.array(frame.convert("RGB")), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)]
    np.testing.assert_array_equal([pixels for pixels, _ in frames], list(fading(40))[::stride])
    assert sum(duration for _, duration in frames) == 40_000 / fps


@pytest.mark.parametrize("name", ["clip.mp4", "clip.gif"])
@pytest.mark.parametrize(
    ("frames", "fps", "message"),
    [
        ([], 30, "no frames"),
        ([np.zeros((8, 8, 3))], 30, "Frame 0 is float64"),
        ([np.zeros((8, 8), np.uint8)], 30, r"must be uint8 \(height, width, 3\)"),
        ([*fading(2), *fading(1, 8, 8)], 30, "Frame 2 has shape"),
        (list(fading(1)), 0, "fps"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_leaves_the_old_file_alone(tmp_path, name, frames, fps, message):
    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(ValueError, match=message):
        rendering.write_video(path, frames, fps)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_unknown_format(tmp_path):
    with pytest.raises(ValueError, match=r"\.mp4 or \.gif"):
        rendering.write_video(tmp_path / "clip.avi", fading(1))
