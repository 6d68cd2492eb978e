"""Every run draws its report."""

from diabfw import Defaults, hookimpl


@hookimpl
def diabfw_defaults() -> Defaults:
    return Defaults(outputs=("report",))
