"""Turning LLVM's assembly into functions of this process."""

from typing import Any


def engine_for(assembly: str) -> Any:
    """Returns what owns the machine code, and gives its functions' addresses. No arithmetic is rearranged."""
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(codemodel="jitdefault", jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(assembly), machine)
    engine.finalize_object()
    return engine
