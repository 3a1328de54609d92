"""Compiling MJCF, with its textures or without."""

import contextlib
import contextvars
import copy
import dataclasses
import functools
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
from lxml import etree

from mj_control import rendering, versions
from mj_control.mujoco import callbacks

_FILE = re.compile(r"""\bfile\w*\s*=\s*(["'])(.*?)\1""", re.DOTALL)
_shared_sources: contextvars.ContextVar[dict["Source", "Source"] | None] = contextvars.ContextVar(
    "shared_sources", default=None
)


@dataclasses.dataclass(frozen=True)
class Source:
    """The MJCF of a model: text with its assets, or the path of a file. Its assets may hold that file too."""

    text: str | None = None
    assets: tuple[tuple[str, bytes], ...] = ()
    path: str | None = None

    @callbacks.without_python()
    def compile(self) -> Any:
        return versions.model_from(self.text, self.path, dict(self.assets))

    def compile_spec(self, spec: Any) -> Any:
        """Compiles what `spec_without_textures` returned, edited or not."""
        return versions.compile_spec(spec, dict(self.assets))

    def spec_without_textures(self) -> Any:
        """Returns the MjSpec with every texture cut to one texel. Ids and physics stay the same."""
        spec = versions.spec_from(self.text, self.path, dict(self.assets))
        for texture in spec.textures:
            texture.builtin, texture.mark = mujoco.mjtBuiltin.mjBUILTIN_FLAT, mujoco.mjtMark.mjMARK_NONE
            texture.file, texture.cubefiles, texture.nchannel = "", [""] * 6, 3
            texture.width = texture.height = 1
        return spec

    @functools.cached_property
    def textured(self) -> Any:
        """The whole model, compiled on first use, from which the rows of a batch take their textures."""
        return self.compile()

    @functools.cached_property
    def renderer(self) -> rendering.Renderer:
        """Draws every model that has left its textures here."""
        return rendering.Renderer(self.textured)

    @functools.cached_property
    @callbacks.without_python()
    def untextured(self) -> Any:
        return self.compile_spec(self.spec_without_textures())

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.text, self.assets, self.path)  # without the compiled models

    def __deepcopy__(self, memo: dict[int, Any]) -> "Source":
        return self


@contextlib.contextmanager
def shared_textures() -> Iterator[None]:
    """Models that are loaded in this block leave their textures with their Source.

    Textures are nearly all of a model's 12 MB and of the time that it takes to compile, and a batch needs many models.
    """
    token = _shared_sources.set({})
    try:
        yield
    finally:
        _shared_sources.reset(token)


def load(source: Source) -> tuple[Any, Source, bool]:
    """Returns a new MjModel, its Source, and whether its textures were left with that Source."""
    shared = _shared_sources.get()
    if shared is None:
        model = _compile_or_copy(source) if _is_self_contained(source) else source.compile()
        return model, _with_files(source, only_mjcf=True), False
    source = _with_files(source, only_mjcf=False)
    source = shared.setdefault(source, source)
    if len(shared) > 16:  # every row has MJCF of its own, so there is nothing to gain from keeping them
        del shared[source]
        return copy.copy(source).untextured, source, True
    return copy.copy(source.untextured), source, True


def _compile_or_copy(source: Source) -> Any:
    """A copy takes a twentieth of the time of compiling. A model takes 15 MB, so it is kept only on its second load."""
    return copy.copy(_recently_compiled(source)) if next(_recent_loads(source)) else source.compile()


@functools.lru_cache(maxsize=2)
def _recent_loads(source: Source) -> Iterator[int]:
    return itertools.count()


@functools.lru_cache(maxsize=2)
def _recently_compiled(source: Source) -> Any:
    return source.compile()


def _is_self_contained(source: Source) -> bool:
    """Returns whether it is only text, so that compiling it again could find no file changed."""
    if source.text is None or not all(name.endswith(".xml") for name, _ in source.assets):
        return False
    given = {Path(name).name for name, _ in source.assets}
    texts = [os.fsdecode(source.text), *(os.fsdecode(contents) for _, contents in source.assets)]
    return all(Path(name).name in given for text in texts for _, name in _FILE.findall(text))


def _with_files(source: Source, only_mjcf: bool) -> Source:
    """Reads the files now. By the time that they are compiled again, they may have changed or gone."""
    if source.path is None or not Path(source.path).is_file():
        return source
    main, given = Path(source.path), {Path(name).name for name, _ in source.assets}
    files, waiting, others, folders = {main: main.read_bytes()}, [main], [], {""}
    for path in waiting:  # which grows meanwhile
        root = etree.fromstring(files[path] or b" ", etree.XMLParser(recover=True, resolve_entities=False))
        for element in () if root is None else root.iter(etree.Element):
            folders.update(element.get(name, "") for name in ("meshdir", "texturedir", "assetdir"))
            names = [name for key, name in element.attrib.items() if key.startswith("file")]
            for name, home in itertools.product(names, (main.parent, path.parent)):
                if element.tag != "include":
                    others.append((home, name))
                elif home / name not in files and (home / name).is_file() and Path(name).name not in given:
                    files[home / name] = (home / name).read_bytes()
                    waiting.append(home / name)
    paths = {home / folder / name for home, name in others for folder in folders if not only_mjcf}
    files |= {path: path.read_bytes() for path in sorted(paths) if path.is_file() and path.name not in given}
    by_name = {os.path.normpath(path): contents for path, contents in files.items()}
    return dataclasses.replace(source, assets=(*source.assets, *by_name.items()))
