"""The part of Physics that serves snapshots, seeded resets, changed parameters and fingerprints."""

import contextlib
import copy
import hashlib
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from mj_control.mujoco import ledger as ledgers
from mj_control.mujoco import parameters
from mj_control.mujoco.model_changes import ModelWatcher, read_field, write_field
from mj_control.mujoco.wrapper import MjData, MjModel
from mj_control.rl import control
from mj_control.rl.snapshot import Record

STATE = mujoco.mjtState.mjSTATE_INTEGRATION

# Derived fields that describe the moment before the last substep, and so cannot be worked out from the state.
LAGGING = ("sensordata",)
LAGGING_WITHOUT_LEGACY_STEP = (
    *LAGGING,
    *("xpos", "xquat", "xmat", "xipos", "cvel", "subtree_com", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat"),
    *("cam_xpos", "cam_xmat", "light_xpos", "light_xdir", "ten_wrapadr", "ten_wrapnum", "ten_length", "wrap_xpos"),
)
# The fields that a fingerprint covers: what MJCF says of physics, and nothing that the compiler derives or only shows.
_PHYSICAL = """
    qpos0 qpos_spring body_parentid body_pos body_quat body_ipos body_mass body_inertia body_gravcomp
    jnt_type jnt_pos jnt_axis jnt_limited jnt_range jnt_stiffness jnt_margin jnt_solref jnt_solimp
    dof_damping dof_armature dof_frictionloss geom_type geom_size geom_pos geom_quat geom_friction geom_margin geom_gap
    geom_contype geom_conaffinity geom_condim geom_priority geom_solref geom_solimp site_pos site_quat site_size
    hfield_size hfield_data eq_data eq_solref eq_solimp wrap_prm tendon_limited tendon_range tendon_stiffness
    tendon_damping actuator_gear actuator_gainprm actuator_biasprm actuator_dynprm actuator_ctrlrange
    actuator_forcerange sensor_type opt.timestep opt.gravity opt.wind opt.density opt.viscosity opt.impratio
    opt.integrator opt.cone opt.solver opt.iterations opt.tolerance opt.noslip_iterations opt.disableflags
"""


class Replayable(control.Physics):
    """Environments call these methods; users call the environment's."""

    model: MjModel
    data: MjData
    _ledger: ledgers.Ledger = ledgers.EMPTY
    _model_watcher: ModelWatcher | None = None

    @property
    def _watcher(self) -> ModelWatcher:
        if self._model_watcher is None:
            self._model_watcher = ModelWatcher(self.model.ptr)
        return self._model_watcher

    # Episode starts.

    @contextlib.contextmanager
    def episode_start(self) -> Iterator[None]:
        if self._ledger["ranges"] or self._ledger["drawn"]:
            self._retune(ledgers.with_new_draws(self._ledger), self.data.ptr)
        with self.reset_context():
            model, before = self.model, self._watcher.read()
            yield
            if self.model is not model:  # the start has loaded another
                return
            if undo := self._watcher.undo_since(before):
                self._ledger = {**self._ledger, "written": ledgers.merged(self._ledger["written"], undo)}
                ledgers.apply(model.ptr, self._ledger["pinned"])

    def forget_starts(self, at_several_seeds: Sequence["Replayable"] | None = None) -> None:
        ledger = self._ledger
        seeded = _seeded_fields(at_several_seeds or ())
        ledgers.apply(self.model.ptr, ledgers.merged(ledger["tuned"], ledger["written"]))
        for name in seeded if at_several_seeds else ():
            write_field(self.model.ptr, name, read_field(at_several_seeds[0].model.ptr, name))  # type: ignore[index]
        self._ledger = {**ledger, "tuned": {}, "written": {}, "drawn": ()}
        if ledger["edits"]:
            self._retune(self._ledger, self.data.ptr)

    def seed_randomization(self, stream: int) -> None:
        self._ledger = {**self._ledger, "stream": stream, "draws": 0}

    # Snapshots.

    def identity(self) -> str:
        names = b"\0".join(sorted(self.model.ptr.names.split(b"\0")))
        return f"{self.model.name} {zlib.crc32(names):08x} ({self.model.nq} positions, {self.model.nu} controls)"

    def capture(self) -> tuple[Record, Record]:
        state = np.empty(mujoco.mj_stateSize(self.model.ptr, STATE))
        mujoco.mj_getState(self.model.ptr, self.data.ptr, state, STATE)
        lagging = {name: getattr(self.data, name).copy() for name in self.lagging_fields()}
        return self._watcher.record(), {"state": state, "lagging": lagging, "fields": {}, "ledger": dict(self._ledger)}

    def restore(self, shared: Record, record: Record) -> None:
        model, data = self.model.ptr, self.data.ptr
        self._watcher.load(shared)
        for name, values in record["fields"].items():
            write_field(model, name, values)
        self._ledger = record["ledger"]
        mujoco.mj_setState(model, data, record["state"], STATE)
        self._refresh(record["lagging"])

    def lagging_fields(self) -> tuple[str, ...]:
        return LAGGING if self.legacy_step else LAGGING_WITHOUT_LEGACY_STEP

    # Parameters.

    def change_parameters(self, key: str, edits: Sequence[parameters.Edit], constants: ledgers.Patch) -> None:
        """Adds "edits", which hold from now on, or "ranges" to draw from at each start. No ranges clears them."""
        ledger = {**ledgers.with_edits(self._ledger, key, edits), "constants": constants}
        if key == "ranges":
            self._ledger = ledger if edits else {**ledger, "ranges": ()}
            return
        before = self.capture()[1]
        self._retune(ledger, self.data.ptr)  # which leaves the data in the default pose
        mujoco.mj_setState(self.model.ptr, self.data.ptr, before["state"], STATE)
        self._refresh(before["lagging"])

    def plan_change(
        self, task: Any, key: str, scale: bool, requests: Mapping[str, Any]
    ) -> tuple[Sequence[parameters.Edit], ledgers.Patch]:
        """Checks a request, and returns the arguments for `change_parameters`. It tries a few starts on a copy."""
        edits = parameters.parse(self.model, scale, requests, ranges=key == "ranges")
        trial, task = self.copy(), copy.deepcopy(task, {id(self): self})  # type: ignore[attr-defined]
        trial.forget_starts()
        ledgers.apply(trial.model.ptr, trial._ledger["tuned"])
        trial._ledger, outcomes = ledgers.EMPTY, []
        for seed in range(4):
            task._random = np.random.RandomState(seed)
            with trial.episode_start():
                task.initialize_episode(trial)
            outcomes.append(
                {p.field: np.array(read_field(trial.model, p.field)) for p in parameters.PARAMETERS.values()}
            )

        for edit in edits:
            field = parameters.PARAMETERS[edit[0]].field
            entries = parameters.positions(self.model, (*edit[:3], edit[3][:1]) if key == "ranges" else edit)
            if np.ptp([outcome[field].flat[entries] for outcome in outcomes], axis=0).any():
                raise ValueError(
                    f"{type(task).__name__} draws the {edit[0]} of {edit[1] or 'the world'!r} anew in each episode, so "
                    "it cannot be changed from outside. Change the task's initialize_episode instead."
                )
        written = {name: entries for name, (entries, _) in trial._ledger["written"].items() if name in outcomes[0]}
        return edits, {name: (entries, outcomes[0][name].flat[entries]) for name, entries in written.items()}

    def drawn_parameters(self) -> dict[str, Any]:
        return drawn_parameters(self._ledger)

    def fingerprint(self, at_other_seeds: Sequence["Replayable"]) -> str:
        plain = self.copy()  # type: ignore[attr-defined]
        plain.forget_starts(at_other_seeds)
        digest = hashlib.sha256(repr((mujoco.__version__, self._ledger["ranges"])).encode())
        for name in _PHYSICAL.split():
            # Rounded, since the last bits of what the compiler works out depend on the machine.
            values = np.asarray(read_field(plain.model.ptr, name), float).ravel()
            mantissas, exponents = np.frexp(np.where(abs(values) < 1e-13, 0.0, values).astype(np.float32))
            digest.update(name.encode() + mantissas.astype("<f4").tobytes() + exponents.astype("<i4").tobytes())
        return digest.hexdigest()

    def _retune(self, ledger: ledgers.Ledger, spare_data: Any) -> None:
        self._ledger = ledgers.retune(self.model, self._watcher, ledger, spare_data)

    def _refresh(self, lagging: Mapping[str, Any]) -> None:
        """Brings poses and contacts up to date for the next step, and leaves the sensors as the last one left them."""
        mujoco.mj_forward(self.model.ptr, self.data.ptr)
        for name, values in lagging.items():
            getattr(self.data, name)[...] = values


def drawn_parameters(ledger: ledgers.Ledger) -> dict[str, Any]:
    drawn: dict[str, Any] = {}
    for parameter, element, _, (value,) in ledger["drawn"]:
        drawn[parameter] = {**drawn.get(parameter, {}), element: value} if element else value
    return drawn


def _seeded_fields(simulations: Sequence[Replayable]) -> set[str]:
    """Returns the fields in which models that were built from different seeds differ."""
    names: set[str] = set()
    for other in simulations[1:]:
        differences = other._watcher.differences_from(simulations[0]._watcher)
        if differences is None:
            raise ValueError("The size of this task's model depends on the seed, so load it anew for each seed.")
        names.update(differences)
    return names
