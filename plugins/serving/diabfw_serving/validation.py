"""Scores a saved model, unchanged, on a second cohort."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import diabfw
from diabfw import (
    Cohort,
    DataRequest,
    Features,
    Finding,
    FlowStep,
    InputError,
    Ints,
    Run,
    RunView,
    Validation,
    suggest,
)
from diabfw_kit.frames import tables
from diabfw_kit.tables.criteria import IMPOSSIBLE
from diabfw_kit.tables.units import converter
from diabfw_serving import archive
from diabfw_serving.intake import recoded
from diabfw_serving.model import SavedModel, load, model_file
from diabfw_serving.profiles import Profile, profile
from diabfw_serving.screening import Refusals, screen, screen_number
from diabfw_serving.writer import FINGERPRINTS, fingerprints, hash_of, with_expected_risks

_STRANGERS_ALIKE = 0.002
_OUTCOME_KEYS = ("target", "positive", "negative", "outcome", "include", "group")


def _data_of_file(
    model: SavedModel, path: Path, given: Mapping[str, Any], units: Mapping[str, str]
) -> dict[str, Any]:
    """A `[data]` table that reads the model's variables from a file, as `predict` would."""
    trained = model.about.recipe["data"]
    raw = model.read(path, encoding=given.get("encoding"), sheet=given.get("sheet"))
    planned, _ = model.intake.plan(raw, units)
    inherited = {key: trained[key] for key in _OUTCOME_KEYS if trained.get(key) not in (None, {})}
    if "target" in given:
        same = given["target"] == inherited.get("target")
        inherited = {
            key: inherited[key] for key in inherited.keys() & {"positive", "negative"} if same
        }
    elif trained["use"] != "table" or not inherited.keys() & {"target", "outcome"}:
        raise InputError(f"name the outcome's column in {path.name} with --target")
    if not raw.find(inherited.get("group", "")):
        inherited.pop("group", None)
    # Screening judges ranges, with better reasons; and a recipe's helpers may serve its rules.
    variables = {
        name: diabfw.unstructure(attrs.evolve(each, range=None)) for name, each in planned.items()
    }
    helpers = trained.get("variables", {}) if "target" not in given else {}
    helpers = {
        name: table
        for name, table in helpers.items()
        if name not in variables and ("formula" in table or raw.find(table.get("column", name)))
    }
    return {
        "use": "table",
        "path": str(path),
        **inherited,
        **given,
        "variables": variables | helpers,
        "allow": [*model.variables, *{IMPOSSIBLE} & set(trained.get("allow", ()))],
    }


def _align(model: SavedModel, cohort: Cohort) -> Features:
    """The cohort's predictors, with the model's order, levels and units."""
    intake, found, faults = model.intake, cohort.predictors, []
    by_variable = {name: name for name in found.names if name in intake.variables}
    by_variable |= {
        n: v.column
        for n, v in intake.variables.items()
        if n not in by_variable and v.column in found.names
    }
    values = np.full((len(cohort), len(model.variables)), np.nan)
    for target, (name, known) in zip(values.T, intake.profiles.items(), strict=True):
        if name not in by_variable:
            if cohort.left_out.get(name) != "empty-column":
                faults.append(
                    f"the model needs {name!r}; add it to [data.variables]. "
                    f"{suggest(name, found.names)}"
                )
            continue
        column, variable = found.column(by_variable[name]), intake.variables[name]
        target[:] = found[column.name]
        if known.column.levels or column.levels:
            distinct = np.unique(target[~np.isnan(target)])
            levels = column.levels or tuple(f"{value:g}" for value in distinct)
            codes = (
                target
                if column.levels
                else np.where(np.isnan(target), np.nan, np.searchsorted(distinct, target))
            )
            wanted = known.column.levels or (("no", "yes") if known.column.kind == "binary" else ())
            target[:] = recoded(codes, levels, wanted)
            if (target == -1).any():
                unknown = ", ".join(
                    repr(levels[int(code)]) for code in np.unique(codes[target == -1])[:8]
                )
                faults.append(
                    f"{name} has {unknown}, but the model knows {', '.join(wanted) or 'numbers'}; "
                    "map them with recode"
                )
        elif known.column.kind == "binary" and column.kind != "binary":
            faults.append(
                f"{name} is yes or no in the model, but holds other numbers here; map them with "
                "recode"
            )
        elif column.unit and variable.unit:
            factor, offset = converter(variable.quantity, column.unit, variable.unit)
            target[:] = target * factor + offset
    if faults:
        raise InputError(*faults)
    return model.about.features(values)


