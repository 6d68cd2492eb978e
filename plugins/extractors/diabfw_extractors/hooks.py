"""What the command sets for networks in its own process."""

import os

from diabfw import hookimpl

# Lets XLA update a weight and its two moments in one pass. It can be set only this way, only before
# JAX first computes, and is ignored by a version that does not know it.
_FUSION = "--xla_backend_extra_options=xla_cpu_use_multi_output_fusion=true"


@hookimpl
def diabfw_own_process() -> None:
    if "xla_backend_extra_options" not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{flags} {_FUSION}".strip()
