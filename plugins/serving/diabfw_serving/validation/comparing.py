"""The cohort that a model was built on, beside the new one."""

import math
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

import diabfw
from diabfw import Cohort, Features, Floats
from diabfw_kit.frames import Tables, tables
from diabfw_kit.gate.cohort import Gate
from diabfw_kit.gate.counts import is_few
from diabfw_kit.gate.summaries import FEWEST_FOR_A_MEAN
from diabfw_serving.model import SavedModel
from diabfw_serving.profiles import Profile, profile


@attrs.frozen
class _Side:
    """One cohort's profile of a variable, with the answers that the gate lets it name."""

    profile: Profile
    rows: int
    named: set[int]
    is_described: bool
    common: set[int] = attrs.Factory(set)
    """Those too that it pools for a rare one's sake."""

    def mean(self, code: int) -> float:
        shares, known = self.profile.shares, self.rows * (1 - self.profile.missing)
        if (
            not self.is_described
            or known < FEWEST_FOR_A_MEAN
            or (shares and code not in self.named)
        ):
            return math.nan
        return round(shares[code], 3) if shares else self.profile.mean

    def missing(self) -> float:
        gaps = round(self.rows * self.profile.missing)
        return (
            math.nan if is_few(gaps) or is_few(self.rows - gaps) else round(self.profile.missing, 2)
        )


def _side(found: Profile, values: Floats, gate: Gate) -> _Side:
    cells = gate.cells_of(found.column, values).cells
    named = {cell.codes[0] for cell in cells if cell.is_plain}
    is_described = gate.may_describe(found.column, values) and (
        bool(found.shares) or not gate.people.one_dominates(values)
    )
    common = {n for n in range(len(found.column.levels)) if gate.people.are_enough(values == n)}
    return _Side(found, len(values), named, is_described, common)


def _built(found: Profile, rows: int) -> _Side:
    """Its rows are gone, so the gate is shown as many with each answer."""
    if not found.shares:
        is_rare = is_few(round(rows * (1 - found.missing) * (1 - found.zeros)))
        return _Side(found, rows, set(), not is_rare)
    counts = np.rint(
        rows * np.r_[(1 - found.missing) * np.array(found.shares), found.missing]
    ).astype(int)
    values = np.repeat([*range(len(found.shares)), np.nan], counts)
    nobody = Cohort(
        predictors=Features(values[:, None], (found.column,)),
        outcome=np.zeros(len(values), dtype=int),
    )
    return _side(found, values, Gate(nobody))


def _compared(built: _Side, new: _Side) -> Iterator[dict[str, Any]]:
    column, has_shares = built.profile.column, bool(built.profile.shares)
    labels = {0: column.unit} if not has_shares else {1: "yes"}
    if column.levels:
        named = built.common | new.common
        labels = {code: column.levels[code] for code in sorted(named)} or {-1: ""}
    for code, label in labels.items():
        row: dict[str, Any] = {
            "variable": f"{column.name}: {label}".rstrip(": "),
            "kind": "share" if has_shares else "mean",
        }
        for name, side in {"built": built, "new": new}.items():
            is_absent = side.profile.shares and code >= 0 and not side.profile.shares[code]
            mean = 0.0 if is_absent else side.mean(code)
            sd = math.sqrt(mean * (1 - mean)) if has_shares or math.isnan(mean) else side.profile.sd
            row |= {name: mean, f"{name}_sd": sd, f"{name}_missing": side.missing()}
        pooled = math.hypot(row["built_sd"], row["new_sd"]) / math.sqrt(2)
        yield row | {"difference": (row["new"] - row["built"]) / pooled if pooled else None}


def two_cohorts(model: SavedModel, cohort: Cohort) -> Tables:
    return tables(cohorts=_rows(model, cohort))


def _rows(model: SavedModel, cohort: Cohort) -> Iterator[dict[str, Any]]:
    first, gate = model.about.cohorts[0], Gate(cohort)
    sides = [
        (first.share, first.rows),
        (float(np.average(cohort.outcome, weights=cohort.outcome_weight)), len(cohort)),
    ]
    case = diabfw.Column("a case", "binary")
    yield from _compared(
        *(_Side(Profile(case, 0, (1 - share, share)), rows, {1}, True) for share, rows in sides)
    )
    for built in model.about.profiles:
        values = cohort.predictors[built.column.name]
        yield from _compared(
            _built(built, first.rows), _side(profile(built.column, values), values, gate)
        )
