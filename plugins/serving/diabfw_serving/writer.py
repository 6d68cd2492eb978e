"""Saves a run's primary model, and opens it again."""

from pathlib import Path
from typing import ClassVar

import attrs

import diabfw
from diabfw import ANY_ROWS, Finding, InputError, Predictor, Record, Run, RunView, Writer
from diabfw_kit.evaluating import evaluation_in_words
from diabfw_serving import archive
from diabfw_serving.describing import describe
from diabfw_serving.equation_files import CALCULATOR, EQUATION, write_equation_files
from diabfw_serving.model import SavedModel
from diabfw_serving.saving import Saving

MODEL = "model.diabfw"


def save_and_open(path: Path, about: archive.About, predictor: Predictor) -> None:
    try:
        archive.save(path, about, predictor)
        archive.read(path, trust=True)
    except InputError as error:
        path.unlink(missing_ok=True)
        raise InputError(*(f"the saved model does not open: {f}" for f in error.faults)) from None


def _holding_rows(view: RunView, predictor: Predictor) -> str:
    parts = diabfw.from_state(predictor.state()["holding_rows"], list[str])
    variables = view.cohort.variables.items()
    return ", ".join(parts + [n for n, v in variables if v.get("formula") in view.cohort.private])


def _caveats(record: Record) -> list[str]:
    details = record.final.details if record.final else {}
    return [str(details[key]) for key in ("about", "note") if key in details and "about" in details]


@attrs.frozen
class ModelWriter(Writer):
    """Writes model.diabfw and, if it has an equation, equation.toml and calculator.html."""

    accepts: ClassVar = ANY_ROWS
    files: ClassVar = (MODEL, EQUATION, CALCULATOR)
    order: ClassVar = 100

    def write(self, run: Run, view: RunView) -> None:
        record, predictor, notes = run.record, view.model, {}
        if predictor is None or record.protocol != "leak-free" or record.validation:
            return
        if holding := _holding_rows(view, predictor):
            if not diabfw.structure(Saving, view.recipe.get("saving", {})).rows:
                message = (
                    f"No model was saved, because it would hold patients' rows, in {holding}. To "
                    "save it anyway, add rows = true under [saving]."
                )
                view.note(Finding("model-not-saved", message))
                return
            notes["model-holds-rows"] = (
                f"{MODEL} holds patients' rows, in {holding}. Share it only as you would the data."
            )
        if evidence := predictor.correction.get("evidence"):
            notes["model-recalibrated"] = (
                "On held-out rows, the primary model's "
                f"scores were not true risks: {evidence}. The saved model is "
                "recalibrated on held-out scores, which does not change its ranking."
            )
        about = describe(view.cohort, predictor, view.recipe)
        about = attrs.evolve(
            about,
            title=record.title,
            cohorts=(record.data,),
            performance=archive.Validated(
                about.recipe["evaluation"],
                record.models[record.primary].metrics,
                evaluation_in_words(record),
            ),
            analyses={p.name: p.settled for p in record.parts if any(p.settled.values())},
            notes=(*notes.values(), *_caveats(record)),
            versions=record.versions,
        )
        save_and_open(run.folder / MODEL, about, predictor)
        for code, message in notes.items():
            view.note(Finding(code, message))
        write_equation_files(run.folder, SavedModel(about, predictor), view.cohort, view.recipe)
