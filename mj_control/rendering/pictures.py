"""Pictures that are costly to get, such as the frames of videos. Each is prepared once, and then shared."""

import collections
import functools
import os
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, Protocol

from mj_control.rendering.raycast import images
from mj_control.utils import memory, validation, warning, workers
from mj_control.utils.arrays import Array

CACHE_VARIABLE = "MJ_CONTROL_PICTURE_CACHE_MB"
_DEFAULT_MEGABYTES = 1500
_AHEAD_BYTES = 64_000_000  # of pictures that are prepared because they come cheaply with the one that is needed
_OVERHEAD_BYTES = 2000  # of Python's objects, for each picture


class Picture(Protocol):
    """Stands for some pixels. Equal pictures have equal pixels."""

    def __hash__(self) -> int: ...

    @property
    def source(self) -> Hashable:
        """What it is read from. One thread at a time reads from each."""

    def read(self, most: int) -> Iterator[tuple["Picture", Array]]:
        """Yields itself with its pixels, uint8 (height, width, 3), and may yield others: up to `most` in all."""


class Stretched(NamedTuple):
    """A picture at another size."""

    original: Picture
    height: int
    width: int

    @property
    def source(self) -> Hashable:
        return self.original.source

    def read(self, most: int) -> Iterator[tuple[Picture, Array]]:
        for picture, pixels in self.original.read(most):
            yield self._replace(original=picture), images.stretched(pixels, self.height, self.width)


class _Cache:
    """Drops what has been unused for the longest once it is full."""

    def __init__(self) -> None:
        self.nbytes = 0
        self._entries: collections.OrderedDict[Hashable, Any] = collections.OrderedDict()
        self._lock = workers.Lock()
        self._has_warned = False

    def get(self, key: Hashable) -> Any:
        with self._lock:
            entry = self._entries.get(key)
            if entry is not None:
                self._entries.move_to_end(key)
            return entry

    def put(self, key: Hashable, entry: Any) -> None:
        limit = cache_limit()
        with self._lock:
            if self._entries.setdefault(key, entry) is entry:
                self.nbytes += entry.nbytes + _OVERHEAD_BYTES
            is_full = self.nbytes > limit
            while self.nbytes > limit:
                self.nbytes -= self._entries.popitem(last=False)[1].nbytes + _OVERHEAD_BYTES
        if is_full and not self._has_warned:
            self._has_warned = True
            warning.warn(
                f"The videos' frames have filled their {limit // 10**6:,} MB of memory, so some will be decoded again, "
                f"which is slower. Set {CACHE_VARIABLE} to allow more."
            )


_cache = _Cache()
_reading = [workers.Lock() for _ in range(64)]


def cache_limit() -> int:
    """Returns the most bytes that this process keeps of prepared pictures."""
    setting = os.environ.get(CACHE_VARIABLE, "").strip() or str(_default_megabytes())
    return 10**6 * validation.check_int(CACHE_VARIABLE, int(setting) if setting.isdecimal() else setting, 0)


@functools.cache
def _default_megabytes() -> int:
    """Leaves most of a small job's memory to its agent."""
    return min([_DEFAULT_MEGABYTES, *(limit.free // 3 // 10**6 for limit in memory.limits())])


def prepared(picture: Picture, nbytes: int, prepare: Callable[..., Any] | None = None, *arguments: Hashable) -> Any:
    """Returns `prepare(pixels, *arguments)`, or the pixels, which take about `nbytes`. Do not write into the result."""
    result = _cache.get((picture, prepare, arguments))
    if result is not None:
        return result
    with _reading[hash(picture.source) % len(_reading)]:
        result = _cache.get((picture, prepare, arguments))
        if result is None:  # and no other thread has read it meanwhile
            for each, pixels in picture.read(max(1, min(_AHEAD_BYTES, cache_limit() // 16) // nbytes)):
                entry = prepare(pixels, *arguments) if prepare else pixels
                _cache.put((each, prepare, arguments), entry)
                result = entry if each == picture else result
    return result
