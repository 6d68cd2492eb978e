"""ROC, precision-recall, calibration and decision curves."""

from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import Estimate, Run, Section
from diabfw_kit.figures import (
    COLOURS,
    DASHES,
    GREY,
    HALF_WIDTH,
    legend_labels,
    new_figure,
)
from diabfw_kit.frames import LOGISTIC
from diabfw_kit.report import Number, Plot, Table, metric_name, number, percentage, with_interval
from diabfw_reports.sections.common import (
    Blocks,
    estimate_in,
    grouped,
    primary_of,
    records,
    scored_rows,
    splits_in_a_word,
)

_MOST_NAMED = 5


def _lines(
    models: dict[str, list[Any]], x: str, y: str, labels: tuple[str, str]
) -> tuple[Any, Any]:
    """With many models, only the primary one and the baseline are named."""
    figure, axes = new_figure(HALF_WIDTH, 3.3, top=0.1)
    ordered = sorted(models, key=lambda name: (name != next(iter(models)), name != LOGISTIC))
    named = ordered if len(ordered) <= _MOST_NAMED else ordered[: 1 + (LOGISTIC in ordered)]
    shown = dict(zip(named, legend_labels(named, 1.5), strict=True))
    for position, name in enumerate(ordered):
        points = [row[x] for row in models[name]], [row[y] for row in models[name]]
        if name in named:
            style: dict[str, Any] = {
                "color": COLOURS[position],
                "linestyle": DASHES[position],
                "zorder": 9 - position,
            }
            axes.plot(*points, label=shown[name], **style)
        else:
            label = f" {len(ordered) - len(named)} other models" if position == len(named) else None
            axes.plot(*points, color="#c4c4c4", linewidth=0.6, label=label)
    axes.set(xlabel=labels[0], ylabel=labels[1])
    return figure, axes


@attrs.frozen
class Curves(Section):
    """The four curves that a reviewer looks for."""

    title: ClassVar = "Curves"
    order: ClassVar = 70

    def blocks(self, run: Run) -> Blocks:
        splits = splits_in_a_word(run)
        averaged = f", averaged over the {splits}" if splits else f" in the {scored_rows(run)}"
        if roc := grouped(records(run, "roc"), "model"):
            figure, axes = _lines(
                roc, "false_positive_rate", "sensitivity", ("1 - specificity", "Sensitivity")
            )
            axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
            axes.legend(loc="lower right")
            yield Plot("roc", f"ROC curves{averaged}.", figure)
        if recalls := grouped(records(run, "precision_recall"), "model"):
            figure, axes = _lines(
                recalls, "recall", "precision", ("Recall (sensitivity)", "Precision")
            )
            axes.set_ylim(0, 1.02)
            axes.legend(
                loc="lower left"
                if next(iter(recalls.values()))[20]["precision"] > 0.45
                else "upper right"
            )
            yield Plot("precision_recall", f"Precision-recall curves{averaged}.", figure)
        yield from _calibration(run)
        yield from _decision_curves(run)
        yield from _thresholds(run)


def _band(axes: Any, rows: list[dict[str, Any]], x: str) -> bool:
    along, low, high = (
        np.array([row.get(key) for row in rows], dtype=float) for key in (x, "low", "high")
    )
    axes.fill_between(along, low, high, color=COLOURS[0], alpha=0.18, linewidth=0)
    return not np.isnan(low).all()


def _calibration(run: Run) -> Blocks:
    if not (groups := grouped(records(run, "calibration"), "model").get(run.record.primary)):
        return
    figure, axes = new_figure(HALF_WIDTH, 3.3, top=0.1)
    risk, observed, low, high = (
        [row[key] for row in groups] for key in ("risk", "observed", "low", "high")
    )
    axes.vlines(risk, low, high, color="k", linewidth=0.7)
    axes.plot(risk, observed, "ko", markersize=3, label="groups by risk")
    if smooth := records(run, "smooth_calibration"):
        _band(axes, smooth, "risk")
        points = ([row[key] for row in smooth] for key in ("risk", "observed"))
        axes.plot(*points, color=COLOURS[0], label="smooth curve")
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8, linestyle="--", label="true risks")
    axes.set(xlabel="Predicted risk", ylabel="Observed share of cases")
    axes.legend(loc="upper left")
    curve = " and as a restricted cubic spline" * bool(smooth)
    caption = f"Calibration of {run.record.primary} in groups by risk{curve}, with 95% intervals."
    yield Plot("calibration", caption, figure)


def _decision_curves(run: Run) -> Blocks:
    if not (benefits := grouped(records(run, "decision_curve"), "model")):
        return
    everyone = benefits.pop("treat all")
    figure, axes = _lines(
        benefits, "threshold", "net_benefit", ("Risk at which to act", "Net benefit")
    )
    has_band = _band(axes, next(iter(benefits.values())), "threshold")
    points = ([row[key] for row in everyone] for key in ("threshold", "net_benefit"))
    axes.plot(
        *points, "k", linewidth=0.6, marker="+", markersize=3, markevery=2, label=" act on all"
    )
    axes.axhline(0, color="k", linewidth=0.6, label=" act on none")
    most = abs(everyone[0]["net_benefit"])
    axes.set_ylim(-0.12 * most, 1.5 * most)
    axes.legend(loc="upper right")
    caption = "Decision curves: cases found, less weighted false alarms, for each patient."
    band = f" The band is the pointwise 95% interval of {run.record.primary}." * has_band
    yield Plot("decision_curve", caption + band, figure)


def _thresholds(run: Run) -> Blocks:
    if not (found := records(run, "net_benefit")):
        return
    metrics = [
        name for name in ("sensitivity", "specificity", "precision", "npv") if name in found[0]
    ]
    rows = [
        [
            Number(f"{100 * row['threshold']:g}%", row["threshold"]),
            percentage(row["acted_on"]),
            *(
                with_interval(Estimate(row[m], row[f"{m}_low"], row[f"{m}_high"]), 2)
                for m in metrics
            ),
            with_interval(estimate_in(row), 4),
            number(row["act_on_all"], 4),
        ]
        for row in found
    ]
    header = ["Risk at which to act", "Share acted on", *map(metric_name, metrics)]
    caption = f"{run.record.primary} at several thresholds of risk, with 95% intervals."
    if primary_of(run).fits[0].own_cutoff:
        caption += (
            " It is acted on from its own cut-off at each, so only the weight of a false alarm "
            "changes."
        )
    yield Table(
        "net_benefit", caption, [[*header, "Net benefit", "Net benefit of acting on all"], *rows]
    )
