"""The primary model in each subgroup."""

from typing import ClassVar

import attrs

from diabfw import Run, Section
from diabfw_kit.figures import COLOURS
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.report import Table, count, is_blank, metric_name, with_interval
from diabfw_reports.sections.common import (
    Blocks,
    estimate_in,
    grouped,
    interval_plots,
    records,
    scored_rows,
    splits_in_a_word,
)


@attrs.frozen
class Subgroups(Section):
    """The primary model in each subgroup."""

    title: ClassVar = "Subgroups"
    order: ClassVar = 130

    def blocks(self, run: Run) -> Blocks:
        found = grouped(records(run, "subgroups"), "variable", "subgroup")
        if not (
            groups := {f"{variable}: {level}": rows for (variable, level), rows in found.items()}
        ):
            return
        drawn = [(label, estimate_in(rows[0]), COLOURS[0]) for label, rows in groups.items()]
        yield from interval_plots(
            "subgroups", "The primary model within each subgroup that has a figure.", "AUC", drawn
        )
        rows = [
            [
                label,
                count(each[0]["rows"]),
                count(each[0]["cases"]),
                *(with_interval(estimate_in(row), 2) for row in each),
            ]
            for label, each in groups.items()
        ]
        metrics = [metric_name(row["metric"]) for row in next(iter(groups.values()))]
        pooled = f", pooled over the {splits_in_a_word(run)}" * bool(splits_in_a_word(run))
        caption = (
            f"The primary model in each subgroup's {scored_rows(run)}{pooled}, with 95% intervals."
        )
        if run.record.tested and run.record.tested.made_up:
            caption += " Unlike the overall figures, these leave out the rows that were made up."
        if any(is_blank(row["value"]) for each in groups.values() for row in each):
            caption += (
                " A figure is n/a where it is undefined, would rest on fewer than "
                f"{SMALLEST_CELL} patients, or would give away such a count."
            )
        yield Table("subgroups", caption, [["Subgroup", "Rows", "Cases", *metrics], *rows])
