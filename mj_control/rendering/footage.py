"""Reading videos: folders of images, and video files. Each is checked when it is opened."""

import abc
import bisect
import contextlib
import functools
import hashlib
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mj_control import versions
from mj_control.utils.arrays import Array
from mj_control.utils.files import digest

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi")
_END_OF_JPEG = b"\xff\xd9"
_SLACK_SECONDS = 0.1  # by which the duration of an intact file may exceed its packets'


class Video(abc.ABC):
    """Videos with the same contents are equal, wherever they lie.

    Attributes:
        name: That of its folder, or of its file less the suffix.
        length: In frames.
        digest: A hash of its contents.
    """

    run_length = 1  # how many neighbouring frames are best decoded together

    def __init__(self, name: str, length: int, digest: str) -> None:
        self.name, self.length, self.digest = name, length, digest

    @abc.abstractmethod
    def frames(self, indices: range) -> Iterator[Array]:
        """Yields these frames, each uint8 (height, width, 3)."""

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Video) and other.digest == self.digest


class Frame(NamedTuple):
    """A `Picture`. If the video is `playing`, the frames around this one will be needed too."""

    source: Video
    number: int
    playing: bool

    def read(self, most: int) -> Iterator[tuple["Frame", Array]]:
        count = min(most, self.source.run_length) if self.playing else 1
        first = self.number - self.number % count
        numbers = range(first, min(first + count, self.source.length))
        for number, pixels in zip(numbers, self.source.frames(numbers), strict=True):
            yield self._replace(number=number), pixels


def open_video(path: Path) -> Video:
    """Takes a video file, or a folder of images. A ValueError names whatever is empty or broken."""
    path = path.absolute()
    files = sorted(contents(path, IMAGE_SUFFIXES), key=by_number) if path.is_dir() else [path]
    if not files:
        raise ValueError(f"The folder {str(path)!r} has no frames. Fill it with JPEG or PNG files, or remove it.")
    with _reading(path):
        stamps = tuple((stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, files))
    return _checked(path, tuple(files), stamps)


def contents(folder: Path, suffixes: tuple[str, ...] | None = None) -> list[Path]:
    """Returns what a folder holds, less hidden files and what unpacking an archive leaves."""
    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(path for path in shown if suffixes is None or path.suffix.lower() in suffixes)


def by_number(path: Path) -> list[Any]:
    """A key for sorting that puts "2.jpg" before "10.jpg"."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


@functools.lru_cache(maxsize=1024)
def _checked(path: Path, files: tuple[Path, ...], sizes_and_times: object) -> Video:
    return _Images(path, files) if path.is_dir() else _File(path)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Pillow and FFmpeg each have many kinds
        reason = getattr(error, "strerror", None) or re.sub(" <_io.*", "", str(error))
        raise ValueError(f"Cannot read {str(path)!r}: {reason}. Copy or download it again, or remove it.") from None


class _Images(Video):
    def __init__(self, folder: Path, files: tuple[Path, ...]) -> None:
        from PIL import Image

        digest = hashlib.sha256()
        for file in files:
            with _reading(file), Image.open(io.BytesIO(data := file.read_bytes())) as image:
                if not data.endswith(_END_OF_JPEG):  # else it is whole, and decoding thousands would take long
                    image.load()
            digest.update(data)
        super().__init__(folder.name, len(files), digest.hexdigest())
        self._files = files

    def frames(self, indices: range) -> Iterator[Array]:
        from PIL import Image, ImageOps

        for file in self._files[indices.start : indices.stop]:
            with _reading(file), Image.open(file) as stored:
                image = ImageOps.exif_transpose(stored)
                # Of 16 bits of grey, `convert` would clip all but the darkest to white.
                shown = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if image.mode[0] == "I" else image
                pixels = np.asarray(shown if shown.mode == "RGB" else shown.convert("RGB"))
            yield pixels


class _File(Video):
    """Frames are found by their times. An AVI file has no true ones, so its frames are counted from the start."""

    run_length = 256
    _keyframes: Sequence[int] = ()  # their times

    def __init__(self, path: Path) -> None:
        versions.require("av", "14.1", "Reading a video file the right way up")
        self._path = path
        with self._opened() as stream:
            packets = _whole_packets(stream)
            is_timed = stream.container.format.name != "avi" and all(packet.time is not None for packet in packets)
        self._times = sorted({packet.time for packet in packets if packet.is_shown}) if is_timed else []
        self._keyframes = sorted(packet.time for packet in packets if packet.is_keyframe and is_timed)
        with self._opened() as stream:
            length = len(self._times) or sum(1 for _ in stream.container.decode(stream))
        super().__init__(path.stem, length, digest(path))
        list(self.frames(range(1)))

    def frames(self, indices: range) -> Iterator[Array]:
        from av.video.reformatter import VideoReformatter

        with self._opened() as stream:
            if self._times:
                decoded = self._at_times(stream, self._times[indices.start : indices.stop])
            else:
                decoded = itertools.islice(stream.container.decode(stream), indices.start, indices.stop)
            converter = VideoReformatter()  # a frame's own would keep its threads until the frame is collected
            for frame in decoded:
                yield np.rot90(converter.reformat(frame, format="rgb24").to_ndarray(), frame.rotation // 90)

    def _at_times(self, stream: Any, times: Sequence[int]) -> Iterator[Any]:
        """A time for which the decoder gives nothing, as at the edge of a trimmed video, gets the next frame."""
        # With reordered frames, seeking to a keyframe can land on the next, so this begins one further back.
        if (keyframe := bisect.bisect_right(self._keyframes, times[0]) - 2) > 0:
            stream.container.seek(self._keyframes[keyframe], stream=stream)
        decoded = stream.container.decode(stream)
        if (frame := next(decoded, None)) is None:
            raise ValueError("none of its frames can be decoded")
        for time in times:
            while frame.pts < time and (following := next(decoded, None)):
                frame = following
            yield frame

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        import av

        # From an open file, since FFmpeg would take a name with a colon for a protocol.
        with _reading(self._path), self._path.open("rb") as file, av.open(file, "r") as container:
            if not container.streams.video:
                raise ValueError("it has no video in it")
            stream = container.streams.video[0]
            stream.thread_count = 1  # a forked child that collects the decoder would wait for ever for its threads
            yield stream


class _Packet(NamedTuple):
    time: Any
    is_shown: bool
    is_keyframe: bool


def _whole_packets(stream: Any) -> list[_Packet]:
    """Returns what a video stream holds, or raises if the file ends before the time that its header gives."""
    container, packets, end, longest = stream.container, [], 0.0, 0.0
    for packet in (packet for packet in container.demux() if packet.size):
        if packet.is_corrupt:
            raise ValueError("it is cut short or damaged")
        if packet.stream.index == stream.index:
            packets.append(_Packet(packet.pts, not packet.is_discard, packet.is_keyframe))
        seconds = float((packet.duration or 0) * packet.time_base)
        end = max(end, float((packet.pts or packet.dts or 0) * packet.time_base) + seconds)
        longest = max(longest, seconds)
    is_avi = container.format.name == "avi"  # whose duration FFmpeg shortens to what is there
    declared = float(stream.frames * stream.time_base) if is_avi else (container.duration or 0) / 1e6
    has_every_frame = 0 < stream.frames <= len(packets)  # not every kind of file counts them
    if not packets or (not has_every_frame and end < declared - max(2 * longest, _SLACK_SECONDS)):
        raise ValueError("it is cut short or damaged")
    return packets
