"""A program that compiles some of the kernel's parts for this processor, and writes out their machine code."""

import gc
import importlib
import os
import sys

import numba
from llvmlite import binding as llvm
from llvmlite import ir

from mj_control.rendering.raycast import layout, loader
from mj_control.utils import subprocesses
from mj_control.utils.llvm import vectorize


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
    module.link_in(llvm.parse_assembly(_entry(name, function.overloads[signature].fndesc.mangled_name)))
    for helper in module.functions:
        if not helper.is_declaration and helper.name != f"mj_control_{name}":
            helper.linkage = "internal"

    # numba was told to optimise little, since it would do each function again for every caller above it.
    machine = loader.target_machine()
    vectorize(module, machine)
    return machine.emit_object(module)


def _entry(name: str, inner: str) -> str:
    """numba's functions take two more pointers, for a result and an exception, neither of which the parts have."""
    pointer, number = ir.IntType(8).as_pointer(), ir.IntType(64)
    module = ir.Module()
    called = ir.Function(module, ir.FunctionType(ir.IntType(32), [pointer, pointer, pointer, number]), inner)
    entry = ir.Function(module, ir.FunctionType(ir.VoidType(), [pointer, number]), f"mj_control_{name}")
    builder = ir.IRBuilder(entry.append_basic_block())
    unused = builder.bitcast(builder.alloca(pointer), pointer)
    builder.call(called, [unused, unused, *entry.args])
    builder.ret_void()
    return str(module)


if __name__ == "__main__":
    subprocesses.die_with_parent()
    gc.disable()  # numba makes millions of objects, and this process is about to end
    for _, name in (part.split(".") for part in loader.ALL_PARTS):
        llvm.add_symbol(f"mj_control_{name}", 1)  # numba links what it compiles, though none of it runs here
    print(*(machine_code(part).hex() for part in sys.argv[1:]), flush=True)
    os._exit(0)
