"""Videos for tests, and the original's way to stretch a frame, written plainly."""

import numpy as np
from PIL import Image


def write_frames(folder, frames, name="{:05d}.png"):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames):
        Image.fromarray(np.asarray(frame, np.uint8)).save(folder / name.format(number))
    return folder


def stretched(image, height, width):
    values = image.astype(np.float32)
    for axis, length in ((1, width), (0, height)):
        size = values.shape[axis]
        places = (np.arange(length, dtype=np.float32) + 0.5) * (np.float32(size) / np.float32(length)) - 0.5
        before, after = (values.take(f(places).astype(int), axis, mode="clip") for f in (np.floor, np.ceil))
        values = before + (after - before) * (places - np.floor(places)).reshape(-1, *[1] * (2 - axis))
    return values.astype(np.uint8)
