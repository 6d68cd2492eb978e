"""The form's fields, and what its page says about the model."""

import math
from typing import Any

import attrs

from diabfw_kit.frames import cells_of
from diabfw_kit.tables.units import UNITS, unit_key
from diabfw_serving.model import SavedModel
from diabfw_serving.screening import limits

_SHOWN_METRICS = {
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Positive predictive value",
}


@attrs.frozen
class Field:
    name: str
    label: str
    kind: str
    choices: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    """The model's own unit first."""
    low: float | None = None
    high: float | None = None

    @property
    def hint(self) -> str:
        if self.low is None or self.high is None:
            return ""
        return f"{self.low:g} to {self.high:g} {self.units[0] if self.units else ''}".strip()


def _inwards(value: float, towards: Any) -> float:
    """Rounded to two digits, so that what is shown is accepted."""
    step = 10.0 ** (math.floor(math.log10(abs(value))) - 1) if value else 1
    return float(f"{towards(value / step) * step:.2g}")


def fields_of(model: SavedModel) -> list[Field]:
    """What a person is asked: each variable, or the sources of a derived one."""
    intake, found = model.intake, []
    for name, variable in intake.variables.items():
        if name in intake.sources and name not in intake.sources[name]:
            continue
        choices = (
            ("no", "yes") if variable.kind == "binary" else tuple(map(str, variable.levels or ()))
        )
        units = [variable.unit] if variable.unit and variable.kind != "date" else []
        known = list(UNITS[variable.quantity]) if variable.quantity and units else []
        if known and unit_key(units[0]) in map(unit_key, known):
            units += [unit for unit in known[:3] if unit_key(unit) != unit_key(units[0])]
        bounds, profile = variable.range, intake.every_profile.get(name)
        if (
            not bounds
            and profile
            and profile.quantiles
            and variable.kind != "date"
            and not variable.formula
        ):
            low, high = limits(name, profile, variable)
            bounds = (
                0 if profile.zeros and low > 0 else _inwards(low, math.ceil),
                _inwards(high, math.floor),
            )
        found.append(
            Field(
                name,
                variable.label or name.replace("_", " "),
                variable.kind or "number",
                choices,
                tuple(units),
                *(bounds or ()),
            )
        )
    return found


def description_of(model: SavedModel) -> dict[str, Any]:
    about = model.about
    metrics = about.performance.metrics
    return {
        "title": about.title,
        "threshold": model.threshold,
        "built_on": {
            key: getattr(about.cohort, key) for key in ("rows", "cases", "positive", "prevalence")
        }
        | {"eligibility": [step.label for step in about.cohort.flow if ": " in step.label]},
        "performance": {
            label: cells_of(metrics[key])
            for key, label in _SHOWN_METRICS.items()
            if key in metrics and metrics[key].low is not None
        },
        "notes": list(about.notes),
        "variables": [attrs.asdict(field) for field in fields_of(model)],
        "disclaimer": "This is a research tool. It does not give a diagnosis.",
    }
