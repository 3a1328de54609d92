"""The files that distractions are read from, and the memory that their frames take."""

import colorsys
import os
import pickle
import shutil
import subprocess

import av
import imageio_ffmpeg
import numpy as np
import pytest
from helpers import run_code
from PIL import ExifTags, Image
from videos import stretched, write_frames

from mj_control import rendering, suite
from mj_control.rendering import footage, pictures
from mj_control.rendering.raycast import images
from mj_control.suite.wrappers import distracting
from mj_control.suite.wrappers.visual import colour_tables, video_sets


def noise(*shape, seed=0):
    return np.random.RandomState(seed).randint(256, size=(*shape, 3), dtype=np.uint8)


@pytest.fixture
def cache(monkeypatch):
    monkeypatch.setattr(pictures, "_cache", pictures._Cache())
    return pictures._cache


@pytest.mark.parametrize(("size", "target"), [((480, 854), (800, 800)), ((352, 352), (84, 100)), ((1, 2), (5, 1))])
def test_stretching_gives_the_plain_formulas_bytes(size, target):
    np.testing.assert_array_equal(images.stretched(noise(*size), *target), stretched(noise(*size), *target))


def test_the_key_is_the_stated_range_of_hue_saturation_and_value():
    frame = noise(150, 150)
    hue, saturation, value = np.vectorize(colorsys.rgb_to_hsv)(*frame.T.astype(float))
    degrees, saturation = (360 * hue).round(9), (255 * saturation).round(9)
    expected = frame * ~((degrees >= 100) & (degrees <= 185) & (saturation >= 80) & (value >= 70)).T[..., None]
    images.replace_green(frame, np.zeros_like(frame))
    np.testing.assert_array_equal(frame, expected)


def test_any_frames_of_a_file_are_those_of_reading_it_through(tmp_path):
    path = tmp_path / "take 12:30.MP4"
    rendering.write_video(tmp_path / "v.mp4", (np.roll(noise(32, 48), shift, 1) for shift in range(300)))
    with av.open(str(tmp_path / "v.mp4")) as file:
        expected = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
    video = footage.open_video((tmp_path / "v.mp4").rename(path))
    assert video.length == 300
    for numbers in (range(300), range(1, 2), range(245, 260), range(299, 300)):
        np.testing.assert_array_equal(list(video.frames(numbers)), expected[numbers.start : numbers.stop])


def ffmpeg(*arguments):
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *map(str, arguments)], check=True)


MOVING = ["-f", "lavfi", "-i", "testsrc2=size=96x64:rate=30:duration=3"]
UNEVEN = ["-vf", "select='lt(mod(n,20),7)+eq(n,89)'", "-fps_mode", "vfr"]
X265 = ["-c:v", "libx265", "-x265-params", "keyint=12:log-level=none", "-preset", "ultrafast"]
FILES = {
    "hevc.mp4": X265,
    "hevc.mkv": X265,
    "open-gop.mp4": ["-x264-params", "keyint=12:open-gop=1", "-movflags", "faststart"],
    "uneven.mp4": [*UNEVEN, "-g", 5, "-movflags", "faststart"],
    "uneven-hevc.mov": [*UNEVEN, *X265],
    "uneven.webm": [*UNEVEN, "-g", 5, "-c:v", "libvpx"],
    "uneven.avi": UNEVEN,
    "h264.avi": ["-c:v", "libx264", "-g", 12],
    "xvid.avi": ["-c:v", "mpeg4", "-bf", 2],
    "longer-sound.mkv": ["-f", "lavfi", "-i", "sine=duration=4", "-g", 12],
}


def read_through(path):
    with av.open(str(path)) as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


def assert_every_frame_can_be_had(path):
    video, expected = footage.open_video(path), read_through(path)
    assert video.length == len(expected)
    for first in range(video.length):
        numbers = range(video.length)[first : first + 2]
        np.testing.assert_array_equal(list(video.frames(numbers)), expected[first : first + 2], err_msg=str(first))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.needs("av", "14.1")
def test_an_intact_file_gives_every_frame_and_one_that_is_cut_short_is_refused(tmp_path, name):
    ffmpeg(*MOVING, *FILES[name], tmp_path / name)
    assert_every_frame_can_be_had(tmp_path / name)
    cut(tmp_path / name)
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        footage.open_video(tmp_path / name)


