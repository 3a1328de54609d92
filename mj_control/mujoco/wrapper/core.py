"""MjModel and MjData. Each passes MuJoCo's fields through; `ptr` is the structure that `mujoco.mj_*` takes."""

import contextlib
import copy
import errno
import os
import weakref
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import mujoco
import numpy as np

from mj_control import versions
from mj_control.mujoco import fields
from mj_control.mujoco.callbacks import callback_context as callback_context
from mj_control.mujoco.callbacks import set_callback as set_callback
from mj_control.mujoco.source import Source, load
from mj_control.mujoco.timers import enable_timer as enable_timer
from mj_control.rendering.scene import MjvCamera as MjvCamera
from mj_control.rendering.scene import MjvFigure as MjvFigure
from mj_control.rendering.scene import MjvOption as MjvOption
from mj_control.rendering.scene import MjvPerturb as MjvPerturb
from mj_control.rendering.scene import MjvScene as MjvScene
from mj_control.utils import files, validation
from mj_control.utils.arrays import Array

Assets = Mapping[str, bytes | str] | None
Kind = Any  # of element: text such as "joint", or a mujoco.mjtObj

_KINDS = {mujoco.mju_type2Str(kind): kind for kind in mujoco.mjtObj.__members__.values() if mujoco.mju_type2Str(kind)}
_SHORT_NAMES = {"joint": "jnt", "camera": "cam", "material": "mat", "texture": "tex", "equality": "eq", "xbody": "body"}
_DISABLE_FLAGS = {
    name.removeprefix("mjDSBL_").lower(): int(flag)
    for name, flag in mujoco.mjtDisableBit.__members__.items()
    if name.startswith("mjDSBL_")
}

_last_parsed: tuple[Source, "weakref.ref[MjModel]"] | None = None


class Error(ValueError):
    """The model has no such element."""


class _Struct:
    """Passes reads and writes on to `ptr`."""

    _fixed: ClassVar[Container[str]]  # members that never move, so that one look-up serves for good
    ptr: Any

    def __getattr__(self, name: str) -> Any:
        if name == "ptr" or name.startswith("__"):
            raise AttributeError(name)
        value = getattr(self._holder(name), name)
        if name in self._fixed:
            vars(self)[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._holder(name), name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self.ptr)})

    def __copy__(self) -> Any:
        return self.copy()

    def _holder(self, name: str) -> Any:
        return self.ptr


