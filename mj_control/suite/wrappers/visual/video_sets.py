"""Finding the videos that a benchmark shows, among the user's or the generated ones."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

from mj_control.rendering import footage
from mj_control.rendering.footage import Video
from mj_control.suite.wrappers.visual.generated_videos import GeneratedVideo
from mj_control.utils import validation

Location: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
T = TypeVar("T")

_TRAIN = """
    bear bmx-bumps boat boxing-fisheye breakdance-flare bus car-turn cat-girl classic-car color-run crossing dance-jump
    dancing disc-jockey dog-agility dog-gooses dogs-scale drift-turn drone elephant flamingo hike hockey horsejump-low
    kid-football kite-walk koala lady-running lindy-hop longboard lucia mallard-fly mallard-water miami-surf
    motocross-bumps motorbike night-race paragliding planes-water rallye rhino rollerblade schoolgirls scooter-board
    scooter-gray sheep skate-park snowboard soccerball stroller stunt surf swing tennis tractor-sand train tuk-tuk
    upside-down varanus-cage walking
"""
_VAL = """
    bike-packing blackswan bmx-trees breakdance camel car-roundabout car-shadow cows dance-twirl dog dogs-jump
    drift-chicane drift-straight goat gold-fish horsejump-high india judo kite-surf lab-coat libby loading mbike-trick
    motocross-jump paragliding-launch parkour pigs scooter-black shooting soapbox
"""
DAVIS = {"train": _TRAIN.split(), "val": _VAL.split()}  # the 2017 lists
_DAVIS_FRAMES = ("JPEGImages/480p", "DAVIS/JPEGImages/480p", "480p")
_GENERATED = {
    "train": range(60),
    "val": range(60, 90),
    "all": range(90),
    "video_easy": range(100, 110),
    "video_hard": range(200, 300),
}


class VideoSet(NamedTuple):
    """Videos in the order in which they are numbered, and a label that tells them from any others."""

    videos: tuple[Video, ...]
    label: str


def for_distracting(location: Location, split: str | Sequence[str] | None, count: int | None) -> VideoSet:
    """Returns the first `count` of a split. By default that is "train" for DAVIS, and "all" for other videos."""
    if isinstance(split, str) and split not in (*DAVIS, "all"):
        raise ValueError(f"{validation.unknown('split', split, (*DAVIS, 'all'))} Or give a list of videos' names.")
    if location is None:
        if not isinstance(split, str | None):
            raise ValueError("The generated videos have no names. Pass videos=, or the split 'train', 'val' or 'all'.")
        return _generated(split or "train", count)
    paths = _find(location, _DAVIS_FRAMES)
    by_name = {path.name if path.is_dir() else path.stem: path for path in paths}
    if split is None:
        is_folder_of_several = isinstance(location, str | os.PathLike) and len(paths) > 1
        is_mostly_davis = 2 * len(by_name.keys() & {*DAVIS["train"], *DAVIS["val"]}) > len(paths)
        split = "train" if is_folder_of_several and is_mostly_davis else "all"
    if split == "all":
        return _opened("own", _first(paths, count, location))
    names = _first(DAVIS[split] if isinstance(split, str) else list(split), count, split)
    if missing := [name for name in names if name not in by_name]:
        whose = f"DAVIS's {split} list" if isinstance(split, str) else "the split"
        raise FileNotFoundError(
            f"{str(paths[0].parent)!r} lacks {len(missing)} of the videos in {whose}, the first of them "
            f"{missing[0]!r}. Add them, or pass split='all' to use the videos that are there."
        )
    return _opened(f"DAVIS {split}" if isinstance(split, str) else "own", [by_name[name] for name in names])


def for_generalization(location: Location, mode: str) -> VideoSet:
    """Returns all of a folder's videos, or of its subfolder for the mode, in the order of their numbers."""
    if location is None:
        return _generated(mode, None)
    paths = _find(location, (mode, f"data/{mode}", f"src/env/data/{mode}"))
    return _opened("own", sorted(paths, key=footage.by_number) if isinstance(location, str | os.PathLike) else paths)


def _find(location: Location, usual_subfolders: Sequence[str]) -> list[Path]:
    """Returns a path for each video: those listed, those in a folder, or the one that was named."""
    is_list = not isinstance(location, str | os.PathLike)
    given = [location] if isinstance(location, str | os.PathLike) else location or ()
    paths = [Path(each).expanduser() for each in given]
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(
                f"There are no videos at {str(path)!r}, which does not exist. Correct the path, or leave it out to use "
                "generated videos."
            )
    if not paths or location == "":
        raise ValueError("videos is empty. Name a folder or a file, or leave it out to use generated videos.")
    if is_list or not paths[0].is_dir():
        return paths
    folder = next((paths[0] / name for name in usual_subfolders if (paths[0] / name).is_dir()), paths[0])
    # A link that leads nowhere is kept, so that it gets its error.
    found = [p for p in footage.contents(folder) if not p.is_file() or p.suffix.lower() in footage.VIDEO_SUFFIXES]
    if not found and not footage.contents(folder, footage.IMAGE_SUFFIXES):
        raise ValueError(
            f"The folder {str(folder)!r} has no videos. It should hold a folder of JPEG or PNG frames for each, or "
            f"files that end in {', '.join(footage.VIDEO_SUFFIXES)}."
        )
    return found or [folder]


def _first(videos: Sequence[T], count: int | None, where: object) -> Sequence[T]:
    if len(videos) < (count or 1):
        raise ValueError(
            f"{count or 'Some'} videos are needed, but there are only {len(videos)} in {str(where)!r}. Add more, or "
            "pass a lower num_videos."
        )
    return videos[:count]


def _generated(name: str, count: int | None) -> VideoSet:
    numbers = _first(_GENERATED[name], count, f"generated {name}")
    return VideoSet(tuple(map(GeneratedVideo, numbers)), f"generated {name}, {len(numbers)}")


def _opened(kind: str, paths: Sequence[Path]) -> VideoSet:
    videos = tuple(map(footage.open_video, paths))
    digest = hashlib.sha256(" ".join(video.digest for video in videos).encode()).hexdigest()[:8]
    return VideoSet(videos, f"{kind}, {len(videos)}, {digest}")
