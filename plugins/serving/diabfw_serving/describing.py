"""What a model keeps of its study: enough to use it safely, and nothing that names a patient."""

import contextlib
import copy
import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from diabfw import (
    Cohort,
    Features,
    InputError,
    Predictor,
    StageError,
    Values,
    Versions,
    side_by_side,
)
from diabfw_kit.equations.scorer import is_a_rule
from diabfw_kit.gate.people import People
from diabfw_kit.shapley import worth_explaining
from diabfw_kit.tables.cells import Series
from diabfw_kit.tables.dataset import rule_in
from diabfw_kit.tables.derived import own_column
from diabfw_kit.tables.expressions import Expression
from diabfw_kit.tables.words import fold
from diabfw_serving.archive import About, Validated
from diabfw_serving.intake.definitions import Definition, definitions_of
from diabfw_serving.intake.deriving import by_its_formula, has_its_sources
from diabfw_serving.profiles import Profile, made_up_rows, profile, spans_of, with_patients_counted

_MADE_UP_ROWS = 64
_NOT_THE_MODELS = ("paper", "outputs", "listeners", "writers", "audits", "analyses")


def with_expected_risks(about: About, predictor: Predictor) -> About:
    risks = predictor.risk(predictor.score(about.features(about.made_up_rows)))
    return attrs.evolve(about, expected_risks=risks)


def behind_the_rules(
    variables: Mapping[str, Any], study: Mapping[str, Any], own: Collection[str]
) -> dict[str, Any]:
    """The variables that the outcome and the rules need, besides the model's."""
    texts = [study.get("outcome"), *study.get("include", {}).values()]
    texts.append(rule_in(study.get("competing")))
    needed = [study.get(key) or "" for key in ("target", "time", "weights", "strata", "clusters")]
    needed += [name for text in texts if text for name in Expression(text).names]
    with contextlib.suppress(InputError):  # A header need not be a valid expression.
        needed += Expression(study.get("time") or "0").names
    declared, found = {fold(name): name for name in variables}, {}
    for name in (declared.get(fold(each)) for each in needed):
        if name and name not in found and name not in own:
            found[name] = variables[name]
            needed += Expression(variables[name].get("formula") or "0").names
    return found


def _shareable_recipe(recipe: Values, cohort: Cohort) -> dict[str, Any]:
    """Without the folder that the data was in, or an expression that names patients."""
    document: dict[str, Any] = copy.deepcopy(dict(recipe))
    data = document["data"]
    for table in (data, *data.get("join", ())):
        if "path" in table:
            table["path"] = Path(table["path"]).name
    if "include" in data:
        data["include"] = {
            n: rule for n, rule in data["include"].items() if rule not in cohort.private
        }
        data["outcome"] = None if data.get("outcome") in cohort.private else data.get("outcome")
        data["variables"] = behind_the_rules(data.get("variables", {}), data, cohort.variables)
    return {key: value for key, value in document.items() if key not in _NOT_THE_MODELS}


def _takes_gaps(predictor: Predictor, rows: Features) -> bool:
    try:
        predictor.score(Features(np.full_like(rows.values, np.nan), rows.columns))
    except InputError, StageError:  # An equation may take gaps in only some of its variables.
        return is_a_rule(predictor, rows)
    return True


def _plain_variables(features: Features) -> dict[str, dict[str, Any]]:
    """For a dataset plugin that does not say how its columns were read."""
    return {
        column.name: {"kind": "date" if column.unit == "date" else column.kind}
        | ({"levels": column.levels} if column.levels else {})
        | ({"unit": column.unit} if column.unit else {})
        for column in features.columns
    }


def _tolerant(definition: Definition, series: dict[str, Series], cohort: Cohort) -> Profile:
    """Its profile, with all that it takes for no training row to be refused."""
    known, limits, values = definition.profile, definition.limits, series[definition.name].values
    if definition.formula:
        gaps = np.isnan(by_its_formula(definition, series, len(cohort)).values)
        is_undefined = (gaps & has_its_sources(definition, series, len(cohort))).any()
        known = attrs.evolve(known, undefined=bool(is_undefined))
    if definition.variable.kind != "number":
        return known
    values = np.unique(values[~np.isnan(values)])
    refused = limits.is_impossible(values)
    for unit in {definition.unit, definition.header_unit}:
        given = limits.out_of(values, unit)
        refused |= limits.is_a_code(given.round(6), values) | limits.is_in_another_unit(given, unit)
    return attrs.evolve(
        known,
        oddities=spans_of(values[refused], known.mean),
        discarded=spans_of(cohort.out_of_range.get(definition.name, np.empty(0)), known.mean),
    )


def _with_tolerances(about: About, cohort: Cohort) -> About:
    definitions = definitions_of(about)
    series = {
        column.name: Series(
            column.kind, values, column.levels, spellings=definitions[column.name].spellings
        )
        for features in filter(None, [cohort.predictors, cohort.ingredients])
        for column, values in zip(features.columns, features.values.T, strict=True)
    }
    people = People(cohort.groups, cohort.outcome)
    found = {
        name: with_patients_counted(_tolerant(each, series, cohort), series[name].values, people)
        for name, each in definitions.items()
    }
    return attrs.evolve(
        about,
        profiles=tuple(found[each.column.name] for each in about.profiles),
        ingredients=tuple(found[each.column.name] for each in about.ingredients),
    )


def _profiles(features: Features | None) -> tuple[Profile, ...]:
    return (
        tuple(map(profile, features.columns, features.values.T, strict=False)) if features else ()
    )


def _as_far_as_it_reads(cohort: Cohort, predictor: Predictor) -> Cohort:
    """A predictor that it does not read is kept only as an ingredient of one that it does."""
    own, given = predictor.variables(cohort.predictors), cohort.predictors
    if own == given.names:
        return cohort
    declared = {fold(name): name for name in cohort.variables}
    needed = list(own)
    for name in needed:
        formula = Expression(str(cohort.variables.get(name, {}).get("formula") or "0"))
        needed += {declared.get(fold(source), name) for source in formula.names} - set(needed)
    sources = {*needed, *map(own_column, needed)} - set(own)
    every = side_by_side([given, *filter(None, [cohort.ingredients])])
    places = {name: at for at, name in enumerate(every.names) if name in sources}
    return attrs.evolve(
        cohort,
        predictors=given.select(map(given.names.index, own)),
        ingredients=every.select(places.values()) if places else None,
        variables={name: table for name, table in cohort.variables.items() if name in needed},
    )


def describe(cohort: Cohort, predictor: Predictor, recipe: Values) -> About:
    """All but what only a run's record holds."""
    cohort = _as_far_as_it_reads(cohort, predictor)
    profiles, values = _profiles(cohort.predictors), cohort.predictors.values
    rows, fewest = made_up_rows(profiles, _MADE_UP_ROWS), np.sum(~np.isnan(values), axis=1).min()
    about = About(
        title="",
        recipe=_shareable_recipe(recipe, cohort),
        variables=cohort.variables or _plain_variables(cohort.predictors),
        profiles=profiles,
        ingredients=_profiles(cohort.ingredients),
        fewest_values=max(1, min(math.ceil(len(profiles) / 2), int(fewest))),
        takes_gaps=_takes_gaps(predictor, rows),
        cohorts=(),
        performance=Validated({}, {}),
        notes=(),
        versions=Versions("", "", {}, {}),
        made_up_rows=rows.values,
        expected_risks=np.empty(0),
        explained=worth_explaining(cohort.predictors, predictor.score),
    )
    return with_expected_risks(_with_tolerances(about, cohort), predictor)
