"""Who was studied: Table 1."""

import math
from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import Run, Section
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.gate.counts import WITHHELD
from diabfw_kit.report import (
    Paragraph,
    Table,
    count,
    is_blank,
    number,
    rounded,
    with_interval,
    with_percent_interval,
)
from diabfw_kit.wording import listed
from diabfw_reports.sections.common import Blocks, estimate_in, grouped, records, text_in
from diabfw_reports.sections.flow import real_rows

Row = dict[str, Any]

_WHY_WITHHELD = (
    " A figure is withheld where it rests on few patients, or would give away a count of under "
    f"{SMALLEST_CELL}; for that reason too, some answers may be pooled."
)


def _summary(row: Row) -> str:
    if row["kind"] == "answer" and not is_blank(row["count"]):
        return f"{row['count']:,.0f}" + ("" if is_blank(row["mean"]) else f" ({row['mean']:.1%})")
    if is_blank(row["median"]):
        return WITHHELD
    quartiles = "" if is_blank(row["q1"]) else f" ({rounded(row['q1'])} to {rounded(row['q3'])})"
    return rounded(row["median"]) + quartiles


def _estimate(row: Row) -> str:
    if is_blank(row["mean"]):
        return WITHHELD
    if row["kind"] == "answer":
        return with_percent_interval(estimate_in(row, "mean"))
    if is_blank(row["low"]):
        return rounded(row["mean"])
    digits = int(np.clip(1 - np.floor(np.log10(row["high"] - row["low"] + 1e-9)), 0, 4))
    return with_interval(estimate_in(row, "mean"), digits)


def standardised_difference(groups: list[Row]) -> float:
    """Cases less non-cases."""
    rows = [row for row in groups if row["group"].startswith(("non-cases", "cases"))]
    means = [row["mean"] for row in rows]
    variances = [
        row["mean"] * (1 - row["mean"]) if row["kind"] == "answer" else row["sd"] ** 2
        for row in rows
    ]
    has_one = len(rows) == 2 and sum(variances) > 0
    return float((means[1] - means[0]) / math.sqrt(sum(variances) / 2)) if has_one else math.nan


def by_variable(run: Run) -> dict[tuple[str, str], list[Row]]:
    rows = [
        row | {key: text_in(row[key]) for key in ("level", "unit")}
        for row in records(run, "characteristics")
    ]
    return grouped(rows, "variable", "level")


def _gaps(row: Row) -> str:
    return (
        WITHHELD
        if is_blank(row["missing"])
        else f"{row['missing']:,.0f} ({row['missing'] / row['rows']:.0%})"
    )


def _table(name: str, caption: str, rows: list[list[str]]) -> Table:
    is_partial = any(WITHHELD in row[1:] for row in rows)
    return Table(name, caption + _WHY_WITHHELD * is_partial, rows)


@attrs.frozen
class Characteristics(Section):
    """Each variable in everyone and by outcome, with its missing values."""

    title: ClassVar = "Characteristics"
    order: ClassVar = 30

    def blocks(self, run: Run) -> Blocks:
        variables = {}
        for (variable, level), groups in by_variable(run).items():
            unit = f" ({groups[0]['unit']})" * (groups[0]["unit"] not in variable)
            variables[variable + (f": {level}" if level else unit)] = groups
        if not variables:
            return
        data, header = run.record.data, ["Variable"]
        header += [f"{row['group'].capitalize()} (n = {count(row['rows'])})" for row in groups]
        gaps = {
            groups[0]["variable"]: list(map(_gaps, groups))
            for groups in variables.values()
            if groups[0]["kind"] != WITHHELD and any(row["missing"] for row in groups)
        }
        caption = "The participants' characteristics, as median (quartiles) or count (share)."
        if gaps:
            of_all = dict.fromkeys(
                row["variable"]
                for groups in variables.values()
                for row in groups
                if row["kind"] == "answer" and is_blank(row["missing"])
            )
            but = f", but for {listed(of_all)} of all, since a number missing is withheld"
            caption += f" Shares are of those with a value{but * bool(of_all)}."
        if data.patients < real_rows(run.record).rows and not data.before_split:
            caption += " Each row counts, however many belong together."
        if data.before_split:
            caption += " They are of the real rows, before any resampling."
        if data.follow_up:
            caption += " The groups are by outcome at the horizon, with no weights for censoring."
        if data.survey and data.survey.total:
            caption += " Counts are of rows; the other figures are weighted to the population."
        rows = [
            [name, *map(_summary, groups), number(standardised_difference(groups), 2)]
            for name, groups in variables.items()
        ]
        yield _table("characteristics", caption, [[*header, "Standardised difference"], *rows])
        shown = " that is described" * any(
            groups[0]["kind"] == WITHHELD for groups in variables.values()
        )
        if gaps:
            rows = [[name, *cells] for name, cells in gaps.items()]
            yield _table(
                "missing",
                f"Rows with no value. No other variable{shown} has gaps.",
                [header, *rows],
            )
        else:
            yield Paragraph(f"No predictor{shown} had a missing value.")
        if data.survey:
            rows = [[name, *map(_estimate, groups)] for name, groups in variables.items()]
            caption = "The population's means and shares, with design-based 95% intervals."
            yield _table("population", caption, [header, *rows])
