"""The audits of every study."""

from diabfw import Defaults, hookimpl


@hookimpl
def diabfw_defaults() -> Defaults:
    return Defaults(
        audits=(
            "repeats",
            "giveaway",
            "conflicts",
            "missing_codes",
            "mixed_units",
            "uninformative",
            "sample_size",
        )
    )