class MjModel(_Struct):
    """A compiled model."""

    _fixed = frozenset(fields.MODEL_EXTENTS) - {"tex_data"} | {"opt", "vis", "stat"}
    source: Source | None
    shares_textures: bool
    has_used_textures: bool = False  # whether any of their fields has been asked for

    def __init__(self, model_ptr: Any, source: Source | None = None, shares_textures: bool = False) -> None:
        vars(self).update(ptr=model_ptr, source=source, shares_textures=shares_textures, _names={})

    @classmethod
    def from_xml_string(cls, xml_string: str | bytes, assets: Assets = None) -> "MjModel":
        text = xml_string.decode("utf-8-sig") if isinstance(xml_string, bytes) else xml_string
        return cls._parse(Source(text, _frozen(assets)))

    @classmethod
    def from_xml_path(cls, xml_path: str | os.PathLike[str], assets: Assets = None) -> "MjModel":
        return cls._parse(Source(None, _frozen(assets), os.path.abspath(xml_path)))

    @classmethod
    def from_binary_path(cls, binary_path: str | os.PathLike[str]) -> "MjModel":
        return cls(mujoco.MjModel.from_binary_path(os.fspath(binary_path)))

    @classmethod
    def from_byte_string(cls, byte_string: bytes) -> "MjModel":
        """Loads what `to_bytes` returned."""
        return cls(mujoco.MjModel.from_binary_path("model.mjb", {"model.mjb": bytes(byte_string)}))

    @classmethod
    def _parse(cls, source: Source) -> "MjModel":
        global _last_parsed
        ptr, source, shares_textures = load(source)
        model = cls(ptr, source, shares_textures)
        if not shares_textures:  # those that do are ours: a batch's rows, and what a seeded reset builds
            _last_parsed = source, weakref.ref(model)
        return model

    def to_bytes(self) -> bytes:
        """Returns the model as it is now, in MuJoCo's binary format, which only the same version of MuJoCo reads."""
        buffer = np.empty(mujoco.mj_sizeModel(self.ptr), np.uint8)
        mujoco.mj_saveModel(self.ptr, None, buffer)
        return buffer.tobytes()

    def save_binary(self, binary_path: str | os.PathLike[str]) -> None:
        """Writes `to_bytes()` to a file."""
        Path(binary_path).parent.stat()  # a missing folder is an error here
        files.write(binary_path, self.to_bytes())

    @property
    def name(self) -> str:
        return str(self.ptr.names.partition(b"\0")[0].decode())

    @property
    def textured(self) -> Any:
        """The structure that holds this model's textures: `ptr`, except in a batch, whose rows share theirs."""
        return self.source.textured if self.source and self.shares_textures else self.ptr

    def copy(self) -> "MjModel":
        return MjModel(copy.copy(self.ptr), self.source, self.shares_textures)

    def name2id(self, name: str, object_type: Kind) -> int:
        kind = _as_kind(object_type)
        index: int = mujoco.mj_name2id(self.ptr, kind, name)
        if index < 0:
            raise Error(validation.unknown(mujoco.mju_type2Str(kind), name, self.names_of(kind)))
        return index

    def id2name(self, object_id: int, object_type: Kind) -> str:
        """Returns an element's name, or "" if it has none."""
        return mujoco.mj_id2name(self.ptr, _as_kind(object_type), object_id) or ""

    def names_of(self, object_type: Kind, *types: Any) -> tuple[str, ...]:
        """Returns the names of all elements of a kind in id order, or only of the joints or sensors of these types."""
        key = (object_type, types)
        if key not in self._names:
            word = mujoco.mju_type2Str(_as_kind(object_type))
            short = _SHORT_NAMES.get(word, word)
            ids = range(len(getattr(self.ptr, f"name_{short}adr", ())))
            chosen = np.isin(getattr(self.ptr, f"{short}_type"), list(map(int, types))) if types else None
            self._names[key] = tuple(self.id2name(i, word) for i in ids if chosen is None or chosen[i])
        return self._names[key]

    @contextlib.contextmanager
    def disable(self, *flags: Any) -> Iterator[None]:
        """Switches features off for the block, each as text such as "gravity" or as a mujoco.mjtDisableBit."""
        before = disabled = copy.copy(self.opt.disableflags)
        for flag in flags:
            if isinstance(flag, str) and flag not in _DISABLE_FLAGS:
                raise ValueError(validation.unknown("flag", flag, _DISABLE_FLAGS))
            disabled = disabled | (_DISABLE_FLAGS[flag] if isinstance(flag, str) else int(flag))
        self.opt.disableflags = disabled
        try:
            yield
        finally:
            self.opt.disableflags = before

    def __reduce__(self) -> tuple[Any, ...]:
        return MjModel, (self.ptr, self.source, self.shares_textures)

    def textures_were_touched(self) -> bool:
        """Returns whether `tex_data` has been handed out since this was last asked, and so may have been edited."""
        return bool(vars(self).pop("_textures_touched", False))

    def _holder(self, name: str) -> Any:
        if not name.startswith("tex_") and name not in ("tex", "texture"):
            return self.ptr
        vars(self)["has_used_textures"] = True
        if name in ("tex_data", "tex", "texture"):
            vars(self)["_textures_touched"] = True
        return self.textured


