"""How few variables suffice."""

from typing import ClassVar

import attrs
import numpy as np

from diabfw import Run, Section
from diabfw_kit.figures import COLOURS, new_figure
from diabfw_kit.report import Paragraph, Plot, Table, with_interval
from diabfw_reports.sections.common import Blocks, estimate_in, grouped, primary_of, records

_MOST_COLUMNS = 10


def _cross_validated(run: Run) -> str:
    return " The figures are cross-validated, not the bootstrap's." * bool(primary_of(run).optimism)


@attrs.frozen
class Parsimony(Section):
    """Performance against the number of variables, and how often each is chosen."""

    title: ClassVar = "How few variables suffice"
    order: ClassVar = 62

    def blocks(self, run: Run) -> Blocks:
        sizes = grouped(records(run, "parsimony"), "variables")
        if not sizes:
            return
        yield Paragraph(
            "A shrunken regression was fitted on more and more variables, chosen one by one "
            f"from the training rows alone.{_cross_validated(run)}"
        )
        value, low, high = (
            np.array([rows[0][key] for rows in sizes.values()], dtype=float)
            for key in ("value", "low", "high")
        )
        figure, axes = new_figure(height=2.6, top=0.1)
        axes.fill_between(list(sizes), low, high, color=COLOURS[0], alpha=0.15, linewidth=0)
        axes.plot(list(sizes), value, "o-", color=COLOURS[0], markersize=3)
        axes.set(xlabel="Most variables", ylabel="AUC", xticks=list(sizes))
        yield Plot("parsimony", "Held-out AUC, with its 95% interval.", figure)
        rows = [
            [f"{size:g}", with_interval(estimate_in(auc)), with_interval(estimate_in(brier), 4)]
            for size, (auc, brier) in sizes.items()
        ]
        yield Table(
            "parsimony",
            "By the number of variables.",
            [["Most variables", "AUC", "Brier score"], *rows],
        )
        shown = list(sizes)[:_MOST_COLUMNS]
        rows = [
            [str(name), *(f"{shares[size]:.0%}" if size in shares else "" for size in shown)]
            for name, each in grouped(records(run, "chosen_variables"), "variable").items()
            if (shares := {row["variables"]: row["share"] for row in each}).keys() & shown
        ]
        caption = "The share of splits that chose each variable, by the number allowed."
        yield Table(
            "chosen_variables", caption, [["Variable", *(f"{size:g}" for size in shown)], *rows]
        )
