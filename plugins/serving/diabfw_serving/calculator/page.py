"""The calculator's one file."""

import base64
import hashlib
from importlib import resources

import attrs

from diabfw_kit.equations.whole import WrittenModel
from diabfw_kit.report import percentage
from diabfw_serving.calculator.program import Program
from diabfw_serving.calculator.withholding import without_patients_values
from diabfw_serving.model import SavedModel
from diabfw_serving.web.fields import description_of
from diabfw_serving.web.pages import TEMPLATES


def calculator_of(model: SavedModel, written: WrittenModel) -> str:
    model = without_patients_values(model)
    program, files = Program(model, written), resources.files(__package__)
    script = "".join(
        (files / name).read_text(encoding="utf-8") for name in ("evaluate.js", "answer.js")
    )
    totals = written.card_totals
    return TEMPLATES.get_template("calculator.html").render(
        about=description_of(model),
        within=model.within,
        fields=[attrs.evolve(each, choices=each.choice_labels) for each in program.fields],
        given={},
        faulty=(),
        program=program.data(),
        code=script,
        checksum=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        units=[f"{each.name} in {each.unit}" for each in model.intake.predictors if each.unit],
        lines=written.formula.lines(),
        card=[row for row in written.legend if "points" in row],
        totals=list(enumerate(map(percentage, written.formula.risks(totals)))),
    )
