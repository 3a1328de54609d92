"""Reading videos: folders of images, and video files. Each is checked when it is opened."""

import abc
import contextlib
import functools
import hashlib
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mj_control.utils.vectors import Array

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi")
_END_OF_JPEG = b"\xff\xd9"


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
        from PIL import Image

        for file in self._files[indices.start : indices.stop]:
            with _reading(file), Image.open(file) as image:
                pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
            yield pixels


class _File(Video):
    run_length = 256

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._opened() as stream:
            packets = [(p.pts, p.is_discard, p.is_corrupt) for p in stream.container.demux(stream) if p.size]
            if len(packets) < stream.frames or any(corrupt for *_, corrupt in packets):
                raise ValueError("it is cut short or damaged")
            if not packets or any(time is None for time, *_ in packets):
                raise ValueError("it has no frames with times, as an .mp4 would")
        self._times = sorted(time for time, discarded, _ in packets if not discarded)
        with path.open("rb") as file:
            super().__init__(path.stem, len(self._times), hashlib.file_digest(file, "sha256").hexdigest())
        list(self.frames(range(1)))

    def frames(self, indices: range) -> Iterator[Array]:
        wanted = self._times[indices.start : indices.stop][::-1]
        with self._opened() as stream:
            if indices.start:
                stream.container.seek(wanted[-1], stream=stream)
            for frame in stream.container.decode(stream):
                if frame.pts == wanted[-1]:
                    yield frame.to_ndarray(format="rgb24")
                    wanted.pop()
                if not wanted:
                    return
            raise ValueError(f"frame {indices.stop - len(wanted)} cannot be decoded")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        import av

        # From an open file, since FFmpeg would take a name with a colon for a protocol.
        with _reading(self._path), self._path.open("rb") as file, av.open(file, "r") as container:
            if not container.streams.video:
                raise ValueError("it has no video in it")
            yield container.streams.video[0]
