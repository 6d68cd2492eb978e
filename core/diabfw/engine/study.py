"""From a recipe to its cohort and splits, with every check that needs no training."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

import attrs
import numpy as np

from diabfw.contracts.context import Context
from diabfw.contracts.counts import ClassCounts
from diabfw.contracts.data import SYNTHETIC, Cohort, Finding, Split
from diabfw.contracts.errors import Fault, InputError
from diabfw.contracts.options import Values
from diabfw.contracts.record import Part
from diabfw.contracts.stages import DataRequest
from diabfw.engine.calls import Resampled, fit_component
from diabfw.engine.fitted import FittedStep
from diabfw.engine.foresight import lacking, unacceptable_inputs, unacceptable_rows, untrainable
from diabfw.engine.guards import blaming, described
from diabfw.engine.seeds import derive_seed
from diabfw.engine.weighing import censoring_of
from diabfw.recipe.graph import ModelNode, Use, Vote, nodes_of, parts_of
from diabfw.recipe.loading import Recipe, RecipeError, RecipeSource, load_recipe

if TYPE_CHECKING:
    import pandas as pd


@attrs.frozen(eq=False)
class Study:
    """A recipe that is ready to run."""

    recipe: Recipe
    """With every default filled in."""
    cohort: Cohort
    """The rows, with the audits' findings."""
    splits: tuple[Split, ...]
    """No patient is on both sides of one."""
    removed: tuple[int, ...]
    """For each split, the rows that left training because their patient is among its test rows."""
    as_read: Cohort
    """The cohort before any step that a published protocol runs on the whole table."""
    ran: tuple[Part, ...]
    """The components that made it."""
    censoring: str = ""
    """How the cohort's censoring weights were estimated."""
    before_split: tuple[ClassCounts, ...] = ()
    """Of each resampler among those steps."""


def prepare(
    source: RecipeSource,
    *,
    as_published: bool | Collection[str] = False,
    data: Values | None = None,
    frame: pd.DataFrame | None = None,
    overrides: Values | None = None,
    only: Collection[str] | None = None,
) -> Study:
    """Load a recipe and its data, and raise one InputError with all that is wrong with either."""
    try:
        recipe = load_recipe(source, as_published=as_published, data=data, overrides=overrides)
    except RecipeError as error:
        raise InputError(*error.faults, *_data_faults(error, frame), source=error.source) from None
    try:
        return _prepare(recipe.only(only) if only else recipe, frame)
    except InputError as error:
        raise InputError(*error.faults, source=recipe.source) from None


def _data_faults(error: RecipeError, frame: pd.DataFrame | None) -> list[Fault]:
    if error.data is None:
        return []
    faults = []
    try:
        cohort = _load(error.data, error.evaluation, DataRequest(frame=frame))
        cohort = grouped(error.audits, cohort)
        if not error.as_published:
            faults += _giveaways(_audited(error.audits, cohort))
        if error.evaluation:
            _split(error.evaluation, cohort, 0, None)
    except InputError as found:
        faults += found.faults
    return faults


def _prepare(recipe: Recipe, frame: pd.DataFrame | None) -> Study:
    also = tuple(name for use in recipe.analyses.values() for name in use.component.columns)
    request = DataRequest(also=also, frame=frame, seed=derive_seed(recipe.settings.seed, "data"))
    cohort = _load(recipe.data, recipe.evaluation, request)
    if not recipe.leaks.split_repeats:
        cohort = grouped(recipe.audits, cohort)
    cohort = _audited(recipe.audits, cohort)
    # A published protocol is there to be measured with its leaks.
    faults = [] if recipe.as_published else _giveaways(cohort)
    recipe, cohort = _with_what_the_table_allows(recipe, cohort, faults)
    if refused := list(unacceptable_rows(recipe, cohort)):
        raise InputError(*faults, *refused)
    as_read, resampled = cohort, list[ClassCounts]()
    for use in recipe.before_split:
        cohort = _run_before_split(
            use, cohort, derive_seed(recipe.settings.seed, use.path), resampled
        )
    faults += list(unacceptable_inputs(recipe, cohort))
    try:
        proposed = _split(recipe.evaluation, cohort, recipe.settings.seed, recipe.leaks.split_seed)
    except InputError as error:
        raise InputError(*faults, *error.faults) from None
    splits = [_without_test_patients(split, cohort) for split in proposed]
    removed = tuple(len(a.train) - len(b.train) for a, b in zip(proposed, splits, strict=True))
    cohort, censoring = _weighed(cohort, splits)
    faults += _giveaways(cohort) if cohort.follow_up and not faults else []
    faults += untrainable(recipe, cohort, splits, removed)
    if faults:
        raise InputError(*faults)
    ran = described([recipe.data, *recipe.audits, *recipe.before_split, recipe.evaluation])
    cohort = cohort.noting(*_findings(recipe, removed))
    as_read = attrs.evolve(as_read, follow_up=cohort.follow_up)
    return Study(
        recipe, cohort, tuple(splits), removed, as_read, tuple(ran), censoring, tuple(resampled)
    )


