"""One MuJoCo simulation."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import mujoco
import numpy as np
import numpy.typing as npt
from typing_extensions import Self

from mj_control import rendering
from mj_control.mujoco import axes, compiling, fields, index, timers
from mj_control.mujoco.divergence import WarningCheck
from mj_control.mujoco.replayable import Replayable
from mj_control.mujoco.wrapper.core import Assets, MjData, MjModel
from mj_control.rendering import scene
from mj_control.rendering.opengl import Contexts
from mj_control.rendering.scenery import NO_SCENERY, Scenery, Write, write_into
from mj_control.rl import control
from mj_control.rl.interfaces import CompiledHooks, Task
from mj_control.utils import migrating
from mj_control.utils.batching import batched
from mj_control.utils.frozen import Links
from mj_control.utils.vectors import Array, join

_RK4 = int(mujoco.mjtIntegrator.mjINT_RK4)
_ACTUATION = int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
_CLOCK = timers.clock
# Methods of dm_control's Physics that we could not call: here, rendering needs no context of the simulation's own.
_NEVER_CALLED = ("_make_rendering_contexts", "_free_rendering_contexts")


@batched
class Physics(Replayable):
    """A model and its data. Subclasses name the physical quantities of a domain.

    Attributes:
        model: Every field of MuJoCo's mjModel, writable in place.
        data: Every field of mjData, likewise.
        named: `named.model` and `named.data` are the same arrays, indexed by the names of elements.
        scenery: What `show` was last given.
        is_traced: Whether the arrays are JAX's or symbols, whose values cannot be looked at.
    """

    model: MjModel
    data: MjData
    named: index.NamedIndexStructs
    scenery: Scenery = NO_SCENERY
    is_traced = False
    _under_scenery: Sequence[Write] = ()
    _renderer: rendering.Renderer | None = None
    _raises_errors = True
    not_saved: ClassVar[tuple[str, ...]] = (
        *("named", "_warning_check", "_for_step", "_renderer", "_raises_errors", "scenery", "_under_scenery"),
    )

    def __init__(self, data: MjData) -> None:
        self._reload_from_data(data)

    @classmethod
    def from_model(cls, model: MjModel | Any) -> Self:
        return cls(MjData(model if isinstance(model, MjModel) else MjModel(model)))

    @classmethod
    def from_xml_string(cls, xml_string: str | bytes, assets: Assets = None) -> Self:
        """Compiles MJCF. `assets` maps the names of the files that it refers to to their contents."""
        return cls.from_model(MjModel.from_xml_string(xml_string, assets))

    @classmethod
    def from_xml_path(cls, file_path: str | os.PathLike[str]) -> Self:
        return cls.from_model(MjModel.from_xml_path(file_path))

    @classmethod
    def from_binary_path(cls, file_path: str | os.PathLike[str]) -> Self:
        return cls.from_model(MjModel.from_binary_path(file_path))

    @classmethod
    def from_byte_string(cls, byte_string: bytes) -> Self:
        """Loads what `model.to_bytes()` returned."""
        return cls.from_model(MjModel.from_byte_string(byte_string))

    def reload_from_xml_string(self, xml_string: str | bytes, assets: Assets = None) -> None:
        """Replaces the model and the data. Arrays taken from the old ones no longer follow the simulation."""
        self._reload_from_model(MjModel.from_xml_string(xml_string, assets))

    def reload_from_xml_path(self, file_path: str | os.PathLike[str]) -> None:
        self._reload_from_model(MjModel.from_xml_path(file_path))

    def _reload_from_model(self, model: MjModel) -> None:
        self._reload_from_data(MjData(model))

    def _reload_from_data(self, data: MjData) -> None:
        if data is vars(self).get("data"):  # as in a copy
            return
        self.show(NO_SCENERY)
        self._attach(data)
        self._carry_edits_over()
        with contextlib.suppress(control.PhysicsError):  # as at a reset, the default state need not be valid
            self.after_reset()

    def _attach(self, data: MjData) -> None:
        self.model, self.data = data.model, data
        self.named = index.index_by_name(data.model, data)
        self._warning_check = WarningCheck(data.ptr.warning.number)
        self._for_step = data.model.ptr, data.ptr, data.model.opt  # one look-up in place of six
        self._renderer = self._model_watcher = self._spare_data = None

    def linked_parts(self) -> Links:
        model, data = self.model, self.data
        parts = {"model": model, "model.ptr": model.ptr, "model.opt": model.opt, "data": data, "data.ptr": data.ptr}
        parts |= {"named": self.named, "named.model": self.named.model, "named.data": self.named.data}
        return Links(parts, self._arrays_by_name)

    def _arrays_by_name(self) -> dict[str, Array]:
        options = {f"opt.{name}": getattr(self.model.opt, name) for name in fields.OPTIONS}
        arrays = {name: getattr(self.model.ptr, name) for name in fields.MODEL_EXTENTS} | options
        arrays |= {f"data.{name}": getattr(self.data.ptr, name) for name in (*fields.DATA_EXTENTS, "energy")}
        return {name: array for name, array in arrays.items() if isinstance(array, np.ndarray)}

    # Advancing.

    def set_control(self, control: npt.ArrayLike) -> None:
        """Copies `control` into `data.ctrl`. A scalar fills every entry."""
        try:
            self.data.ctrl[...] = control
        except ValueError:
            raise ValueError(
                f"The action has shape {np.shape(control)}, but the actuators take shape {self.data.ctrl.shape}."
            ) from None

    def step(self, nstep: int = 1) -> None:
        """Advances by `nstep` time steps, and raises a PhysicsError if the simulation diverges."""
        with self.check_invalid_state():
            if clears_clock := _CLOCK[0] == timers.unwanted:  # `timers.switch_off_unless_wanted`, without the call
                _CLOCK[0] = 0
            try:
                if self.legacy_step:
                    self._step_with_up_to_date_position_velocity(nstep)
                else:
                    mujoco.mj_step(self.model.ptr, self.data.ptr, nstep)
            except mujoco.FatalError as error:  # as when the solver meets a matrix that has lost its rank
                raise control.PhysicsError(f"The simulation is invalid: {error}") from None
            finally:
                if clears_clock:
                    _CLOCK[0] = timers.BINDINGS_CLOCK

    def _step_with_up_to_date_position_velocity(self, nstep: int = 1) -> None:
        """mj_step is mj_step1 then mj_step2. Ending on the first half updates poses and sensors for free."""
        model, data, options = self._for_step
        if options.integrator == _RK4:
            mujoco.mj_step(model, data, nstep)
        else:
            mujoco.mj_step2(model, data)
            if nstep > 1:
                mujoco.mj_step(model, data, nstep - 1)
        mujoco.mj_step1(model, data)

    def compile_hooks(self, task: Task, flat_observation: bool) -> CompiledHooks | None:
        return compiling.compile_hooks(task, self, flat_observation)

    def with_arrays(self, model: Any, data: Any, row_axis: Callable[[Any], axes.Axis]) -> Self:
        """Returns a twin for tracing, whose quantities come from these stand-ins."""
        twin = object.__new__(type(self))
        named = index.NamedIndexStructs(
            index.StructIndexer(model, fields.MODEL_EXTENTS, row_axis),
            index.StructIndexer(data, fields.DATA_EXTENTS, row_axis),
        )
        vars(twin).update(self.__getstate__(), model=model, data=data, named=named, is_traced=True)
        return twin

    def forward(self) -> None:
        """Recomputes everything that derives from the state, without advancing."""
        with self.check_invalid_state():
            timers.switch_off_unless_wanted()
            try:
                mujoco.mj_forward(self.model.ptr, self.data.ptr)
            finally:
                timers.switch_back()

    def reset(self, keyframe_id: int | None = None) -> None:
        """Returns to the model's default state, or to one of its keyframes."""
        if keyframe_id is None:
            mujoco.mj_resetData(self.model.ptr, self.data.ptr)
        elif 0 <= keyframe_id < self.model.nkey:
            mujoco.mj_resetDataKeyframe(self.model.ptr, self.data.ptr, keyframe_id)
        else:
            raise ValueError(f"There is no keyframe {keyframe_id}: the model has {self.model.nkey}.")
        self._forward_without_actuation()

    def after_reset(self) -> None:
        """Runs `forward` with the actuators off, since no action has been chosen yet."""
        self._forward_without_actuation()

    def _forward_without_actuation(self) -> None:
        options = self.model.opt
        before = options.disableflags
        options.disableflags = before | _ACTUATION
        try:
            self.forward()
        finally:
            options.disableflags = before

    # Divergence.

    def check_invalid_state(self) -> contextlib.AbstractContextManager[None]:
        """Raises a PhysicsError if MuJoCo warns of anything during the block."""
        return self._warning_check if self._raises_errors else WarningCheck(self._warning_check.counts, raises=False)

    @contextlib.contextmanager
    def suppress_physics_errors(self) -> Iterator[None]:
        """Within the block, what would be a PhysicsError is only logged."""
        before, self._raises_errors = self._raises_errors, False
        try:
            yield
        finally:
            self._raises_errors = before

    # The state. These return copies.

    def position(self) -> Array:
        return self.data.qpos.copy()

    def velocity(self) -> Array:
        return self.data.qvel.copy()

    def activation(self) -> Array:
        return self.data.act.copy()

    def control(self) -> Array:
        return self.data.ctrl.copy()

    def state(self) -> Array:
        """Returns positions, velocities and activations, end to end."""
        return join(*self._physics_state_items())

    def _physics_state_items(self) -> list[Array]:
        return [self.data.qpos, self.data.qvel, self.data.act]

    def get_state(self, sig: int | None = None) -> Array:
        """Returns `state()`, or the parts that `sig`, a mujoco.mjtState, selects."""
        if sig is None:
            return join(*self._physics_state_items())
        state = np.empty(mujoco.mj_stateSize(self.model.ptr, sig))
        mujoco.mj_getState(self.model.ptr, self.data.ptr, state, sig)
        return state

    def set_state(self, physics_state: npt.ArrayLike, sig: int | None = None) -> None:
        """Writes back what `get_state` returned. Call `forward` afterwards to update poses and sensors."""
        state, shape = np.asarray(physics_state, float), Physics.get_state(self, sig).shape
        if state.shape != shape:
            raise ValueError(f"The state has shape {state.shape}, but this simulation's has shape {shape}.")
        if sig is None:
            for item in self._physics_state_items():
                item[...], state = np.split(state, [item.shape[-1]], axis=-1)
        else:
            mujoco.mj_setState(self.model.ptr, self.data.ptr, state, sig)

    def time(self) -> float:
        return self.data.time

    def timestep(self) -> float:
        return self.model.opt.timestep

    def control_names(self) -> tuple[str, ...]:
        """Returns the name of the actuator that each entry of `data.ctrl` drives."""
        return tuple(self.named.data.ctrl.axes.row.labels(self.model.nu))

    def enable_profiling(self) -> None:
        """Makes MuJoCo keep times in `data.timer`. That holds for the whole process, and slows its steps a little."""
        timers.switch_on()

    # Rendering.

    def render(
        self,
        height: int = 240,
        width: int = 320,
        camera_id: int | str = -1,
        overlays: Sequence[rendering.TextOverlay] = (),
        depth: bool = False,
        segmentation: bool = False,
        scene_option: Any = None,
        render_flag_overrides: Mapping[str, bool] | None = None,
        scene_callback: Callable[[Any, Any], None] | None = None,
        renderer: str | None = None,
    ) -> Array:
        """Returns a camera's view: by default in colour, as uint8 of shape (height, width, 3).

        Args:
            height: In pixels.
            width: In pixels.
            camera_id: A camera's name or index, or -1 for the free camera.
            overlays: Text to draw on top.
            depth: Return distances along the camera's axis instead, as float32 metres of shape (height, width).
            segmentation: Return each pixel's (id, mujoco.mjtObj) instead, as int32. The sky is (-1, -1).
            scene_option: An MjvOption that chooses what is shown.
            render_flag_overrides: Effects to switch on or off, such as {"shadow": False}.
            scene_callback: Called with this physics and the MjvScene, just before that is drawn.
            renderer: "raycast", the built-in one, or "opengl", which gives dm_control's exact pixels. Without this or
                the variable MJ_CONTROL_RENDERER, the ray caster draws whatever it can, and OpenGL the rest.
        """
        frame_spec = rendering.FrameSpec(height, width, depth, segmentation, overlays, render_flag_overrides, renderer)
        camera = scene.make_camera(self.model.ptr, camera_id)
        callback = scene_callback and functools.partial(scene_callback, self)
        draw = self.get_renderer().render
        return draw(self.model.ptr, self.data.ptr, camera, frame_spec, scene_option, callback, None, self.scenery)

    def which_renderer(self, *args: Any, **kwargs: Any) -> str:
        """Returns "raycast" or "opengl": the renderer that `render` would use now, given these same arguments."""
        call = inspect.signature(Physics.render).bind(self, *args, **kwargs)
        call.apply_defaults()
        _, height, width, camera_id, overlays, depth, segmentation, option, flags, callback, renderer = call.args
        frame_spec = rendering.FrameSpec(height, width, depth, segmentation, overlays, flags, renderer)
        camera = scene.make_camera(self.model.ptr, camera_id)
        return self.get_renderer().choose(self.model.ptr, self.data.ptr, camera, frame_spec, option, callback)

    def refresh_assets(self) -> None:
        """Makes edits of textures and meshes show, in either renderer. All other edits show by themselves."""
        self.get_renderer().refresh_assets()

    def show(self, looks: Scenery) -> None:
        """Lays looks over the simulation, in place of the last. That is how the wrappers for distractions work."""
        if looks is not self.scenery:
            write_into(self._under_scenery, self.model, self.data)
            self.scenery, self._under_scenery = looks, write_into(looks.writes, self.model, self.data)

    @property
    def contexts(self) -> Contexts:
        """What uploads of textures, meshes and terrain go through, as in dm_control. Those need no OpenGL."""
        return self.get_renderer().contexts

    def free(self) -> None:
        """Releases what rendering holds. Garbage collection does so too."""
        if self._renderer and not self.model.shares_textures:  # a batch's rows have one renderer between them
            self._renderer.close()
        self._renderer = None

    def get_renderer(self) -> rendering.Renderer:
        """Returns what draws this simulation, which has been told of any edit of the textures."""
        if self._renderer is None:
            if unheard := [name for name in _NEVER_CALLED if hasattr(self, name)]:
                raise TypeError(
                    f"{type(self).__name__}.{unheard[0]} would never be called, since mj_control renders without it. "
                    "Remove it. To choose how OpenGL draws, set MUJOCO_GL and MJ_CONTROL_RENDERER=opengl."
                )
            shared = self.model.source if self.model.shares_textures else None
            self._renderer = shared.renderer if shared else rendering.Renderer(self.model.ptr)
        if self.model.textures_were_touched():
            self._renderer.look_for_edited_textures()
        return self._renderer

    # Copies.

    def copy(self, share_model: bool = False) -> Self:
        """Returns a simulation that continues exactly as this one would, on a model of its own or on this one's."""
        twin = object.__new__(type(self))
        twin.__setstate__({**self.__getstate__(), "data": self.data.copy(share_model)})
        twin._reload_from_data(twin.data)  # where a subclass renews what it keeps of the data
        return twin

    def __copy__(self) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        derived = ("model", "named", "_warning_check", "_for_step", "_renderer", "_model_watcher", "_spare_data")
        return {name: value for name, value in vars(self).items() if name not in derived}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrating.migration("snapshots.physics_of_format_1")(state) if "_ledger" in state else state)
        self._attach(self.data)
