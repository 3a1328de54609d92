"""Writing frames to a video file as they come."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from mj_control.utils import files, memory
from mj_control.utils.arrays import Array

_MAX_FPS = 1000
_LOOKAHEAD = 30  # frames that x264 holds
_GIF_MAX_FPS = 50  # viewers slow a GIF down if its frames last under 0.02 s


def write_video(path: str | os.PathLike[str], frames: Iterable[npt.ArrayLike], fps: float = 30) -> None:
    """Writes an .mp4 or a .gif file, holding only a few frames in memory.

    Args:
        path: The file. Missing folders are made; an existing file is replaced only once the new one is whole.
        frames: uint8 images, all of one shape (height, width, 3). A generator will do.
        fps: Frames a second. A GIF above 50 drops frames to keep the speed.
    """
    path = Path(path)
    writers = {".mp4": _write_mp4, ".gif": _write_gif}
    if path.suffix.lower() not in writers:
        raise ValueError(f"Cannot tell the format of {str(path)!r}: end the name in .mp4 or .gif.")
    if path.is_dir():
        raise IsADirectoryError(f"{str(path)!r} is a folder: give the video another name.")
    if not 1 / _MAX_FPS <= fps <= _MAX_FPS:
        raise ValueError(f"fps must be between {1 / _MAX_FPS} and {_MAX_FPS}, but it is {fps}.")

    with files.replacing(path) as draft:  # whose name is absolute, so FFmpeg cannot take a colon for a protocol
        writers[path.suffix.lower()](draft, _checked(frames), Fraction(float(fps)).limit_denominator(1001))


def _checked(frames: Iterable[npt.ArrayLike]) -> Iterator[Array]:
    shape = None
    for number, frame in enumerate(map(np.asarray, frames)):
        if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
            raise ValueError(f"Frame {number} is {frame.dtype} {frame.shape}, but must be uint8 (height, width, 3).")
        shape = shape or frame.shape
        if frame.shape != shape:
            raise ValueError(f"Frame {number} has shape {frame.shape}, but the first has {shape}.")
        yield frame
    if shape is None:
        raise ValueError("There are no frames to write.")


def _write_mp4(path: Path, frames: Iterator[Array], rate: Fraction) -> None:
    import av

    first = next(frames)
    height, width = first.shape[:2]
    memory.require_room("frames in the encoder", _LOOKAHEAD, first.nbytes, "Ask for smaller frames")
    to_even = ((0, height % 2), (0, width % 2), (0, 0))  # yuv420p, which every player reads, needs even sides
    with av.open(str(path), "w", format="mp4", options={"movflags": "faststart"}) as file:
        stream: Any = file.add_stream("libx264", rate=rate, options={"crf": "18", "preset": "fast"})
        stream.height, stream.width, stream.pix_fmt = height + height % 2, width + width % 2, "yuv420p"
        for frame in itertools.chain([first], frames):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.pad(frame, to_even, "edge"), format="rgb24")))
        file.mux(stream.encode())


def _write_gif(path: Path, frames: Iterator[Array], rate: Fraction) -> None:
    from PIL import GifImagePlugin, Image

    stride = math.ceil(rate / _GIF_MAX_FPS)
    with path.open("wb") as file:
        for number, frame in enumerate(itertools.islice(frames, 0, None, stride)):
            image = Image.fromarray(frame).quantize()  # a palette for each frame, so none has to be kept
            if number == 0:
                file.writelines(GifImagePlugin.getheader(image, info={"loop": 0})[0])
            # Delays are whole hundredths of a second. Rounding the clock, not each delay, keeps the true speed.
            start, end = (round(100 * stride * count / rate) for count in (number, number + 1))
            file.writelines(GifImagePlugin.getdata(image, duration=10 * (end - start), include_color_table=True))
        file.write(b";")
