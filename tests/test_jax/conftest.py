"""These tests have a process of their own, since one that has started JAX must not fork."""

import importlib.metadata
import os

# Two devices, for `pmap`. The rest only makes compiling quicker.
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
if importlib.metadata.version("jaxlib").startswith("0.10."):  # later ones abort on this flag
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
os.environ["PJRT_NPROC"] = "4"  # see "Troubleshooting" in docs/jax.md
