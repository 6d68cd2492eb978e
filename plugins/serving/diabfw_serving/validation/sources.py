"""The `[data]` table of a cohort that comes as a bare file or a DataFrame."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from diabfw import InputError
from diabfw_kit.tables.files import from_frame
from diabfw_kit.tables.raw import RawTable
from diabfw_serving.describing import behind_the_rules
from diabfw_serving.model import SavedModel

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = Union[str, Path, "pd.DataFrame"]

_OUTCOME_KEYS = ("target", "positive", "negative", "outcome", "include", "group")


def _study(trained: Mapping[str, Any], raw: RawTable, given: Mapping[str, Any]) -> dict[str, Any]:
    """The training recipe's outcome and rules, unless a target is given."""
    study = {key: trained[key] for key in _OUTCOME_KEYS if trained.get(key) not in (None, {})}
    if "target" in given:
        is_same = given["target"] == study.get("target")
        return {key: study[key] for key in study.keys() & {"positive", "negative"} if is_same}
    if trained["use"] != "table" or not study.keys() & {"target", "outcome"}:
        raise InputError(f"name the outcome's column in {raw.source} with --target")
    if not raw.find(study.get("group", "")):
        study.pop("group", None)
    return study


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
    study = _study(trained, raw, given)
    variables |= behind_the_rules(
        trained.get("variables", {}), study, set(model.intake.definitions)
    )
    styles = {key: trained[key] for key in ("missing", "date_format") if trained.get(key)}
    return {"use": "table", **place, **styles, **study, **given, "variables": variables}
