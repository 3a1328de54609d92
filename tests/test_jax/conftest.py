"""These tests have a process of their own, since one that has started JAX must not fork."""

import importlib.metadata
import importlib.util
import os

# Two devices, for `pmap`. The rest only makes compiling quicker.
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
# pytest reads this file for `make test` too, where JAX may be missing. Later releases abort on this flag.
if importlib.util.find_spec("jaxlib") and importlib.metadata.version("jaxlib").startswith("0.10."):
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
os.environ["PJRT_NPROC"] = "4"  # see "Troubleshooting" in docs/jax.md
