"""A whole run, as both the command line and Python start it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import attrs
from threadpoolctl import threadpool_limits

import diabfw.registry as registry
from diabfw.contracts.backends import Staging
from diabfw.contracts.data import Cohort
from diabfw.contracts.errors import InputError
from diabfw.contracts.hooks import implementations
from diabfw.contracts.options import Values
from diabfw.contracts.predictor import Predictor
from diabfw.contracts.record import Record, Validation
from diabfw.contracts.views import Run, RunView
from diabfw.engine.folds import Plan
from diabfw.engine.predictor import FittedPredictor
from diabfw.engine.runner import cross_validate
from diabfw.engine.study import Study, prepare, to_validate
from diabfw.output.recording import summarise
from diabfw.output.writing import open_folder, write_run
from diabfw.recipe.loading import Recipe, RecipeSource

if TYPE_CHECKING:
    import pandas as pd


class StudyOptions(TypedDict, total=False):
    data: str | Path | pd.DataFrame | None
    target: str | None
    positive: str | int | None
    negative: Sequence[str | int] | None
    group: str | None
    time: str | None
    time_unit: str | None
    horizon: float | None
    competing: Sequence[str | int] | None
    weights: str | None
    strata: str | None
    clusters: str | None
    encoding: str | None
    sheet: str | None
    overrides: Values | None
    as_published: bool


def check(recipe: RecipeSource, **options: Unpack[StudyOptions]) -> Study:
    """Do all that `run` does before it fits a model. Raises `InputError` with every fault.

    >>> len(diabfw.check("cnn_lstm_rf", overrides={"evaluation.folds": 3}).splits)
    3
    """
    if unknown := options.keys() - StudyOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    data, overrides = options.pop("data", None), options.pop("overrides", None)
    as_published = options.pop("as_published", False)
    described = {key: value for key, value in options.items() if value not in (None, ())}
    path, frame = ({"path": data}, None) if isinstance(data, str | Path) else ({}, data)
    if data is None and described:
        option = next(iter(described)).replace("_", "-")
        raise InputError(f"--{option} describes the table of --data; give that too")
    if "target" not in described and (path or described):
        raise InputError("--data needs --target, the name of the outcome column")
    table = {"use": registry.defaults().dataset, **path, **described} if described else None
    return prepare(recipe, as_published=as_published, data=table, frame=frame, overrides=overrides)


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
    **options: Unpack[StudyOptions],
) -> Run:
    """Run a recipe and write its folder, as `diabfw run` does.

    `recipe` is a file, a shipped recipe's name or a mapping. The `options` are `data` (a path or a
    DataFrame), `overrides`, `as_published`, and these keys of `[data]`: `target`, `positive`,
    `negative`, `group`, `time`, `time_unit`, `horizon`, `competing`, `weights`, `strata`,
    `clusters`, `encoding` and `sheet`.
    `listeners` are objects that implement `diabfw_progress` or `diabfw_finished`.
    """
    plan = Plan(check(recipe, **options), analyse=not metrics_only)
    place = open_folder(plan, out, overwrite)
    return _execute(plan, place, listeners, {}, jobs=jobs, scheduler=scheduler, cache=cache)


def assess(
    model: Predictor,
    recipe: Recipe,
    cohort: Cohort,
    validation: Validation,
    *,
    title: str,
    needs: Sequence[str] = (),
    comparators: Sequence[str] = (),
    out: str | Path | None = None,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
    tables: Mapping[str, pd.DataFrame]
    | Callable[[Cohort], Mapping[str, pd.DataFrame]]
    | None = None,
    before_writers: Callable[[Run, RunView], None] | None = None,
) -> Run:
    """Score a fitted model, unchanged, on every row of a cohort, and write a run's folder.

    `recipe` is the model's own, and `tables` are kept beside those of its analyses; they may be
    a function of the cohort, which then has its censoring weights. `needs` are the model's
    predictors, where the cohort has more. `comparators` are further results of the
    recipe, which are cross-validated on the cohort.
    """
    assert isinstance(model, FittedPredictor)
    plan = Plan(
        to_validate(recipe, cohort, comparators), True, attrs.evolve(model, needs=tuple(needs))
    )
    place = open_folder(plan, out, overwrite, inputs)
    extra = tables if callable(tables) else lambda _: tables or {}
    amendments = {"title": title, "validation": validation}
    return _execute(plan, place, (), amendments, before_writers, extra, cache=False)


def evaluate(
    studies: Sequence[Study],
    *,
    jobs: int | None = None,
    cache: bool = True,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[Record]:
    """Each study's record, with metrics alone. They share the workers, and nothing is written."""
    done = cross_validate(list(map(Plan, studies)), jobs=jobs, cache=cache, progress=progress)
    return list(map(summarise, done))


def _execute(
    plan: Plan,
    destination: Staging,
    listeners: Sequence[object],
    amendments: Mapping[str, Any],
    before_writers: Callable[[Run, RunView], None] | None = None,
    tables: Callable[[Cohort], Mapping[str, Any]] = lambda cohort: {},
    **running: Any,
) -> Run:
    listeners = [*(use.component for use in plan.study.recipe.listeners), *listeners]
    heard = [(name, getattr(each, name)) for each in listeners for name in implementations(each)]

    def tell(hook: str, **arguments: object) -> None:
        # They hear this run alone, so they are never registered.
        methods = [method for name, method in heard if name == hook]
        getattr(registry.manager().hook, hook).call_extra(methods, arguments)

    def progress(done: int, total: int) -> None:
        tell("diabfw_progress", done=done, total=total)

    (done,) = cross_validate([plan], progress=progress, **running)
    with threadpool_limits(1, "blas"):
        record = attrs.evolve(summarise(done), **amendments)
        finished = write_run(done, record, destination, before_writers, tables)
    tell("diabfw_finished", run=finished)
    return finished
