"""Every run draws its report, and shows itself in a notebook."""

from typing import TYPE_CHECKING

from diabfw import Defaults, hookimpl

if TYPE_CHECKING:
    from diabfw import Run, Shown


@hookimpl
def diabfw_defaults() -> Defaults:
    return Defaults(outputs=("report",))


@hookimpl
def diabfw_show(run: Run) -> Shown:
    from diabfw_reports.notebook import InNotebook

    return InNotebook(run)