def _screened(model: SavedModel, cohort: Cohort, declared: set[str]) -> Cohort:
    features = _align(model, cohort)
    refusals, intake = Refusals(len(cohort)), model.intake
    for known in model.about.ingredients if cohort.ingredients else ():
        name, given = known.column.name, cohort.ingredients
        # Under another unit, the cohort's own formula is the one that applies.
        if (
            given
            and name in given.names
            and given.column(name).unit in ("", intake.variables[name].unit)
        ):
            screen_number(
                name, given[name], known, intake.variables[name], name in declared, refusals
            )
    screen(model.about, model.intake.variables, features, declared, refusals)
    if refusals.shifts:
        raise InputError(
            *(shift.replace("(--unit", "(in a recipe, or with --unit") for shift in refusals.shifts)
        )
    cohort, kept = attrs.evolve(cohort, predictors=features), ~refusals.refused
    if not kept.all():
        example = refusals.reason(int(np.argmax(refusals.refused)))
        message = (
            f"{(~kept).sum():,} rows got no risk, as in `diabfw predict`, and are left out. The "
            f"first: {example}."
        )
        cohort = attrs.evolve(
            cohort.noting(Finding("rows-refused", message)),
            predictors=features.take(kept),
            outcome=cohort.outcome[kept],
            rows=cohort.rows[kept],
            groups=cohort.groups[kept],
            aside=cohort.aside.take(kept),
            parts={},
            ingredients=None,
            flow=(*cohort.flow, FlowStep("that the model can score", int(kept.sum()))),
        )
    if len(np.unique(cohort.outcome)) < 2:
        why = f" ({refusals.reason(int(np.argmax(refusals.refused)))})" * (not kept.all())
        raise InputError(
            f"the {len(cohort):,} rows that the model can score do not hold both classes{why}"
        )
    return cohort


def _seen_rows(model: SavedModel, folder: Path) -> Ints | None:
    """The fingerprints of the rows that the model has learned from, if the folder has them."""
    try:
        prints: Ints = np.load(folder / FINGERPRINTS, allow_pickle=False)
    except (OSError, ValueError, EOFError):
        return None
    return prints if hash_of(prints) == model.about.cohort.fingerprints else None


def _overlap(model: SavedModel, cohort: Cohort, seen: Ints | None) -> tuple[Validation, Finding]:
    why, trained_on = "", model.about.cohort.hash
    if not model.about.cohort.fingerprints:
        why = f"this model was recalibrated without its {FINGERPRINTS} at hand"
    elif seen is None:
        why = f"this model's {FINGERPRINTS} is not beside it; pass its run's folder with --run"
    elif model.about.cohort.coarse:
        why = "the variables are so coarse that different patients have the same values"
    if why or seen is None:
        message = f"Overlap with the training data was not checked, because {why}."
        return Validation("validation", None, None, trained_on), Finding(
            "overlap-not-checked", message
        )
    shared = int(np.isin(fingerprints(cohort.predictors), seen).sum())
    if 0 < shared <= _STRANGERS_ALIKE * len(cohort):
        message = (
            f"{shared:,} of these {len(cohort):,} rows have the values of a training row. So few "
            "may be strangers who match by chance, and hardly change these figures."
        )
        finding = Finding("rows-shared-with-training", message)
        return Validation("validation", None, shared, trained_on), finding
    if shared:
        message = (
            f"{shared:,} of these {len(cohort):,} rows are in the training data. The model has "
            "seen them, so these figures are too good, and do not say how it does in another "
            "cohort."
        )
        return Validation("validation on overlapping data", False, shared, trained_on), Finding(
            "rows-shared-with-training", message
        )
    message = "No row of this cohort is in the training data."
    return Validation("external validation", True, 0, trained_on), Finding(
        "no-shared-rows", message
    )