def _with_what_the_table_allows(
    recipe: Recipe, cohort: Cohort, faults: list[Fault]
) -> tuple[Recipe, Cohort]:
    """An optional model that nothing else needs is left out. For any other, this adds faults."""
    needed = {recipe.primary}
    needed |= {
        member.name
        for node in recipe.results.values()
        if isinstance(node, Vote)
        for member in node.inputs
    }
    left_out = {}
    for name, node in recipe.results.items():
        reasons = lacking(node, cohort)
        if reasons and isinstance(node, ModelNode) and node.optional and name not in needed:
            left_out[name] = Finding("model-left-out", f"{name} was left out: {reasons[0]}.")
        else:
            faults += [Fault(node.use.path, reason) for reason in reasons]
    results = {name: node for name, node in recipe.results.items() if name not in left_out}
    compare = tuple(pair for pair in recipe.settings.compare if left_out.keys().isdisjoint(pair))
    settings = attrs.evolve(recipe.settings, compare=compare)
    return attrs.evolve(recipe, results=results, settings=settings), cohort.noting(
        *left_out.values()
    )


def _weighed(cohort: Cohort, splits: list[Split]) -> tuple[Cohort, str]:
    """With the censoring weights that score its rows. No fold's fit ever gets them."""
    if (follow_up := cohort.follow_up) is None:
        return cohort, ""
    if any(names := [split.site or split.period for split in splits]):
        place = np.full(len(cohort), -1)
        for number, split in enumerate(splits):
            place[split.test] = number
        follow_up = attrs.evolve(follow_up, setting=np.array([*names, "the training rows"])[place])
    found = censoring_of(attrs.evolve(cohort.sample, follow_up=follow_up))
    cohort = attrs.evolve(cohort, follow_up=attrs.evolve(follow_up, weight=found.weight))
    return cohort.noting(*found.findings), found.description


def to_validate(recipe: Recipe, cohort: Cohort, comparators: Collection[str]) -> Study:
    """Every row is tested, on the primary result as it was saved."""
    recipe = recipe.only([recipe.primary, *comparators], members=False)
    cohort, everyone = (
        _audited(recipe.audits, grouped(recipe.audits, cohort)),
        np.arange(len(cohort)),
    )
    cohort, censoring = _weighed(cohort, [])
    lacked: list[Fault] = []
    recipe, cohort = _with_what_the_table_allows(recipe, cohort, lacked)
    if faults := [
        *lacked,
        *_giveaways(cohort),
        *unacceptable_rows(recipe, cohort, fitted=recipe.primary),
    ]:
        raise InputError(*faults)
    ran = [*described(filter(None, [recipe.data, *recipe.audits, recipe.decider]))]
    ran += [part for node in nodes_of(recipe.results.values()) for part in parts_of(node)]
    return Study(
        recipe, cohort, (Split(everyone[:0], everyone),), (0,), cohort, tuple(ran), censoring
    )


def grouped(audits: Iterable[Use], cohort: Cohort) -> Cohort:
    for use in audits:
        with blaming(use):
            cohort = use.component.group(cohort)
    return cohort


def _audited(audits: Iterable[Use], cohort: Cohort) -> Cohort:
    """Each audit sees what those before it found."""
    shown = cohort.for_audit()
    for use in audits:
        with blaming(use):
            shown = shown.noting(*use.component.examine(shown))
    findings = [
        attrs.evolve(
            each, stops=False, allowed=True, message=f"{each.message} The recipe allows it."
        )
        if each.stops and (each.column or each.code) in cohort.allowed
        else each
        for each in shown.findings
    ]
    return attrs.evolve(cohort, findings=tuple(findings))


def _giveaways(cohort: Cohort) -> list[Fault]:
    stopping = [finding for finding in cohort.findings if finding.stops]
    faults = [Fault("data", f"[{finding.code}] {finding.in_full}") for finding in stopping]
    if codes := list(dict.fromkeys(finding.code for finding in stopping if not finding.column)):
        faults.append(
            Fault("data", f"If that is mistaken, add allow = {json.dumps(codes)} under [data].")
        )
    if columns := list(dict.fromkeys(finding.column for finding in stopping if finding.column)):
        listed = json.dumps(columns, ensure_ascii=False)
        fix = (
            f"under [data], add drop = {listed}, or list in allow any that a new patient would "
            "truly have"
        )
        faults.append(Fault("data", f"To go on: {fix}."))
    return faults


