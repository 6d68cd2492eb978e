"""Saves a run's primary model, with what is needed to use it safely."""

import copy
import hashlib
import math
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

import diabfw
from diabfw import Features, Finding, InputError, Ints, Predictor, Run, RunView, StageError, Writer
from diabfw_kit.rows import row_hashes
from diabfw_serving import archive
from diabfw_serving.profiles import Profile, made_up_rows, profile

_MADE_UP_ROWS = 64
FINGERPRINTS = "fingerprints.npy"


def fingerprints(features: Features) -> Ints:
    """A hash of each row, which survives the rounding of a copy or a converted unit."""
    mantissas, exponents = np.frexp(features.values)
    return row_hashes(np.ldexp(np.round(mantissas * 2**18), exponents))


def hash_of(prints: Ints) -> str:
    return hashlib.sha256(f"{prints.dtype}{prints.shape}".encode() + prints.tobytes()).hexdigest()


def with_expected_risks(about: archive.About, predictor: Predictor) -> archive.About:
    risks = predictor.risk(predictor.score(about.features(about.made_up_rows)))
    return attrs.evolve(about, expected_risks=risks)


def _takes_gaps(predictor: Predictor, rows: Features) -> bool:
    try:
        predictor.score(Features(np.full_like(rows.values, np.nan), rows.columns))
    except (InputError, StageError):
        return False
    return True


def _shareable_recipe(view: RunView) -> dict[str, Any]:
    """The primary model's part of the recipe, without the folder that the data was in."""
    document: dict[str, Any] = copy.deepcopy(dict(view.recipe))
    for table in (document["data"], *document["data"].get("join", ())):
        if "path" in table:
            table["path"] = Path(table["path"]).name
    return {
        key: value
        for key, value in document.items()
        if key not in ("paper", "outputs", "listeners", "writers", "audits", "analyses")
    }


@attrs.frozen
class ModelWriter(Writer):
    """Writes model.diabfw, and the training rows' fingerprints beside it."""

    files: ClassVar = ("model.diabfw", FINGERPRINTS)
    order: ClassVar = 100

    def write(self, run: Run, view: RunView) -> None:
        record, cohort, predictor = run.record, view.cohort, view.model
        if predictor is None or record.protocol != "leak-free" or record.validation:
            return
        notes = {}
        if evidence := predictor.correction.get("evidence"):
            notes["model-recalibrated"] = (
                f"The primary model's scores were not true risks: {evidence}. The saved model is "
                "recalibrated on its out-of-fold scores; its ranking and decisions are unchanged."
            )
        if holding := diabfw.from_state(predictor.state()["holding_rows"], list[str]):
            notes["model-holds-rows"] = (
                f"model.diabfw holds or may hold training rows, in {', '.join(holding)}. Share it "
                "only as you would share the data."
            )
        for code, message in notes.items():
            view.note(Finding(code, message))

        columns, values = cohort.predictors.columns, cohort.predictors.values
        profiles = tuple(profile(column, values[:, n]) for n, column in enumerate(columns))
        rows = made_up_rows(profiles, _MADE_UP_ROWS)
        usually = np.quantile(np.sum(~np.isnan(values), axis=1), 0.02, method="lower")
        prints = np.unique(fingerprints(cohort.predictors))
        coarse = any(finding.code == "repeats-by-chance" for finding in cohort.findings)
        recipe = _shareable_recipe(view)
        about = archive.About(
            title=record.title,
            recipe=recipe,
            variables=cohort.variables or _plain_variables(cohort.predictors),
            profiles=profiles,
            ingredients=_number_profiles(cohort.ingredients) if cohort.ingredients else (),
            fewest_values=max(
                1, math.ceil(len(columns) / 4), min(math.ceil(len(columns) / 2), int(usually))
            ),
            takes_gaps=_takes_gaps(predictor, rows),
            cohort=archive.TrainingData(
                **attrs.asdict(record.data, recurse=False),
                fingerprints=hash_of(prints),
                coarse=coarse,
            ),
            performance=archive.Validated(
                recipe["evaluation"], record.models[record.primary].metrics
            ),
            notes=tuple(notes.values()),
            versions=record.versions,
            made_up_rows=rows.values,
            expected_risks=np.empty(0),
        )
        archive.save(run.folder / "model.diabfw", with_expected_risks(about, predictor), predictor)
        np.save(run.folder / FINGERPRINTS, prints)


def _number_profiles(features: Features) -> tuple[Profile, ...]:
    numbers = [column for column in features.columns if column.kind == "number"]
    return tuple(profile(column, features[column.name]) for column in numbers)


def _plain_variables(features: Features) -> dict[str, dict[str, Any]]:
    """For a dataset plugin that does not say how its columns were read."""
    return {
        column.name: {"kind": column.kind}
        | ({"levels": column.levels} if column.levels else {})
        | ({"unit": column.unit} if column.unit else {})
        for column in features.columns
    }
