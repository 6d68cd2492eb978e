"""The hooks that a plugin may implement."""

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    import click

    from diabfw.contracts.stages import Component
    from diabfw.output.results import Run

hookspec = pluggy.HookspecMarker("diabfw")
hookimpl = pluggy.HookimplMarker("diabfw")


class Hooks:
    @hookspec
    def diabfw_component(self) -> "type[Component] | None":
        """The class that a recipe gets under this entry point's name. Components inherit this."""

    @hookspec
    def diabfw_command(self) -> "click.Command | None":
        """The command that `diabfw` offers under this entry point's name."""

    @hookspec
    def diabfw_progress(self, done: int, total: int) -> None:
        """`done` of a run's `total` tasks, such as one model in one fold, are done. First called
        with 0."""

    @hookspec
    def diabfw_finished(self, run: "Run") -> None:
        """The run is complete, and its folder written."""


def new_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("diabfw")
    manager.add_hookspecs(Hooks)
    return manager
