"""A program that compiles some of the kernel's parts for this processor, and writes out their machine code."""

import gc
import importlib
import os
import sys

import numba
from llvmlite import binding as llvm

from mj_control.rendering.raycast import layout, loader
from mj_control.utils import subprocesses

# numba's functions take two more pointers, for a result and an exception, neither of which the parts have.
_ENTRY = """
declare i32 @"{inner}"(ptr, ptr, ptr, i64)
define void @mj_control_{name}(ptr %work, i64 %number) {{
  %result = alloca ptr
  %exception = alloca ptr
  call i32 @"{inner}"(ptr %result, ptr %exception, ptr %work, i64 %number)
  ret void
}}
"""


def machine_code(part: str) -> bytes:
    """`part` is a module of this package and one of its functions, as in "shading.shade".

    The function takes a WORK record, or the module's `RECORD`, and a number.
    """
    module_name, name = part.split(".")
    home = importlib.import_module(f"{__package__}.{module_name}")
    function = getattr(home, name)
    signature = numba.from_dtype(getattr(home, "RECORD", layout.WORK)), numba.int64
    function.compile(signature)
    module = llvm.parse_assembly(function.inspect_llvm(signature))
    module.link_in(
        llvm.parse_assembly(_ENTRY.format(inner=function.overloads[signature].fndesc.mangled_name, name=name))
    )
    for helper in module.functions:
        if not helper.is_declaration and helper.name != f"mj_control_{name}":
            helper.linkage = "internal"

    # numba was told to optimise little, since it would do each function again for every caller above it.
    machine = loader.target_machine()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_unrolling, options.slp_vectorization = False, True  # short loops would unroll before they vectorise
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


if __name__ == "__main__":
    subprocesses.die_with_parent()
    gc.disable()  # numba makes millions of objects, and this process is about to end
    for _, name in (part.split(".") for part in loader.ALL_PARTS):
        llvm.add_symbol(f"mj_control_{name}", 1)  # numba links what it compiles, though none of it runs here
    print(*(machine_code(part).hex() for part in sys.argv[1:]), flush=True)
    os._exit(0)
