"""The hooks that a plugin may implement."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import pluggy

from diabfw.contracts.entries import Entry
from diabfw.contracts.errors import InputError, suggest

if TYPE_CHECKING:
    import click
    import pandas as pd

    from diabfw.contracts.backends import Gate, Staging, Store, Work
    from diabfw.contracts.data import Censoring, Cohort, Layout, Predictions, Sample
    from diabfw.contracts.observers import Metric
    from diabfw.contracts.views import Run, Shown

hookspec = pluggy.HookspecMarker("diabfw")
hookimpl = pluggy.HookimplMarker("diabfw")
"""Marks a function or a method as the implementation of one of the `Hooks`."""


@attrs.frozen(kw_only=True)
class Defaults:
    """The components that a recipe gets where it names none.

    Lists from several plugins add up. Otherwise the first answer wins, and the built-in plugins
    answer last.
    """

    dataset: str = ""
    """Reads the table of `--data`."""
    splitter: str = ""
    tuner: str = ""
    calibrator: str = ""
    decider: str = ""
    cure_for_missing: str = ""
    """The step to advise where a stage refuses missing values."""
    cure_for_categories: str = ""
    metrics: tuple[str, ...] = ()
    audits: tuple[str, ...] = ()
    analyses: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    """Writers."""

    def __attrs_post_init__(self) -> None:
        for field in attrs.fields(Defaults):
            if isinstance(getattr(self, field.name), str) != (field.type is str):
                wanted = "one name" if field.type is str else "a tuple of names"
                raise InputError(f"Defaults.{field.name} must be {wanted}")


class Hooks:
    """What a module in the entry-point group `diabfw.hooks`, or a registered object, can do."""

    @hookspec
    def diabfw_components(self) -> Iterable[Entry] | None:
        """Components that recipes can name. Those of entry points arrive this way too."""

    @hookspec
    def diabfw_defaults(self) -> Defaults | None:
        """The components that a recipe gets where it names none."""

    @hookspec
    def diabfw_recipe_tables(self) -> Mapping[str, type] | None:
        """Further top-level keys of a recipe, each with the attrs class that checks its table."""

    @hookspec
    def diabfw_command(self) -> click.Command | None:
        """A subcommand. Its module goes in the group `diabfw.commands`, under its name."""

    @hookspec
    def diabfw_own_process(self) -> None:
        """The command is starting. Only here may a plugin change the process for good."""

    @hookspec(firstresult=True)
    def diabfw_run_folds(
        self, work: Work, scheduler: str | None, progress: Callable[[int], object]
    ) -> Sequence[object] | None:
        """Do every share of the work somewhere, and give their results in any order.

        `scheduler` is the address from `--scheduler`, and `progress` takes the number of tasks
        done. Where no plugin answers, the folds run on this process's threads.
        """

    @hookspec(firstresult=True)
    def diabfw_open_cache(self) -> Store | None:
        """Where to keep fits between runs. With `--no-cache` it is not asked."""

    @hookspec(firstresult=True)
    def diabfw_open_folder(
        self,
        out: str | Path | None,
        owner: str,
        name: str,
        files: Sequence[str],
        overwrite: bool,
        inputs: Sequence[Path],
    ) -> Staging | None:
        """Asked before the work, with the arguments of `diabfw_kit.folders.Destination`."""

    @hookspec(firstresult=True)
    def diabfw_censoring(self, rows: Sample) -> Censoring | None:
        """Weights for rows that have follow-up, from those rows alone.

        It is asked for each fold's training rows, and for the whole cohort, to score it.
        """

    @hookspec(firstresult=True)
    def diabfw_interval(
        self,
        metric: Metric,
        predictions: Predictions,
        layout: Layout,
        parts: Sequence[slice],
        value: float,
    ) -> tuple[float, float] | None:
        """The 95% interval of `value`, the metric's mean over these `parts` of the rows."""

    @hookspec(firstresult=True)
    def diabfw_gate(self, cohort: Cohort) -> Gate | None:
        """What the record's text and every analysis's table must pass."""

    @hookspec(firstresult=True)
    def diabfw_show(self, run: Run) -> Shown | None:
        """A run's summary, tables and figures, for a notebook."""

    @hookspec(firstresult=True)
    def diabfw_write_table(self, folder: Path, name: str, table: pd.DataFrame) -> Path | None:
        """Keep an analysis's table in the run's folder, and say where."""

    @hookspec(firstresult=True)
    def diabfw_read_table(self, folder: Path, name: str) -> pd.DataFrame | None:
        """A table that `diabfw_write_table` kept."""

    @hookspec
    def diabfw_progress(self, done: int, total: int) -> None:
        """So many of a run's tasks, such as one model in one fold, are done. It starts at 0."""

    @hookspec
    def diabfw_finished(self, run: Run) -> None:
        """The run is complete, and its folder written."""


def implementations(plugin: object) -> list[str]:
    """The hooks that an object or a class implements. A misspelt one is an error."""
    known = [name for name in vars(Hooks) if name.startswith("diabfw_")]
    marked = [name for name in dir(plugin) if hasattr(getattr(plugin, name, None), "diabfw_impl")]
    if unknown := [name for name in marked if name not in vars(Hooks)]:
        raise InputError(f"there is no hook {unknown[0]!r}. {suggest(unknown[0], known)}")
    for name in sorted({name for name in known if hasattr(plugin, name)} - set(marked)):
        raise InputError(f"{name} would never be called; put @diabfw.hookimpl above it")
    return marked
