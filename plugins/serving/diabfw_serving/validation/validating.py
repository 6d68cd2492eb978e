"""Validates a model on a file, a DataFrame or the cohort of a recipe."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import diabfw
from diabfw import Cohort, DataRequest, Development, Finding, FlowStep, InputError, Run
from diabfw_kit.tables.dictionary import PRIVATE_RULE
from diabfw_kit.wording import listed, percent
from diabfw_serving.model import SavedModel, load
from diabfw_serving.validation import history, recipes
from diabfw_serving.validation.comparing import two_cohorts
from diabfw_serving.validation.overlap import Patients
from diabfw_serving.validation.reading import Read, read_cohort
from diabfw_serving.validation.recalibrating import save_recalibrated
from diabfw_serving.validation.sources import Table, data_of, with_horizon

_MOST_REFUSED = 0.2
_SAMPLED_BY_OUTCOME = 2.0  # Times the population's odds.


def _scorable(read: Read) -> tuple[Cohort, dict[str, Any]]:
    """The rows that get a risk, and their identifiers."""
    cohort, sheet = read.cohort, read.taken.sheet
    if sheet.shifts:
        raise InputError(*(f"{shift}, in a recipe or with --unit" for shift in sheet.shifts))
    refused = sheet.problems.rows[read.positions]
    if refused.any():
        counts = Counter(map(sheet.problems.sentence, read.positions[refused][:1000]))
        cases = cohort.outcome[refused].sum()
        tally = f"{refused.sum():,} of {len(cohort):,} rows, {cases:,} of them among the cases,"
        if refused.mean() > _MOST_REFUSED:
            fix = "Correct them, or map them with a recipe's recode, missing or unit"
            raise InputError(f"{tally} get no risk, as for {counts.most_common(1)[0][0]}. {fix}")
        remarks = (
            remark for row in read.positions[refused][:1000] for remark in sheet.problems.of(row)
        )
        names = listed(dict.fromkeys(remark.variables[0] for remark in remarks if remark.variables))
        message = (
            f"{tally} get no risk, because of {names}, and are left out. `diabfw predict` says why."
        )
        step = FlowStep("that the model can score", int(np.sum(~refused)))
        cohort = attrs.evolve(cohort.take(~refused), flow=(*cohort.flow, step))
        cohort = cohort.noting(Finding("rows-refused", message))
    if len(np.unique(cohort.outcome)) < 2:
        raise InputError(f"the {len(cohort):,} rows that the model can score hold a single class")
    return cohort, {name: texts.filter(~refused) for name, texts in read.identifiers.items()}


def _with_prevalence(model: SavedModel, cohort: Cohort) -> Cohort:
    """A second case-control sample stands for the same population as the first."""
    *earlier, last = model.about.cohorts
    is_weighted = cohort.weight is not None or cohort.follow_up
    if is_weighted or cohort.prevalence or not any(each.prevalence for each in (*earlier, last)):
        return cohort
    rate, share = last.prevalence or last.share, float(cohort.outcome.mean())
    if share / (1 - share) < _SAMPLED_BY_OUTCOME * rate / (1 - rate):
        return cohort
    message = (
        f"{percent(share)} of these rows are cases, so they are taken for a sample by outcome, and "
        f"weighted to the model's prevalence of {percent(rate)}, since no --prevalence was given."
    )
    return attrs.evolve(cohort, prevalence=rate).noting(Finding("prevalence-kept", message))


def _notes(
    model: SavedModel, cohort: Cohort, theirs: Mapping[str, Any], compared: Sequence[str]
) -> Iterator[Finding]:
    yield from (Finding("model-note", note) for note in model.about.notes)
    if not theirs and any(step.label == PRIVATE_RULE for step in model.about.cohorts[0].flow):
        fix = "If it also chose patients by their health, give that part in a recipe"
        yield Finding("rule-not-applied", f"A rule that names patients is not in the model. {fix}.")
    if (survey := model.about.cohorts[0].survey) and survey.total and cohort.weight is None:
        fix = "If it is a survey too, name its weights with --weights"
        yield Finding(
            "weights-not-used",
            f"The model was built on weighted rows, and these have no weights. {fix}.",
        )
    built, new = model.about.cohorts[0].follow_up, cohort.follow_up
    if built and new and bool(built.competing) != (new.ended == 2).any():
        having, lacking = ("its own", "this") if built.competing else ("this", "its own")
        message = (
            f"The model's risks may be of another kind than these figures: {having} cohort has "
            "competing "
            f"events, and {lacking} one has none. Where deaths count as censoring, risks are "
            "higher."
        )
        yield Finding("competing-events-differ", message)
    if compared:
        how = "by its own rule, and with whatever it learns cross-validated in this cohort"
        yield Finding("comparators", f"Each of {listed(compared)} was scored {how}.")
    if keys := recipes.unused(theirs):
        why = "every row is scored, and the saved model keeps its own threshold and risks"
        yield Finding("recipe-keys-unused", f"A validation does not use {listed(keys)}: {why}.")


def validate(
    model_path: str | Path | SavedModel,
    source: Table,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    recalibrate: bool = False,
    run: str | Path | None = None,
    trained_on: Table | list[Table] | tuple[Table, ...] = (),
    units: Mapping[str, str] | None = None,
    trust: bool = False,
    **given: Any,
) -> Run:
    """Score a saved or loaded model on a file, a DataFrame, or the cohort of a recipe.

    `given` are keys for `[data]`. `run` is the model's folder, and `trained_on` lists any of its
    tables that the folder does not lead to.
    """
    model = model_path if isinstance(model_path, SavedModel) else load(model_path, trust=trust)
    given = {key: value for key, value in given.items() if value is not None and value != ()}
    frame, theirs = None if isinstance(source, str | Path) else source, dict[str, Any]()
    inputs = [model.path] if model.path else []
    if isinstance(source, str | Path) and (
        Path(source).suffix.lower() == ".toml" or str(source) in diabfw.shipped_recipes()
    ):
        if units:
            raise InputError(
                "with a recipe, declare units in its [data.variables], not with --unit"
            )
        document, files = diabfw.read_document(source)
        theirs, inputs = dict(document), [*inputs, *files]
        data = diabfw.structure(dict[str, Any], theirs.get("data", {})) | given
    else:
        data = data_of(model, source, given, units or {})
    try:
        data = with_horizon(model, data)
        own = diabfw.load_recipe(model.about.recipe, data=data).results
        whole = recipes.with_comparators(model.about.recipe, theirs)
        recipe = diabfw.load_recipe(whole, data=data)
        compared = [name for name in recipe.results if name not in own]
        also = tuple(name for use in recipe.analyses.values() for name in use.component.columns)
        request = DataRequest(also=also, frame=frame)
        read = read_cohort(
            model.intake,
            recipe.data.component,
            request,
            others=bool(compared),
            if_there=recipes.settled_variables(model),
        )
        cohort, identifiers = _scorable(read)
        recipe = diabfw.load_recipe(recipes.with_what_was_settled(whole, model, cohort), data=data)
    except InputError as error:
        raise InputError(*error.faults, source=str(source) if frame is None else "") from None

    folder = Path(run) if run else model.path.parent if model.path else None
    earlier, predictors = (
        history.data_tables(folder),
        cohort.predictors.select(range(len(model.variables))),
    )
    known = trained_on if isinstance(trained_on, list | tuple) else [trained_on]
    validation, finding = history.relation(
        model, Patients(predictors, cohort.groups, identifiers), earlier, known
    )
    allowed = cohort.allowed | set(model.about.recipe["data"].get("allow", ()))
    cohort = _with_prevalence(model, attrs.evolve(cohort, allowed=allowed))
    performance = model.about.performance
    return diabfw.assess(
        model.predictor,
        # Riley's criteria are for building a model.
        attrs.evolve(
            recipe, audits=tuple(use for use in recipe.audits if use.entry.name != "sample_size")
        ),
        cohort.noting(finding, *_notes(model, cohort, theirs, compared)),
        attrs.evolve(
            validation,
            development=Development(
                model.about.cohorts, performance.metrics, performance.description
            ),
        ),
        title=f"{theirs.get('title') or model.about.title}: {validation.label}",
        needs=model.variables,
        comparators=compared,
        out=out,
        overwrite=overwrite,
        inputs=inputs,
        tables=functools.partial(two_cohorts, model),
        before_writers=functools.partial(save_recalibrated, model, earlier)
        if recalibrate
        else None,
    )
