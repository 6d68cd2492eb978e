"""The steps that errors advise."""

from diabfw import Defaults, hookimpl


@hookimpl
def diabfw_defaults() -> Defaults:
    return Defaults(cure_for_missing="impute", cure_for_categories="encode")
