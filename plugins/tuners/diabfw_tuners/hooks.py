"""The search of a model that names none."""

from diabfw import Defaults, hookimpl


@hookimpl
def diabfw_defaults() -> Defaults:
    return Defaults(tuner="grid")
