"""What a model that has an equation leaves beside its file."""

from pathlib import Path
from typing import Any

import tomli_w

from diabfw import Cohort, Values
from diabfw_kit.equations.whole import WrittenModel
from diabfw_serving.model import SavedModel

EQUATION, CALCULATOR = "equation.toml", "calculator.html"


def _recipe(model: SavedModel, written: WrittenModel, study: Values) -> dict[str, Any]:
    rule: dict[str, object] = {"cutoff": written.fewest_points}
    if written.fewest_points is None:
        rule = {"decision": {"threshold": model.threshold}}
    return {
        "title": f"The equation of: {model.about.title}",
        **{key: study[key] for key in ("seed", "data", "evaluation") if key in study},
        "features": {"all": {"variables": model.variables}},
        "models": {
            "equation": {
                "use": "equation",
                "features": ["all"],
                **rule,
                **written.formula.options(),
            }
        },
    }


def write_equation_files(folder: Path, model: SavedModel, cohort: Cohort, study: Values) -> None:
    if (written := WrittenModel.of(model.predictor, cohort)) is None:
        return
    from diabfw_serving.calculator.page import calculator_of

    warning = (
        "# On the rows that the model was fitted on, its figures are apparent ones, and too good.\n"
    )
    (folder / EQUATION).write_text(
        warning + tomli_w.dumps(_recipe(model, written, study)), encoding="utf-8"
    )
    if not written.private:
        (folder / CALCULATOR).write_bytes(calculator_of(model, written).encode())
