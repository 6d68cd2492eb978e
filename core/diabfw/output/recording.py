"""Makes a run's record from what the engine did."""

import platform
from collections.abc import Iterator, Mapping
from importlib import metadata
from typing import Any

import attrs
import numpy as np

import diabfw.registry as registry
from diabfw.contracts.backends import Gate
from diabfw.contracts.counts import Counts, DataSummary, Followed, Sampled, SplitSizes
from diabfw.contracts.data import SYNTHETIC, Cohort, Finding
from diabfw.contracts.entries import KINDS
from diabfw.contracts.figures import Baseline, Comparison, Performance, Recalibration
from diabfw.contracts.record import Part, Record, Versions
from diabfw.contracts.resampling import Resampling
from diabfw.contracts.views import RunView
from diabfw.contracts.weights import FollowUp
from diabfw.engine.cache import digest
from diabfw.engine.evaluation import Evaluation
from diabfw.engine.guards import blaming, described
from diabfw.engine.measuring import measure
from diabfw.engine.partition import count_groups
from diabfw.engine.study import Study
from diabfw.recipe.graph import import_libraries, recorded


def summarise(done: Evaluation) -> Record:
    study, recipe = done.plan.study, done.plan.study.recipe
    models = {name: _performance(done, name) for name in recipe.results}
    done.ran.extend(described(recipe.metrics.values()))
    record = Record(
        title=recipe.title,
        protocol=recipe.protocol,
        departures=recipe.departures,
        primary=recipe.primary,
        seed=recipe.settings.seed,
        data=_data(study),
        splits=tuple(_splits(done)),
        refitted_on_test=tuple(
            name for name in recipe.leaks.refit_on_test if any(p.name == name for p in done.ran)
        ),
        tested=_tested(done.view),
        primary_named=bool(recipe.settings.primary),
        models=models,
        parts=(),
        nodes=recorded(recipe.results.values()),
        findings=(),
        versions=Versions(
            platform.python_version(),
            metadata.version("diabfw"),
            import_libraries(done.plan.uses()),
            {use.entry.package: use.entry.version for use in done.plan.uses()},
        ),
        final=done.final,
        averaged=tuple(name for name, use in recipe.metrics.items() if use.component.within_folds),
        interval_hooks=tuple(
            each.function.__module__
            for each in registry.manager().hook.diabfw_interval.get_hookimpls()
        ),
    )
    done.notes[:0] = [*study.cohort.findings, *_remarks(models, recipe.primary, study.cohort)]
    return brought_up_to_date(record, done)


def brought_up_to_date(record: Record, done: Evaluation) -> Record:
    """With all that has run, and all that has been noted, so far."""
    parts = {(part.path, part.name): part for part in done.ran}.values()
    ordered = sorted(parts, key=lambda part: (list(KINDS).index(part.kind), part.path))

    def noted[T](kind: type[T]) -> tuple[T, ...]:
        return tuple(note for note in done.notes if isinstance(note, kind))

    return attrs.evolve(
        record,
        parts=tuple(_passed(p, done.view.gate) if p.kind == "dataset" else p for p in ordered),
        findings=tuple(map(done.view.gate.finding, noted(Finding))),
        baselines=noted(Baseline),
        comparisons=noted(Comparison),
        recalibration=next(iter(noted(Recalibration)), None),
    )


def _passed(part: Part, gate: Gate) -> Part:
    def passed(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {passed(key): passed(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(passed, value))
        return gate.text(value) if isinstance(value, str) else value

    return attrs.evolve(part, description=passed(part.description), options=passed(part.options))


def _splits(done: Evaluation) -> Iterator[SplitSizes]:
    study = done.plan.study
    for split, gone, resampled in zip(study.splits, study.removed, done.resampled, strict=True):
        sides = split.train, split.test
        place = int(split.repeat), int(split.fold)
        train_cases, test_cases = (int(study.cohort.outcome[rows].sum()) for rows in sides)
        yield SplitSizes(
            *place,
            len(split.train),
            len(split.test),
            removed=gone,
            site=done.view.gate.text(split.site),
            period=split.period,
            train_cases=train_cases,
            test_cases=test_cases,
            resampled=resampled,
        )


def _tested(view: RunView) -> Counts:
    rows = np.flatnonzero(np.bincount(view.positions))
    made_up = np.count_nonzero(view.cohort.rows[rows] == SYNTHETIC)
    return Counts(len(rows), int(view.cohort.outcome[rows].sum()), int(made_up))


def _performance(done: Evaluation, name: str) -> Performance:
    metrics, folds, view = {}, {}, done.view
    for metric, use in done.plan.study.recipe.metrics.items():
        metrics[metric], folds[metric] = measure(use, view.predictions[name], view.layout)
    caveat = next(filter(None, (fit.details.get("caveat") for fit in done.fits[name])), "")
    found = Performance(metrics, folds, done.fits[name], f"{name} ({caveat})" * bool(caveat))
    scheme = (recipe := done.plan.study.recipe).evaluation.component
    if not (isinstance(scheme, Resampling) and view.resampled[name]):
        return found
    with blaming(recipe.evaluation):
        measures = {metric: use.component for metric, use in recipe.metrics.items()}
        return scheme.corrected(found, view.resampled[name], measures)


def _data(study: Study) -> DataSummary:
    cohort, weight = study.cohort, study.cohort.outcome_weight
    return DataSummary(
        hash=digest([cohort.predictors.names, cohort.predictors.values, cohort.outcome]),
        rows=len(cohort),
        cases=int(cohort.outcome.sum()),
        positive=cohort.positive,
        patients=count_groups(cohort.groups[cohort.rows != SYNTHETIC]),
        prevalence=cohort.prevalence,
        predictors=tuple(cohort.predictors.names),
        flow=cohort.flow,
        follow_up=_followed(cohort.follow_up, study.censoring) if cohort.follow_up else None,
        survey=_sampled(cohort),
        source=cohort.source,
        group=cohort.group,
        before_split=study.before_split,
        weighted_share=None
        if weight is None
        else float(np.average(cohort.outcome, weights=weight)),
    )


def _followed(rows: FollowUp, censoring: str) -> Followed:
    return Followed(
        horizon=rows.horizon,
        events=int(np.sum(rows.ended == 1)),
        competing=int(np.sum(rows.ended == 2)),
        person_years=float(rows.time.sum()),
        competing_by_horizon=int(np.sum((rows.ended == 2) & (rows.time <= rows.horizon))),
        censored_early=int(np.sum(~rows.is_known)),
        censoring=censoring,
    )


def _sampled(cohort: Cohort) -> Sampled | None:
    weight, design = cohort.weight, cohort.design
    if weight is None and design is None:
        return None
    return Sampled(
        total=None if weight is None else float(weight.sum()),
        strata=count_groups(design.strata) if design else 1,
        units=None if design is None or design.units is None else count_groups(design.units),
    )


def _remarks(models: Mapping[str, Performance], primary: str, cohort: Cohort) -> Iterator[Finding]:
    known = {"", *(finding.message for finding in cohort.findings)}
    for name, metric in models[primary].metrics.items():
        if metric.note:
            yield Finding("metric-from-some-folds", f"{primary}'s {name} is {metric.note}.")
    for name, model in models.items():
        if (
            note := next(filter(None, (fit.details.get("note") for fit in model.fits)), "")
        ) not in known:
            yield Finding("model-note", f"{name}: {note}")
        if model.note:
            yield Finding("optimism-understated", f"{name}: {model.note}")