def _compared(built: Profile, new: Profile) -> Iterator[dict[str, Any]]:
    column, sides = built.column, {"built": built, "new": new}
    labels = dict(enumerate(column.levels[:12])) or {1: "yes"} if built.shares else {0: column.unit}
    for code, label in labels.items():
        row: dict[str, Any] = {
            "variable": f"{column.name}: {label}".rstrip(": "),
            "kind": "share" if built.shares else "mean",
        }
        for side, each in sides.items():
            mean = each.shares[code] if each.shares else each.mean if each.missing < 1 else math.nan
            row |= {
                side: mean,
                f"{side}_sd": math.sqrt(mean * (1 - mean)) if each.shares else each.sd,
                f"{side}_missing": each.missing,
            }
        pooled = math.hypot(row["built_sd"], row["new_sd"]) / math.sqrt(2)
        yield row | {"difference": (row["new"] - row["built"]) / pooled if pooled else None}


def _two_cohorts(model: SavedModel, cohort: Cohort) -> Iterator[dict[str, Any]]:
    shares = [
        model.about.cohort.cases / model.about.cohort.rows,
        float(cohort.outcome.mean()),
    ]
    built, new = (
        Profile(diabfw.Column("a case", "binary"), 0, (1 - share, share)) for share in shares
    )
    yield from _compared(built, new)
    for built, values in zip(model.about.profiles, cohort.predictors.values.T, strict=True):
        yield from _compared(built, profile(built.column, values))


def validate(
    model_path: str | Path,
    source: str | Path,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    recalibrate: bool = False,
    run: str | Path | None = None,
    units: Mapping[str, str] | None = None,
    **given: Any,
) -> Run:
    """`source` is a table, or a recipe whose `[data]` maps one. `given` are keys for `[data]`."""
    path = model_file(model_path)
    model, given = load(path), {key: value for key, value in given.items() if value is not None}
    if Path(source).suffix.lower() == ".toml" or str(source) in diabfw.shipped_recipes():
        if units:
            raise InputError(
                "with a recipe, declare units in its [data.variables], not with --unit"
            )
        document, files = diabfw.read_document(source)
        data = diabfw.structure(dict[str, Any], document.get("data", {})) | given
    else:
        files = ()
        data = _data_of_file(model, Path(source), given, units or {})
    trained_in = Path(run) if run else path.parent
    try:
        recipe = diabfw.load_recipe(model.about.recipe, data=data)
        cohort = recipe.data.component.load(DataRequest())
        if stops := [
            f.message for f in cohort.findings if f.stops and f.code not in cohort.allowed
        ]:
            raise InputError(*stops)
        stated = {
            name for name, table in data.get("variables", {}).items() if table.get("column_unit")
        }
        cohort = _screened(model, cohort, stated | set(map(model.intake.named, units or {})))
    except InputError as error:
        raise InputError(*error.faults, source=str(source)) from None

    seen = _seen_rows(model, trained_in)
    validation, finding = _overlap(model, cohort, seen)
    history = [Finding("model-note", note) for note in model.about.notes]

    def save_recalibrated(finished: Run, view: RunView) -> None:
        predictor = view.recalibrated()
        note = (
            f"Its risks were recalibrated on a second cohort of {len(cohort):,} rows with "
            f"{cohort.outcome.sum():,} cases ({cohort.positive})."
        )
        built_on = attrs.evolve(model.about.cohort, fingerprints="")
        if seen is not None:  # The new model has learned from these rows too.
            prints = np.union1d(seen, fingerprints(cohort.predictors))
            np.save(finished.folder / FINGERPRINTS, prints)
            built_on = attrs.evolve(built_on, fingerprints=hash_of(prints))
        about = attrs.evolve(model.about, cohort=built_on, notes=(*model.about.notes, note))
        archive.save(
            finished.folder / "model.diabfw", with_expected_risks(about, predictor), predictor
        )
        message = (
            f"model.diabfw in this folder is a new model. {note} The figures here are from before "
            "that."
        )
        view.note(Finding("model-recalibrated", message))

    return diabfw.assess(
        model.predictor,
        recipe,
        cohort.noting(finding, *history),
        validation,
        title=f"{model.about.title}: {validation.label}",
        out=out,
        overwrite=overwrite,
        inputs=[path, trained_in / FINGERPRINTS, *files],
        tables=tables(cohorts=_two_cohorts(model, cohort)),
        before_writers=save_recalibrated if recalibrate else None,
    )