class MjData(_Struct):
    """The state of a simulation, and all that MuJoCo derives from it."""

    _fixed = frozenset(fields.DATA_EXTENTS)
    model: MjModel

    def __init__(self, model_or_data: MjModel | Any, ptr: Any = None) -> None:
        """Makes new data for a model, or wraps a `mujoco.MjData` together with its model."""
        model = model_or_data
        if isinstance(model_or_data, mujoco.MjData):
            model, ptr = MjModel(model_or_data.model), model_or_data
        vars(self).update(model=model, ptr=mujoco.MjData(model.ptr) if ptr is None else ptr)

    def copy(self, share_model: bool = False) -> "MjData":
        return self._copy_onto(self.model if share_model else self.model.copy())

    def object_velocity(self, object_id: int | str, object_type: Kind, local_frame: bool = False) -> Array:
        """Returns an element's linear and angular velocity, shape (2, 3), in the world's axes or in its own."""
        if isinstance(object_id, str):
            object_id = self.model.name2id(object_id, object_type)
        velocity = np.empty(6)
        mujoco.mj_objectVelocity(self.model.ptr, self.ptr, _as_kind(object_type), object_id, velocity, local_frame)
        return velocity.reshape(2, 3)[::-1]

    def contact_force(self, contact_id: int) -> Array:
        """Returns a contact's force and torque, shape (2, 3), in its own frame, whose first axis is the normal."""
        if not 0 <= contact_id < self.ncon:
            raise ValueError(f"There is no contact {contact_id}: there are {self.ncon} at present.")
        # After a step the contacts are new and the forces old, so solve again.
        mujoco.mj_fwdActuation(self.model.ptr, self.ptr)
        mujoco.mj_fwdAcceleration(self.model.ptr, self.ptr)
        mujoco.mj_fwdConstraint(self.model.ptr, self.ptr)
        wrench = np.empty(6)
        mujoco.mj_contactForce(self.model.ptr, self.ptr, contact_id, wrench)
        return wrench.reshape(2, 3)

    def __deepcopy__(self, memo: dict[int, Any]) -> "MjData":
        return self._copy_onto(copy.deepcopy(self.model, memo))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_data, (self.ptr, self.model.source, self.model.shares_textures)

    def _copy_onto(self, model: MjModel) -> "MjData":
        twin = MjData(model)
        versions.copy_data(twin.ptr, model.ptr, self.ptr)
        return twin


def save_last_parsed_model_to_xml(xml_path: str | os.PathLike[str], check_model: MjModel | None = None) -> None:
    """Writes the model that was last loaded from MJCF, with its present numbers if it is still in use.

    Args:
        xml_path: The file to write.
        check_model: The model that you take to be that one. If it is not, this raises a ValueError.
    """
    if _last_parsed is None:
        raise ValueError("No model has been loaded from MJCF yet, so there is none to save.")
    source, model = _last_parsed[0], _last_parsed[1]()
    if check_model is not None and check_model is not model:
        raise ValueError("check_model is not the model that was last loaded from MJCF. Load it again, then save it.")
    compiled = source.compile()  # MuJoCo saves the last MJCF that it parsed, which may since be another
    with files.replacing(xml_path) as draft:
        mujoco.mj_saveLastXML(os.fspath(draft), compiled if model is None else model.ptr)
        if not files.is_stream(draft) and not draft.read_bytes().endswith(b"</mujoco>\n"):  # MuJoCo would not say
            raise OSError(errno.ENOSPC, "the file was cut short")


def get_schema() -> str:
    """Returns MJCF's elements and their attributes, as text."""
    return mujoco.mj_printSchema(False, False)


def _unpickle_data(ptr: Any, source: Source | None, shares_textures: bool) -> MjData:
    return MjData(MjModel(ptr.model, source, shares_textures), ptr)  # MuJoCo pickles the model with the data


def _as_kind(object_type: Kind) -> Any:
    if not isinstance(object_type, str):
        return object_type
    if object_type not in _KINDS:
        raise Error(validation.unknown("kind of element", object_type, _KINDS))
    return _KINDS[object_type]


def _frozen(assets: Assets) -> tuple[tuple[str, bytes], ...]:
    return tuple((name, file.encode() if isinstance(file, str) else file) for name, file in (assets or {}).items())
