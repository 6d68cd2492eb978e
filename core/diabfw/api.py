"""A whole run, as both the command line and Python start it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from diabfw.errors import InputError
from diabfw.folder import Destination, write_json, write_predictions
from diabfw.hooks import new_manager
from diabfw.recipe import RecipeSource
from diabfw.results import Run, summarise
from diabfw.runner import cross_validate
from diabfw.study import Study, prepare

if TYPE_CHECKING:
    import pandas as pd


def check(
    recipe: RecipeSource,
    *,
    data: "str | Path | pd.DataFrame | None" = None,
    target: str | None = None,
    positive: str | int | None = None,
    group: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    as_published: bool = False,
) -> Study:
    """Do all that `run` does before it fits a model. Raises InputError with every fault."""
    described = {"target": target, "positive": positive, "group": group}
    described = {key: value for key, value in described.items() if value is not None}
    is_file = isinstance(data, str | Path)
    if data is None and described:
        raise InputError(f"--{next(iter(described))} describes the table of --data; give that too")
    if target is None and (is_file or described):
        raise InputError("--data needs --target, the name of the outcome column")
    table = {"use": "table", **({"path": data} if is_file else {}), **described} if target else None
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
    scored = cross_validate(studies, jobs=jobs, cache=cache, progress=progress)
    return list(map(summarise, studies, scored))


def run(
    recipe: RecipeSource,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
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
    destination = Destination(out, study.recipe.name, overwrite=overwrite)
    manager = new_manager()
    for number, listener in enumerate(
        [*(use.component for use in study.recipe.listeners), *listeners]
    ):
        manager.register(listener, f"listener {number}")
    manager.check_pending()

    (out_of_fold,) = cross_validate(
        [study],
        jobs=jobs,
        cache=cache,
        progress=lambda done, total: manager.hook.diabfw_progress(done=done, total=total),
    )
    results = summarise(study, out_of_fold)
    with destination.staging() as scratch:
        rows = study.cohort.rows[out_of_fold.positions]
        place = rows, out_of_fold.repeat, out_of_fold.fold
        write_predictions(scratch / "predictions.csv", *place, out_of_fold.predictions)
        heading = f"# This run was {study.recipe.protocol.label}.\n"
        document = heading + tomli_w.dumps(study.recipe.document())
        (scratch / "recipe.toml").write_text(document, encoding="utf-8")
        write_json(scratch / "results.json", results)
    finished = Run(destination.folder, results)
    manager.hook.diabfw_finished(run=finished)
    return finished
