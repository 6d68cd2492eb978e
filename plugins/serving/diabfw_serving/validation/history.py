"""The cohorts that shaped a model. It holds none of their rows, so their tables are read again."""

import contextlib
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

import diabfw
from diabfw import Cohort, DataRequest, Finding, InputError, Validation
from diabfw_kit.rows import count_distinct
from diabfw_serving.model import SavedModel
from diabfw_serving.validation.overlap import Overlap, Patients, overlap
from diabfw_serving.validation.reading import Read, read_cohort
from diabfw_serving.validation.sources import Table, data_of

EARLIER = "cohorts.toml"


def data_tables(folder: Path | None) -> list[dict[str, Any]]:
    """The `[data]` of a model's run, and of the runs before it."""
    found = []
    for path in (folder / EARLIER, folder / "recipe.toml") if folder else ():
        with contextlib.suppress(OSError, ValueError, KeyError):
            data = tomllib.loads(path.read_text(encoding="utf-8"))["data"]
            found += data if isinstance(data, list) else [data]
    return found


def remember(folder: Path, tables: list[dict[str, Any]]) -> None:
    (folder / EARLIER).write_text(tomli_w.dumps({"data": tables}), encoding="utf-8")


def _readable(
    model: SavedModel, stored: list[dict[str, Any]], tables: Sequence[Table]
) -> Iterator[Read]:
    given = [(data_of(model, t, {}, {}), None if isinstance(t, str | Path) else t) for t in tables]
    for data, frame in [*given, *((data, None) for data in stored)]:
        with contextlib.suppress(InputError):
            dataset = diabfw.load_recipe(model.about.recipe, data=data).data.component
            yield read_cohort(model.intake, dataset, DataRequest(frame=frame), others=False)


def patients_of(cohort: Cohort, identifiers: dict[str, Any]) -> Patients:
    """With a patient's visits together, unless chance alone would make so many rows alike."""
    grouped, rows = cohort, len(cohort)
    for name in diabfw.defaults().audits:
        grouped = diabfw.component(diabfw.Audit, name).group(grouped)
    ties = [
        np.sum((np.unique_counts(v).counts / rows) ** 2)
        for v in np.nan_to_num(cohort.predictors.values).T
    ]
    joined = (count_distinct(cohort.groups) - count_distinct(grouped.groups)) / rows
    groups = grouped.groups if joined > 0.02 + 5 * rows * np.prod(ties) else cohort.groups
    return Patients(cohort.predictors, groups, identifiers)


def _overlaps(
    model: SavedModel, new: Patients, stored: list[dict[str, Any]], tables: Sequence[Table]
) -> Iterator[Overlap | None]:
    """For each of the model's cohorts; None where its table is not at hand."""
    at_hand = list(_readable(model, stored, tables))
    for summary in model.about.cohorts:
        for read in at_hand:
            scored = ~read.taken.sheet.problems.rows[read.positions]
            outcomes = (read.cohort.outcome, read.cohort.outcome[scored])
            if (summary.rows, summary.cases) in [(len(each), each.sum()) for each in outcomes]:
                yield overlap(patients_of(read.cohort, read.identifiers), new)
                break
        else:
            yield None


def relation(
    model: SavedModel, new: Patients, stored: list[dict[str, Any]], tables: Sequence[Table]
) -> tuple[Validation, Finding]:
    found, rows = list(_overlaps(model, new, stored, tables)), len(new.features)
    first, roles = model.about.cohorts[0].hash, ["built", *["recalibrated"] * (len(found) - 1)]
    if shared := [
        (each, role) for each, role in zip(found, roles, strict=True) if each and each.shared
    ]:
        count = min(rows, sum(each.shared or 0 for each, _ in shared))
        message = (
            f"About {count:,} of these {rows:,} rows are, {shared[0][0].evidence}, of patients "
            f"whom the model was {' or '.join(dict.fromkeys(role for _, role in shared))} on. So "
            "these figures are too good, and do not say how it does in another cohort."
        )
        validation = Validation("validation on overlapping data", False, count, first)
        return validation, Finding("rows-shared-with-training", message)
    for each, role, summary in zip(found, roles, model.about.cohorts, strict=True):
        if each is None or each.shared is None:
            why = "no identifier is in both, and strangers too often have the same values"
            if each is None:
                why = (
                    f"the table of {summary.rows:,} rows that it was {role} on is not at hand; "
                    "give its run's folder with --run, or the table with --trained-on"
                )
            message = f"Overlap with the model's own patients was not checked, because {why}."
            return Validation("validation", None, None, first), Finding(
                "overlap-not-checked", message
            )
    evidence = "; ".join(dict.fromkeys(each.evidence for each in found if each))
    message = f"No sign was found that the model has seen any of these patients ({evidence})."
    return Validation("external validation", True, 0, first), Finding("no-shared-rows", message)
