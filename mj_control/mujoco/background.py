"""Stepping simulations of different models on a thread that never needs the interpreter lock.

`mujoco.batch` takes only one model. A Python thread takes any, but waits for the lock after each of MuJoCo's calls, and
that lasts longer than most steps. So the thread runs a few lines of machine code, which call MuJoCo's C functions.
"""

import ctypes
import functools
import os
import struct
import sys
import threading
import weakref
from typing import Any

import mujoco

from mj_control.utils import jit

AVAILABLE = sys.platform != "win32"  # where a module does not pass on its libraries' symbols

CALL = struct.Struct("PPP")  # a function, and the model and the data to give it

_PROGRAM = """
%Desk = type {ptr, ptr, ptr, i64, i64, i64}
%Call = type {ptr, ptr, ptr}
declare i32 @PyThread_acquire_lock(ptr, i32)
declare void @PyThread_release_lock(ptr)

; The thread: makes the calls each time that it is told to go, until their count is negative.
define void @serve(ptr %desk) {
entry:
  %made = getelementptr %Desk, ptr %desk, i32 0, i32 4
  br label %idle
idle:
  %before = load %Desk, ptr %desk
  %go = extractvalue %Desk %before, 0
  call i32 @PyThread_acquire_lock(ptr %go, i32 1)
  %job = load %Desk, ptr %desk
  %done = extractvalue %Desk %job, 1
  %calls = extractvalue %Desk %job, 2
  %count = extractvalue %Desk %job, 3
  %dismissed = icmp slt i64 %count, 0
  br i1 %dismissed, label %leave, label %loop
loop:
  %index = phi i64 [0, %idle], [%next, %work]
  store atomic i64 %index, ptr %made release, align 8
  %finished = icmp eq i64 %index, %count
  br i1 %finished, label %report, label %work
work:
  %place = getelementptr %Call, ptr %calls, i64 %index
  %call = load %Call, ptr %place
  %function = extractvalue %Call %call, 0
  %model = extractvalue %Call %call, 1
  %data = extractvalue %Call %call, 2
  call void %function(ptr %model, ptr %data)
  %next = add i64 %index, 1
  br label %loop
report:
  call void @PyThread_release_lock(ptr %done)
  br label %idle
leave:
  ret void
}

; Unlike a plain read, this also makes sure that what those calls wrote is seen.
define i64 @made(ptr %desk) {
  %made = getelementptr %Desk, ptr %desk, i32 0, i32 4
  %count = load atomic i64, ptr %made acquire, align 8
  ret i64 %count
}

; These two keep `busy` true to the locks, which Python could not do under a Ctrl-C.
define void @begin(ptr %desk) {
  %busy = getelementptr %Desk, ptr %desk, i32 0, i32 5
  store i64 1, ptr %busy
  %go = load ptr, ptr %desk
  call void @PyThread_release_lock(ptr %go)
  ret void
}

define void @wait(ptr %desk) {
  %now = load %Desk, ptr %desk
  %done = extractvalue %Desk %now, 1
  call i32 @PyThread_acquire_lock(ptr %done, i32 1)
  %busy = getelementptr %Desk, ptr %desk, i32 0, i32 5
  store i64 0, ptr %busy
  ret void
}
"""
_Procedure = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_ERROR = int(mujoco.mjtLogLevel.mjLOG_ERROR)
_SUBJECT_OFFSET = 8  # in an mjLogMessage, after its level and topic


class _Desk(ctypes.Structure):
    """What the caller and the thread share."""

    _fields_ = (
        ("go", ctypes.c_void_p),
        ("done", ctypes.c_void_p),
        ("calls", ctypes.c_char_p),
        ("count", ctypes.c_int64),
        ("made", ctypes.c_int64),
        ("busy", ctypes.c_int64),
    )


