"""What the form and the API ask for, and what they say about the model."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from diabfw_kit.frames import cells_of
from diabfw_kit.tables import words
from diabfw_kit.tables.units import unit_key
from diabfw_kit.wording import listed
from diabfw_serving.intake.definitions import Definition
from diabfw_serving.model import SavedModel

_MOST_UNITS = 3
_SHOWN_METRICS = {
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Positive predictive value",
}


@attrs.frozen
class Field:
    name: str
    """What a request calls it."""
    label: str
    kind: str
    choices: tuple[str, ...] = ()
    """As a request spells them."""
    choice_labels: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    """First, the one that its name implies."""
    low: float | None = None
    high: float | None = None
    """The training range, in that unit."""
    hint: str = ""
    derived: bool = False
    """Whether it may be left out, to be computed."""


def _choices(definition: Definition) -> Iterator[tuple[str, str]]:
    """For each level, an answer that is read as that level, and how a menu shows it."""
    variable, column = definition.variable, definition.profile.column
    levels = ("no", "yes") if variable.kind == "binary" else variable.levels or column.levels
    recode = {words.label(old): (old, words.label(new)) for old, new in variable.recode.items()}
    for level in map(str, levels):
        key = words.label(level)
        same = {"no": words.NO, "yes": words.YES}[key] if variable.kind == "binary" else {key}
        if key not in recode or recode[key][1] in same:
            yield level, level
        elif codes := [old for old, new in recode.values() if new in same]:
            yield codes[0], f"{level} (recorded as {codes[0]})"


def _field(definition: Definition, labels: dict[str, str]) -> Field:
    name = definition.alias or definition.header or definition.name
    own = definition.unit if definition.alias else definition.header_unit
    limits, usual = definition.limits, definition.profile.usual
    others = [unit for unit in limits.units[:_MOST_UNITS] if unit_key(unit) != unit_key(own)]
    units = (own, *others) if own and definition.variable.kind != "date" else ()
    hints, bounds = [], tuple[float, ...]()
    if usual and definition.variable.kind == "number":
        bounds = tuple(float(f"{limits.out_of(each, own):.6g}") for each in np.array(usual))
        spans = (limits.span(usual, unit) for unit in units or [""])
        hints.append(f"Built on {', or '.join(spans)}.")
    if definition.formula:
        hints.append(
            f"If blank, it is computed from {listed(map(labels.get, definition.sources))}."
        )
    choices = dict(_choices(definition))
    kind = definition.variable.kind or ("binary" if definition.formula else "number")
    return Field(
        name,
        definition.label,
        kind,
        tuple(choices),
        tuple(choices.values()),
        units,
        bounds[0] if bounds else None,
        bounds[1] if bounds else None,
        " ".join(hints),
        bool(definition.formula),
    )


def fields_of(model: SavedModel) -> dict[str, Field]:
    """By variable. A derived one is asked for only if it is a predictor and a number."""
    definitions, found = model.intake.definitions, dict[str, Field]()
    labels = {name: each.label for name, each in definitions.items()}
    for name, each in definitions.items():
        is_asked = each.alias and name in model.variables and each.variable.kind == "number"
        if not each.formula or (is_asked and not each.variable.overrides_column):
            found[name] = _field(each, labels)
    return found


def description_of(model: SavedModel) -> dict[str, Any]:
    about, first = model.about, model.about.cohorts[0]
    metrics = about.performance.metrics
    if "auc" in metrics and metrics["auc"].value is None:  # Its other figures would mislead.
        metrics = {}
    return {
        "title": about.title,
        "horizon_years": model.horizon,
        "threshold": model.threshold,
        "threshold_in_points": model.predictor.in_points or None,
        "built_on": {key: getattr(first, key) for key in ("rows", "cases", "positive")}
        | {"prevalence": about.cohorts[-1].prevalence, "weighted_share": first.weighted_share}
        | {"eligibility": [step.label for step in first.flow if ": " in step.label]},
        "performance": {
            label: cells_of(metrics[key])
            for key, label in _SHOWN_METRICS.items()
            if key in metrics and metrics[key].low is not None
        },
        "notes": list(about.notes),
        "variables": list({f.name: attrs.asdict(f) for f in fields_of(model).values()}.values()),
        "disclaimer": "This is a research tool. It does not give a diagnosis.",
    }
