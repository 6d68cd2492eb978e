"""A whole run, as both the command line and Python start it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w
from threadpoolctl import threadpool_limits

import diabfw.registry as registry
from diabfw.contracts.errors import InputError, StageError
from diabfw.contracts.hooks import implementations
from diabfw.contracts.views import RunView
from diabfw.engine.folds import Plan
from diabfw.engine.guards import blaming
from diabfw.engine.runner import cross_validate
from diabfw.engine.study import Study, prepare
from diabfw.output.folder import RUN_FILES, Destination, write_json, write_predictions
from diabfw.output.results import Run, summarise
from diabfw.recipe.loading import RecipeSource
from diabfw.spreadsheets import write_table

if TYPE_CHECKING:
    import pandas as pd


def check(
    recipe: RecipeSource,
    *,
    data: "str | Path | pd.DataFrame | None" = None,
    target: str | None = None,
    positive: str | int | None = None,
    group: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    as_published: bool = False,
) -> Study:
    """Do all that `run` does before it fits a model. Raises InputError with every fault."""
    described = {
        "target": target,
        "positive": positive,
        "group": group,
        "encoding": encoding,
        "sheet": sheet,
    }
    described = {key: value for key, value in described.items() if value is not None}
    is_file = isinstance(data, str | Path)
    if data is None and described:
        raise InputError(f"--{next(iter(described))} describes the table of --data; give that too")
    if target is None and (is_file or described):
        raise InputError("--data needs --target, the name of the outcome column")
    table = (
        {"use": registry.defaults().dataset, **({"path": data} if is_file else {}), **described}
        if target
        else None
    )
    frame = None if isinstance(data, str | Path) else data
    return prepare(recipe, as_published=as_published, data=table, frame=frame, overrides=overrides)


def evaluate(
    studies: Sequence[Study],
    *,
    jobs: int | None = None,
    cache: bool = True,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[dict[str, Any]]:
    """What results.json would hold for each study. Nothing is written."""
    views = cross_validate(list(map(Plan, studies)), jobs=jobs, cache=cache, progress=progress)
    return list(map(summarise, views))


def run(
    recipe: RecipeSource,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    metrics_only: bool = False,
    listeners: Sequence[object] = (),
    **study_options: Any,
) -> Run:
    """Run a recipe and write its folder.

    `recipe` is a file, a shipped recipe's name or a mapping. `data`, `target`, `positive`, `group`,
    `overrides` (`--set`) and `as_published` are as in `check`; `data` may be a DataFrame.
    `listeners` are objects that implement hooks of `diabfw.hooks`.
    """
    study = check(recipe, **study_options)
    destination = Destination(
        out,
        "run",
        RUN_FILES,
        name=study.recipe.name,
        overwrite=overwrite,
        inputs=study.recipe.inputs(),
    )
    plan = Plan(study, analyse=not metrics_only)
    return execute(
        plan, destination, jobs=jobs, scheduler=scheduler, cache=cache, listeners=listeners
    )


def execute(
    plan: Plan, destination: Destination, *, listeners: Sequence[object] = (), **running: Any
) -> Run:
    recipe = plan.study.recipe
    listeners = [*(use.component for use in recipe.listeners), *listeners]
    heard = [(name, getattr(each, name)) for each in listeners for name in implementations(each)]

    def tell(hook: str, **arguments: object) -> None:
        # They hear this run alone, so they are never registered.
        methods = [method for name, method in heard if name == hook]
        getattr(registry.manager().hook, hook).call_extra(methods, arguments)

    def progress(done: int, total: int) -> None:
        tell("diabfw_progress", done=done, total=total)

    (view,) = cross_validate([plan], progress=progress, **running)
    failures = []
    with threadpool_limits(1, "blas"), destination.staging() as scratch:
        results = summarise(view) | dict(plan.results)
        place = plan.study.cohort.rows[view.positions], view.layout.repeat, view.layout.fold
        write_predictions(scratch / "predictions.csv", *place, view.predictions)
        document = f"# This run was {recipe.protocol.label}.\n{tomli_w.dumps(recipe.document())}"
        (scratch / "recipe.toml").write_text(document, encoding="utf-8")
        results["findings"] += _write_analyses(view, scratch / "analysis")
        for stem, table in plan.tables.items():
            write_table(scratch / "analysis" / f"{stem}.csv", table)
        if plan.before_writers:
            plan.before_writers(Run(scratch, results), view)
        for use in recipe.writers if plan.analyse else ():
            try:
                with blaming(use):
                    use.component.write(Run(scratch, results), view)
            except (StageError, InputError) as error:  # The results are still worth keeping.
                failures.append(error)
                destination.spare_earlier()
                results["findings"].append({"code": "writer-failed", "message": str(error)})
        write_json(scratch / "results.json", results)
    if failures:
        kept = f"the rest of the run is in {destination.folder}"
        raise StageError(f"{failures[0]}; {kept}") from failures[0].__cause__
    finished = Run(destination.folder, results)
    tell("diabfw_finished", run=finished)
    return finished


def _write_analyses(view: RunView, folder: Path) -> list[dict[str, str]]:
    """Returns a finding for each analysis that failed."""
    failures = dict(view.failures)
    for name, parts in view.analysed.items():
        use = view.study.recipe.analyses[name]
        try:
            with blaming(use):
                tables = {} if name in failures else use.component.tables(view, *parts)
                for stem, table in tables.items():
                    write_table(folder / f"{Path(stem).name}.csv", table)
        except (StageError, InputError) as error:
            failures[name] = str(error)
    return [{"code": "analysis-failed", "message": why} for why in failures.values()]