class Stepper:
    """One such thread. It starts when it is first needed, and again after a fork or an error."""

    def __init__(self) -> None:
        self._desk, self._process = _Desk(), 0
        self._errors: list[str] = []

    def begin(self, calls: bytes) -> None:
        """Starts on some packed CALLs. A simulation must be left alone until its calls have been made."""
        self.wait()
        if self._process != os.getpid() or self._errors:
            self._start_thread()
        self._desk.calls, self._desk.count, self._desk.made = calls, len(calls) // CALL.size, 0
        _compiled()["begin"](ctypes.addressof(self._desk))

    def made(self) -> int:
        """Returns how many of the calls have returned so far."""
        return _compiled()["made"](ctypes.addressof(self._desk))

    def wait(self) -> tuple[int, str | None]:
        """Returns how many of the calls have returned, and MuJoCo's error if the next raised one."""
        if self._desk.busy and self._process == os.getpid():
            _compiled()["wait"](ctypes.addressof(self._desk))
        return self._desk.made, self._errors[0] if self._errors else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Stepper, ()

    def _start_thread(self) -> None:
        self._desk, self._errors, self._process = _Desk(_taken_lock(), _taken_lock()), [], os.getpid()
        serve = functools.partial(_serve, _compiled()["serve"], self._desk, self._errors)
        threading.Thread(target=serve, name="mj_control", daemon=True).start()
        weakref.finalize(self, _dismiss, self._desk, self._process).atexit = False


def calls_on(model: Any, data: Any, functions: tuple[str, ...]) -> bytes:
    """Returns the CALLs of some of MuJoCo's functions, such as "mj_step", on an MjModel and its MjData."""
    return _packed(model._address, data._address, functions)  # noqa: SLF001 (MuJoCo's way to give them to C)


@functools.lru_cache(maxsize=4096)
def _packed(model: int, data: int, functions: tuple[str, ...]) -> bytes:
    return b"".join(CALL.pack(_mujoco(function), model, data) for function in functions)


@functools.cache
def _mujoco(function: str) -> int:
    return ctypes.cast(_library()[function], ctypes.c_void_p).value or 0


def _serve(serve: Any, desk: _Desk, errors: list[str]) -> None:
    usual_handler = ctypes.CFUNCTYPE(ctypes.c_void_p)(_mujoco("_mjPRIVATE_getGlobalLogHandler"))

    @_Procedure
    def handle(message: int) -> None:
        if ctypes.c_int.from_address(message).value != _ERROR:
            _Procedure(usual_handler())(message)
            return
        errors.append(ctypes.string_at(message + _SUBJECT_OFFSET).decode(errors="replace"))
        _Procedure(_python("PyThread_release_lock"))(desk.done)
        threading.Event().wait()  # MuJoCo cannot go on after an error, so this thread sleeps for good

    # Without a handler of the thread's own, an error would end the process.
    _Procedure(_mujoco("_mjPRIVATE_setTlsLogHandler"))(ctypes.cast(handle, ctypes.c_void_p))
    serve(ctypes.addressof(desk))


def _dismiss(desk: _Desk, process: int) -> None:
    if process == os.getpid():
        desk.count = -1
        _compiled()["begin"](ctypes.addressof(desk))


def _taken_lock() -> int:
    lock = ctypes.CFUNCTYPE(ctypes.c_void_p)(_python("PyThread_allocate_lock"))()
    ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(_python("PyThread_acquire_lock"))(lock, 1)
    return lock


def _python(function: str) -> int:
    return ctypes.cast(ctypes.pythonapi[function], ctypes.c_void_p).value or 0


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(sys.modules[mujoco.mj_step.__module__].__file__)


@functools.cache
def _compiled() -> dict[str, Any]:
    from llvmlite import binding as llvm

    for name in ("PyThread_acquire_lock", "PyThread_release_lock"):
        llvm.add_symbol(name, _python(name))
    engine = jit.engine_for(_PROGRAM)
    procedures = {name: _Procedure(engine.get_function_address(name)) for name in ("serve", "begin", "wait")}
    procedures["made"] = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(engine.get_function_address("made"))
    engine.detach()  # so that the code stays for as long as any thread may be in it
    return procedures