def _load(data: Use, evaluation: Use | None, request: DataRequest) -> Cohort:
    request = attrs.evolve(request, aside=evaluation.component.columns if evaluation else ())
    with blaming(data):
        cohort: Cohort = data.component.load(request)
        if not np.isin(cohort.outcome, (0, 1)).all() or len(cohort.predictors) != len(cohort):
            raise ValueError("it must give one outcome, 0 or 1, for each row of predictors")
        weight = np.ones(len(cohort)) if cohort.weight is None else cohort.weight
        if weight.shape != (len(cohort),) or not (np.isfinite(weight) & (weight >= 0)).all():
            raise ValueError("it must give one weight, of 0 or more, for each row")
        cohort = cohort.setting_aside(request.aside)
        if cohort.follow_up:
            cohort = attrs.evolve(cohort, outcome=cohort.follow_up.outcome)
        cases = int(cohort.outcome.sum())
        if cases in (0, len(cohort)):
            raise InputError(
                f"the outcome has a single class: {cases:,} of {len(cohort):,} rows are cases "
                f"({cohort.positive}); a study needs both cases and non-cases"
            )
        if not cohort.predictors.columns:
            raise InputError("the table has no column left to predict from")
    return attrs.evolve(
        cohort, outcome=cohort.outcome.astype(np.int64), source=cohort.source or data.entry.name
    )


def _run_before_split(use: Use, cohort: Cohort, seed: int, counts: list[ClassCounts]) -> Cohort:
    whole, context = cohort.sample, Context(seed)
    if use.entry.kind != "resampler":
        step = FittedStep(use, fit_component(use, whole, context))
        return attrs.evolve(cohort, predictors=step.transform(cohort.predictors))
    work = Resampled(use, lambda: whole, context)
    counts.append(work.counts())
    # The paper's split does not know a copy from its original, so neither does this one.
    made, origins, is_new = work.rows(), work.origins(), work.is_new()
    anywhere = np.random.default_rng(seed).integers(len(cohort), size=len(made))
    return attrs.evolve(
        cohort,
        predictors=made.features,
        outcome=made.outcome,
        rows=np.where(is_new, SYNTHETIC, cohort.rows[origins]),
        groups=np.where(is_new, cohort.groups.max() + 1 + np.arange(len(made)), made.groups),
        weight=made.weight,
        follow_up=made.follow_up,
        parts={},
        ingredients=None,
        aside=cohort.aside.take(np.where(is_new, anywhere, origins)),
    )


def _split(evaluation: Use, cohort: Cohort, seed: int, literal_seed: int | None) -> list[Split]:
    cohort = attrs.evolve(cohort, groups=cohort.together)
    with blaming(evaluation):
        if literal_seed is None:
            splits = list(evaluation.component.split(cohort, derive_seed(seed, "splits")))
        else:
            splits = list(evaluation.component.split(cohort, literal_seed, literal=True))
        if not splits or not all(len(split.test) for split in splits):
            raise InputError(
                "leaves a fold with no test rows; use fewer folds or a larger test share"
            )
        if len({(split.repeat, split.fold) for split in splits}) < len(splits):
            splits = [attrs.evolve(split, fold=number) for number, split in enumerate(splits)]
        at = np.arange(len(cohort))  # Masks and lists then mean what they mean to NumPy.
        return [attrs.evolve(each, train=at[each.train], test=at[each.test]) for each in splits]


def _without_test_patients(split: Split, cohort: Cohort) -> Split:
    """Whatever the splitter, no patient or sampling unit is on both sides."""
    groups = cohort.together
    shared = np.isin(groups[split.train], groups[split.test])
    return attrs.evolve(split, train=split.train[~shared])


def _findings(recipe: Recipe, removed: tuple[int, ...]) -> Iterator[Finding]:
    if any(removed):
        yield Finding(
            "rows-left-training",
            f"{sum(removed):,} rows, summed over the folds, left the training rows because the "
            "same patient, sampling unit or row was among that fold's test rows.",
        )
    if recipe.as_published:
        reasons = " ".join(recipe.departures.applied.values())
        message = "These figures follow the paper's protocol, not what a new patient would get."
        yield Finding("as-published", f"{message} {reasons}".strip())
    for name, why in recipe.departures.not_applied.items():
        yield Finding("protocol-not-applied", f"{name} was not applied: --data replaces it. {why}")
