"""LLVM, in whichever llvmlite goes with the numba that is installed."""

import contextlib
from typing import Any

from llvmlite import binding


def target_machine(cpu: str = "", features: str = "", opt: int = 2) -> Any:
    """Returns one that makes code to run in this process."""
    with contextlib.suppress(RuntimeError):  # llvmlite needs this until 0.44, and then refuses it
        binding.initialize()
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(cpu, features, opt=opt, codemodel="jitdefault", jit=True)


def vectorize(module: Any, machine: Any) -> None:
    """Optimises a module. Loops are not unrolled, since short ones would then never become vector code."""
    if hasattr(binding, "PassManagerBuilder"):  # until llvmlite 0.44
        builder, passes = binding.PassManagerBuilder(), binding.ModulePassManager()
        builder.opt_level, builder.inlining_threshold = 3, 275
        builder.disable_unroll_loops = builder.loop_vectorize = builder.slp_vectorize = True
        machine.add_analysis_passes(passes)
        builder.populate(passes)
        passes.run(module)
    else:
        options = binding.create_pipeline_tuning_options(speed_level=3)
        options.loop_unrolling, options.slp_vectorization = False, True
        builder = binding.create_pass_builder(machine, options)
        builder.getModulePassManager().run(module, builder)