@pytest.mark.parametrize("name", ["hevc.mp4", "open-gop.mp4", "uneven.mp4"])
@pytest.mark.needs("av", "14.1")
def test_a_file_that_was_trimmed_without_encoding_it_anew(tmp_path, name):
    ffmpeg(*MOVING, *FILES[name], tmp_path / name)
    ffmpeg("-ss", 0.75, "-i", tmp_path / name, "-t", 1.5, "-c", "copy", tmp_path / "trimmed.mp4")
    video = footage.open_video(tmp_path / "trimmed.mp4")
    frames = [frame.tobytes() for number in range(video.length) for frame in video.frames(range(number, number + 1))]
    # One whose reference was cut away cannot be decoded, and its neighbour shows twice.
    assert list(dict.fromkeys(frames)) == [frame.tobytes() for frame in read_through(tmp_path / "trimmed.mp4")]


@pytest.mark.parametrize("degrees", [90, 180, -90])
@pytest.mark.needs("av", "14.1")
def test_a_phones_video_is_turned_as_a_player_turns_it(tmp_path, degrees):
    ffmpeg(*MOVING, tmp_path / "v.mp4")
    ffmpeg("-display_rotation", degrees, "-i", tmp_path / "v.mp4", "-c", "copy", tmp_path / "phone.mov")
    ffmpeg("-i", tmp_path / "phone.mov", "-frames:v", 1, tmp_path / "shown.png")
    [frame] = footage.open_video(tmp_path / "phone.mov").frames(range(1))
    assert np.abs(frame.astype(int) - np.asarray(Image.open(tmp_path / "shown.png"))).mean() < 3
    assert images.stretched(frame, 8, 8).tobytes() == stretched(frame, 8, 8).tobytes()


@pytest.mark.needs("av", "14.1")
def test_images_of_16_bits_and_turned_photos(tmp_path):
    grey, exif = noise(4, 6)[..., 0], Image.Exif()
    Image.fromarray(grey * np.uint16(257)).save(tmp_path / "0.png")
    exif[ExifTags.Base.Orientation] = 6  # to be turned clockwise
    Image.fromarray(noise(4, 6)).save(tmp_path / "1.png", exif=exif)
    deep, turned = footage.open_video(tmp_path).frames(range(2))
    np.testing.assert_array_equal(deep, np.dstack([grey] * 3))
    np.testing.assert_array_equal(turned, np.rot90(noise(4, 6), -1))


@pytest.mark.needs("av", "14.1")
def test_a_child_that_is_forked_after_a_file_was_read_draws_and_ends(tmp_path):
    code = """
        import gc, os, signal, numpy as np
        from mj_control import rendering, suite
        gc.disable()  # so that whatever the decoder has left is still there at the fork
        for number in range(4):
            rendering.write_video(f"{number}.mp4", np.full((20, 120, 160, 3), 60 * number, np.uint8))
        env = suite.wrappers.distracting.Wrapper(suite.load("cartpole", "swingup", seed=0), "easy", videos=".")
        env.reset(), env.physics.render(16, 16, 0)
        if not os.fork():
            signal.alarm(30)
            gc.collect()
            print(len({env.reset() and env.physics.render(16, 16, 0)[0, 0].tobytes() for _ in range(20)}), flush=True)
            os._exit(0)
        os.wait()
    """
    assert int(run_code(code, cwd=tmp_path).stdout) >= 4


def test_folders_as_people_have_them_give_the_same_videos(tmp_path):
    names = video_sets.DAVIS["train"][:4] + video_sets.DAVIS["val"][:4]
    clean, untidy = tmp_path / "clean", tmp_path / "DAVIS/JPEGImages/480p"
    for seed, name in enumerate(names):
        write_frames(clean / name, noise(11, 8, 8, seed=seed), "{:05d}.jpg")
        write_frames(untidy / name, noise(11, 8, 8, seed=seed), "{}.JPEG")
    for litter in (".DS_Store", "README.txt", "bear/._0.JPEG", "bear/Thumbs.db"):
        (untidy / litter).write_text("litter")
    expected = video_sets.for_distracting(clean, None, 4)
    assert [video.name for video in expected.videos] == names[:4] and expected.label.startswith("DAVIS train, 4, ")
    for location in (untidy, tmp_path, f"{tmp_path}/DAVIS/"):
        assert video_sets.for_distracting(location, None, 4) == expected
    assert [video.name for video in video_sets.for_distracting(clean, "val", 2).videos] == names[4:6]
    assert video_sets.for_distracting(clean / "bear", None, None).videos == expected.videos[:1]
    with pytest.raises(FileNotFoundError, match=r"lacks 4 of the videos in DAVIS's train list.*'breakdance-flare'"):
        video_sets.for_distracting(clean, None, 8)


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "no videos at .*clips', which does not exist"),
        (lambda folder: [shutil.rmtree(folder), folder.mkdir()], "clips' has no videos"),
        (lambda folder: shutil.rmtree(folder / "b"), "4 videos are needed, but there are only 3"),
        (lambda folder: (folder / "a0").mkdir(), "a0' has no frames"),
        (lambda folder: (folder / "a0").symlink_to("nowhere"), "a0': No such file"),
        (lambda folder: cut(folder / "b/00002.jpg"), "00002.jpg': image file is truncated"),
        (lambda folder: (folder / "b/00001.jpg").write_text(""), "00001.jpg': cannot identify"),
        (lambda folder: cut(folder / "d.mp4"), "d.mp4': it is cut short"),
        (lambda folder: (folder / "d.mp4").write_text("version https://git-lfs"), "d.mp4': Invalid data"),
    ],
)
def test_what_is_missing_empty_or_broken_is_named_at_once(tmp_path, spoil, message):
    folder = tmp_path / "clips"
    for name in "abc":
        write_frames(folder / name, noise(3, 64, 64), "{:05d}.jpg")
    rendering.write_video(folder / "d.mp4", noise(9, 32, 32))
    assert len(video_sets.for_distracting(folder, None, 4).videos) == 4
    spoil(folder)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        distracting.Wrapper(suite.load_batch("reacher", "easy", 1), videos=folder)


