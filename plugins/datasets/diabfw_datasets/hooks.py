"""The reader of `--data`."""

from diabfw import Defaults, hookimpl


@hookimpl
def diabfw_defaults() -> Defaults:
    return Defaults(dataset="table")
