"""The `[data]` table of a cohort that comes as a bare file or a DataFrame."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from diabfw import InputError
from diabfw_kit.tables.dataset import NO_FOLLOW_UP
from diabfw_kit.tables.expressions import Expression
from diabfw_kit.tables.files import from_frame
from diabfw_kit.tables.raw import RawTable
from diabfw_serving.describing import behind_the_rules
from diabfw_serving.model import SavedModel

if TYPE_CHECKING:
    import pandas as pd

type Table = str | Path | pd.DataFrame

_OUTCOME_KEYS = ("target", "positive", "negative", "outcome", "include", "group", "competing")
_TIME_KEYS = ("time", "time_unit", "censoring")
_DESIGN_KEYS = ("weights", "strata", "clusters")


def _study(trained: Mapping[str, Any], raw: RawTable, given: Mapping[str, Any]) -> dict[str, Any]:
    """The training recipe's outcome and rules, unless a target is given."""
    study = {key: trained[key] for key in _OUTCOME_KEYS if trained.get(key) not in (None, {})}
    if "target" in given:
        is_same = given["target"] == study.get("target")
        return {
            key: study[key]
            for key in study.keys() & {"positive", "negative", "competing"}
            if is_same
        }
    if trained["use"] != "table" or not study.keys() & {"target", "outcome"}:
        raise InputError(f"name the outcome's column in {raw.source} with --target")
    if not raw.find(study.get("group", "")):
        study.pop("group", None)
    return study


def _roles(trained: Mapping[str, Any], raw: RawTable, given: Mapping[str, Any]) -> dict[str, Any]:
    """The training recipe's follow-up and design, as far as this table has their columns."""
    variables = trained.get("variables", {})

    def has(name: str) -> bool:
        variable = variables.get(name, {})
        return "formula" in variable or bool(raw.find(variable.get("column") or name))

    found = {key: trained[key] for key in _DESIGN_KEYS if trained.get(key) and has(trained[key])}
    found |= {key: trained[key] for key in ["lonely_unit"] if found and trained.get(key)}
    if (time := trained.get("time")) and given.get("time", time) == time:
        with contextlib.suppress(InputError):
            if has(time) or all(map(has, Expression(time).names)):
                found |= {key: trained[key] for key in _TIME_KEYS if trained.get(key)}
    return found


def with_horizon(model: SavedModel, data: dict[str, Any]) -> dict[str, Any]:
    """A model's risks are for its own horizon, and for no other."""
    if not model.horizon:
        return data
    if data.get("horizon", model.horizon) != model.horizon:
        raise InputError(
            f"horizon is {data['horizon']}, but the model gives the risk{model.within}"
        )
    if "time" in data or data.get("use") != "table":
        return data | {"horizon": model.horizon}
    if NO_FOLLOW_UP not in data.get("allow", ()):
        raise InputError(
            f"the model gives the risk{model.within}, so name this table's length of follow-up "
            "with "
            "--time and --time-unit. If everyone was followed for just that long, pass --allow "
            f"{NO_FOLLOW_UP}"
        )
    competing, negative = (
        np.ravel(data.get(key, [])).tolist() for key in ("competing", "negative")
    )
    kept = {key: value for key, value in data.items() if key not in ("competing", "horizon")}
    return kept | ({"negative": negative + competing} if negative else {})


def data_of(
    model: SavedModel, table: Table, given: Mapping[str, Any], units: Mapping[str, str]
) -> dict[str, Any]:
    trained, place = model.about.recipe["data"], {}
    if isinstance(table, str | Path):
        raw = model.read(Path(table), encoding=given.get("encoding"), sheet=given.get("sheet"))
        place["path"] = str(Path(table).resolve())
    else:
        raw = from_frame(table)
    variables: dict[str, Any] = {}
    for name, found in model.intake.locate(raw, units).items():
        variables[name] = {"column": found.header}
        if found.declared:
            model.intake.check_units({name: found})
            variables[name] |= {
                "column_unit": found.declared,
                "unit": model.intake.definitions[name].unit,
            }
    study = _study(trained, raw, given) | _roles(trained, raw, given)
    study |= {"partial": True} if "competing" in study else {}  # Maybe nobody here has died.
    variables |= behind_the_rules(
        trained.get("variables", {}), study, set(model.intake.definitions)
    )
    styles = {key: trained[key] for key in ("missing", "date_format") if trained.get(key)}
    return {"use": "table", **place, **styles, **study, **given, "variables": variables}