def test_each_frame_is_decoded_once_for_all_rows_and_kept_small(tmp_path, cache, monkeypatch):
    video, decoded = footage.open_video(write_frames(tmp_path / "clip", noise(6, 48, 85))), []
    frames = type(video).frames
    monkeypatch.setattr(type(video), "frames", lambda self, numbers: decoded.extend(numbers) or frames(self, numbers))
    envs = distracting.Wrapper(suite.load_batch("reacher", "easy", 16, 0, 2), "hard", True, videos=tmp_path)
    for _ in range(8):
        envs.step(0)
        envs.render(84, 84, 0)
    assert sorted(decoded) == list(range(6))
    assert cache.nbytes / 6 * 60 * 80 < 1.1e9


@pytest.mark.needs("av", "14.1")
def test_a_full_cache_warns_once_and_changes_no_frame(cache, monkeypatch):
    def film():
        envs = distracting.Wrapper(suite.load_batch("reacher", "easy", 2, 0), "hard", True)
        return [envs.render(84, 84, 0) for _ in range(8) if envs.step(0)]

    monkeypatch.setenv(pictures.CACHE_VARIABLE, "1")
    with pytest.warns(UserWarning, match="filled their 1 MB") as warnings:
        cramped = film()
    assert sum("filled" in str(each.message) for each in warnings) == 1 and cache.nbytes <= 1e6
    monkeypatch.delenv(pictures.CACHE_VARIABLE)
    np.testing.assert_array_equal(film(), cramped)


def write_table(path, rows):
    """Writes what the old `torch.save` did."""
    parts = 0x1950A86A20F9469CFC6C, 1001, {"little_endian": True}, rows, []
    path.write_bytes(b"".join(pickle.dumps(part, 2) for part in parts).replace(b"numpy._core", b"numpy.core"))


def test_a_users_table_of_colours_is_read(tmp_path):
    colours = np.random.RandomState(0).rand(100, 4, 3)
    write_table(tmp_path / "color_easy.pt", [dict(zip(colour_tables.PARTS, row, strict=True)) for row in colours])
    for location in (tmp_path, tmp_path / "color_easy.pt"):
        np.testing.assert_array_equal(colour_tables.read(location, "color_easy").colours, colours)
    with pytest.raises(FileNotFoundError, match=r"color_hard\.pt"):
        colour_tables.read(tmp_path, "color_hard")
    cut(tmp_path / "color_easy.pt")
    with pytest.raises(ValueError, match="not a table of colours"):
        colour_tables.read(tmp_path, "color_easy")


def test_nothing_in_a_table_is_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    write_table(tmp_path / "color_easy.pt", [MakesAFolder()])
    with pytest.raises(ValueError, match="mkdir, which is never run"):
        colour_tables.read(tmp_path, "color_easy")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(("mode", "spread"), [("color_easy", 0.1), ("color_hard", 0.2)])
def test_generated_colours_have_the_stated_distribution(mode, spread):
    body, dark, light, sky = colour_tables.generated(mode).colours.swapaxes(0, 1)
    np.testing.assert_array_equal(light, dark + 0.1)
    middling = np.concatenate([body[:, 1] - 0.5, sky[:, 0] - 0.4, sky[:, 1] - 0.6])  # which are seldom clipped
    assert abs(middling.mean()) < spread / 6 and middling.std() == pytest.approx(spread, rel=0.12)
    assert dark.min() == 0
