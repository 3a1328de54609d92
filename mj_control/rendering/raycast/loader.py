"""Getting the kernel's machine code: from the cache, or else from a process that compiles it.

numba's own cache would do, but takes over a second to open and keeps 100 MB in every process. Machine code that
depends on nothing loads in a tenth of that time.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib.metadata
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import platformdirs

from mj_control.rendering.frame_spec import RenderError
from mj_control.rendering.raycast import layout
from mj_control.utils import files, subprocesses, workers
from mj_control.utils.workers import Workers

# The kernel's parts, in two shares that take about as long to compile.
_SHARES = (
    ("kernel.draw", "arrange.arrange", "mesh_rays.walk_tree"),
    ("shading.shade", "shapes.intersect", "image_kernels.convert"),
)
ALL_PARTS = [part for share in _SHARES for part in share]
_DIGEST_SIZE = 32
_LONGEST_WAIT = 180  # seconds, for another process that is compiling
_lock = workers.Lock()


@functools.cache
def kernel(name: str = "draw") -> Callable[[int, int], object]:
    """Returns one of the parts, which takes a record's address and a number, and runs without the interpreter lock.

    "draw" makes a frame from a WORK record and 0.
    """
    with _lock:
        address = _load().get_function_address(f"mj_control_{name}")
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(address)


def target_machine() -> Any:
    from mj_control.utils import llvm

    cpu, features = _processor()
    if "+avx512f" in features:
        features += ",-prefer-256-bit"  # use the whole width
    return llvm.target_machine(cpu, features, opt=3)


def _processor() -> tuple[str, str]:
    from llvmlite import binding as llvm

    named = os.environ.get("NUMBA_CPU_NAME")
    return (named, "") if named else (llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


@functools.cache
def _load() -> Any:
    """Returns the engine that owns the code."""
    from llvmlite import binding as llvm

    machine = target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    for part in _machine_code().split():
        engine.add_object_file(llvm.ObjectFileRef.from_data(bytes.fromhex(part.decode())))
    engine.finalize_object()
    return engine


def _cache_name() -> str:
    """Hashes all that the code depends on, since machines of any kind may share a home folder."""
    from llvmlite import binding as llvm

    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    constants = [(name, value) for name, value in vars(layout).items() if name.isupper()]  # some come from outside
    compilers = [importlib.metadata.version(name) for name in ("numba", "llvmlite")]
    depends_on = sources, constants, compilers, llvm.get_process_triple(), platform.machine(), _processor()
    return f"raycast-{hashlib.sha256(repr(depends_on).encode()).hexdigest()[:16]}.bin"


def _machine_code() -> bytes:
    name = _cache_name()
    folders = _cache_folders()
    for folder in folders:
        if code := _read(folder / name):
            return code

    writable = next(filter(_is_writable, folders), None)
    remark = "This happens once." if writable else "Set NUMBA_CACHE_DIR to a writable folder to keep the result."
    print(f"mj_control: compiling the renderer, which takes 10 to 25 s. {remark}", file=sys.stderr, flush=True)
    if writable is None:
        return _compile()
    with _one_process_at_a_time(writable):
        code = _read(writable / name)
        if not code:
            code = _compile()
            with contextlib.suppress(OSError):  # a full disk costs only the next process its time
                files.write(writable / name, hashlib.sha256(code).digest() + code)
    return code


def _compile() -> bytes:
    """Returns a word of hexadecimal for each part."""
    # In processes of their own, numba's settings are ours to choose and its memory goes back afterwards.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_") or "CPU" in name}
    variables |= {"NUMBA_OPT": "1", "NUMBA_LOOP_VECTORIZE": "0", "PYTHONPATH": os.pathsep.join(sys.path)}

    def compile_share(_: int, parts: tuple[str, ...]) -> bytes:
        command = [*subprocesses.python_module(f"{__package__}.compiler"), *parts]
        result = subprocesses.run(command, env=variables)
        if result.returncode:
            raise RenderError(f"The renderer could not be compiled:\n{result.stderr.decode(errors='replace')[-4000:]}")
        return result.stdout

    with contextlib.closing(Workers(len(_SHARES))) as workers:
        return b"".join(workers.map(compile_share, _SHARES))


def _read(path: Path) -> bytes | None:
    """Returns None unless the file is intact, since it is about to be run."""
    try:
        contents = path.read_bytes()
    except OSError:
        return None
    digest, code = contents[:_DIGEST_SIZE], contents[_DIGEST_SIZE:]
    return code if digest == hashlib.sha256(code).digest() else None


def _cache_folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "mj_control")]
    return [platformdirs.user_cache_path("mj_control", appauthor=False), Path(__file__).parent / "__pycache__"]


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@contextlib.contextmanager
def _one_process_at_a_time(folder: Path) -> Iterator[None]:
    """Of many that start together, the first compiles and the others wait for its result."""
    import filelock

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, NotImplementedError):  # some network file systems have no locks
            stack.enter_context(filelock.FileLock(folder / "compiling.lock", timeout=_LONGEST_WAIT))
        yield
