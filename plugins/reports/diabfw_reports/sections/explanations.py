"""What the primary model relies on."""

from typing import ClassVar

import attrs
import numpy as np

from diabfw import Run, Section
from diabfw_kit.figures import COLOURS, GREY, MARKERS, legend_labels, rows_figure, rows_on_a_page
from diabfw_kit.gate.summaries import THIRDS
from diabfw_kit.report import Paragraph, Plot, Table, count, is_blank, p_value, with_interval
from diabfw_kit.shapley import MOST_EXPLAINED
from diabfw_reports.sections.common import (
    MOST_BARS,
    Blocks,
    estimate_in,
    grouped,
    records,
    scored_rows,
    splits_in_a_word,
    text_in,
)
from diabfw_reports.sections.flow import real_rows

_STEPS_IN_WATERFALL = 12
_TREE_MODELS = 3


def _that_fit(names: list[str]) -> int:
    return min(MOST_BARS, rows_on_a_page(names[:MOST_BARS]))


def _some(shown: int, total: int) -> str:
    return f" The largest {shown} of {total} are shown." if shown < total else ""


def _examined(run: Run, further: str = "") -> str:
    width = len(run.record.data.predictors)
    which = f"the {MOST_EXPLAINED} that go most with the model's risks were examined{further}"
    return f" Of {width:,} variables, {which}." * (width > MOST_EXPLAINED)


def _permutation(run: Run) -> Blocks:
    found = sorted(records(run, "permutation_importance"), key=lambda row: -row["auc_drop"])
    if shown := found[: _that_fit([row["variable"] for row in found])]:
        figure, axes = rows_figure([row["variable"] for row in shown])
        spreads = np.nan_to_num([row["sd_over_folds"] for row in shown])
        axes.barh(
            range(len(shown)),
            [row["auc_drop"] for row in shown],
            xerr=spreads,
            color=COLOURS[5],
            error_kw={"linewidth": 0.7},
        )
        axes.set_xlabel("Fall in AUC when the variable is shuffled")
        spread = f", with its standard deviation over the {splits_in_a_word(run)}"
        caption = (
            f"Permutation importance for the primary model, on {shown[0]['rows']:,.0f} "
            f"{scored_rows(run)}{spread * bool(spreads.any())}."
        )
        caption += _examined(run, " in each split, and the rest counted as 0")
        yield Plot("permutation_importance", caption + _some(len(shown), len(found)), figure)


def _summary(run: Run) -> Blocks:
    variables = grouped(records(run, "shap"), "variable")
    ranked = sorted(variables, key=lambda name: -variables[name][0]["mean_absolute"])
    if not (shown := ranked[: _that_fit(ranked)]):
        return
    figure, axes = rows_figure(shown, top=0.35)
    styles = zip(
        THIRDS, (COLOURS[0], GREY, COLOURS[1], "k"), "vo^x", (-0.24, 0, 0.24, 0.1), strict=True
    )
    for third, colour, marker, shift in styles:
        points = [
            (line + shift, *(100 * row[key] for key in ("mean", "q1", "q3")))
            for line, name in enumerate(shown)
            for row in variables[name]
            if row["values"] == third
        ]
        if points:
            heights, means, lows, highs = np.array(points).T
            axes.hlines(heights, lows, highs, color=colour, linewidth=0.8)
            axes.plot(means, heights, marker, color=colour, markersize=3.5, label=third)
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set_xlabel("SHAP value: change in risk, in percentage points")
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=4, handletextpad=0, columnspacing=0.8
    )
    model = "the saved model" if run.record.validation else "the primary model fitted on all rows"
    caption = (
        f"SHAP values of {model}, in {variables[shown[0]][0]['rows']:,.0f} rows: their mean and, "
        "with rows enough, their quartiles, by the third that the variable's value lies in."
    )
    caption += _examined(run)
    yield Plot("shap_summary", caption + _some(len(shown), len(ranked)), figure)


def _waterfall(run: Run) -> Blocks:
    found = sorted(records(run, "shap_waterfall"), key=lambda row: -abs(row["shap"]))
    if not found:
        return
    shown = found[:_STEPS_IN_WATERFALL]
    rest = len(run.record.data.predictors) - len(shown)
    labels = [f"{row['variable']} = {row['value']}" for row in shown]
    labels += [f"{rest:,} other{'s' * (rest > 1)}"] * bool(rest)
    base, risk = 100 * found[0]["base"], 100 * found[0]["risk"]
    steps = 100 * np.array([row["shap"] for row in shown])
    steps = np.append(steps, [risk - base - steps.sum()] * bool(rest))
    figure, axes = rows_figure(labels, right=0.45)
    ends = base + steps.cumsum()
    axes.barh(
        range(len(steps)),
        steps,
        left=ends - steps,
        color=[COLOURS[int(step > 0)] for step in steps],
    )
    for row, (step, end) in enumerate(zip(steps, ends, strict=True)):
        axes.text(max(end, end - step), row, f" {step:+.1f}", va="center", size=7.5)
    axes.use_sticky_edges = False
    axes.axvline(base, color=GREY, linewidth=0.7, linestyle=":")
    axes.axvline(risk, color=GREY, linewidth=0.7)
    axes.set_xlabel("Risk (%)")
    caption = (
        "A made-up patient with the cases' typical value of each variable. The SHAP values, in "
        f"percentage points, lead from the average risk of {base:.1f}% (dotted) to this patient's "
        f"{risk:.1f}%."
    )
    yield Plot("shap_waterfall", caption, figure)


def _trees(run: Run) -> Blocks:
    models = dict(list(grouped(records(run, "tree_importance"), "model").items())[:_TREE_MODELS])
    if not models:
        return
    shares = {
        name: {row["variable"]: row["importance"] for row in rows} for name, rows in models.items()
    }
    ranked = sorted(
        {v for each in shares.values() for v in each},
        key=lambda v: (-sum(each.get(v, 0) for each in shares.values()), v),
    )
    shown = ranked[: _that_fit(ranked)]
    figure, axes = rows_figure(shown, top=0.35)
    names = legend_labels(list(shares), 1.6)
    for name, each, colour, marker in zip(names, shares.values(), COLOURS, MARKERS, strict=False):
        axes.plot(
            [each.get(v, 0) for v in shown],
            range(len(shown)),
            marker,
            color=colour,
            markersize=4,
            label=name,
        )
    axes.set_xlabel("Share of the trees' gain")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3)
    caption = (
        "The trees' own importances, from the rows that they were trained on. They favour "
        "variables with many values."
    )
    yield Plot("tree_importance", caption + _some(len(shown), len(ranked)), figure)


def _ratios(run: Run) -> Blocks:
    ratio = "hazard_ratio" if run.record.data.follow_up else "odds_ratio"
    found = records(run, f"{ratio}s")
    rows = []
    for (variable, term), models in grouped(found, "variable", "term").items():
        cells = [
            [text_in(row.get("why_not")) or "not estimable", ""]
            if is_blank(row[ratio])
            else [with_interval(estimate_in(row, ratio), 2), p_value(row["p"])]
            for row in models
        ]
        rows.append(
            [
                variable,
                term,
                count(models[0]["rows"]),
                *cells[0],
                *(cells[1] if cells[1:] else ["", ""]),
            ]
        )
    if rows:
        header = [
            "Variable",
            "Term",
            "Rows",
            "Univariate",
            "p, univariate",
            "Multivariate",
            "p, multivariate",
        ]
        survey, draws = run.record.data.survey, np.nan_to_num(found[-1].get("imputations", 0))
        kind, model = "Odds", "logistic regression"
        if run.record.data.follow_up:
            kind, model = "Cause-specific hazard", "Cox regression over all follow-up"
        gaps = "gives a missing number the median, and a missing answer a term of its own"
        gaps = gaps if "why_not" in found[0] else "fills gaps with medians"  # Before format 5.
        gaps = f"is pooled over {draws:.0f} imputations by Rubin's rules" if draws else gaps
        caption = (
            f"{kind} ratios with {'design-based ' * bool(survey)}95% intervals, from "
            f"{'weighted' if survey and survey.total else 'plain'} {model}. They describe the "
            f"{'population' if survey and survey.total else 'cohort'}, not the primary model."
        )
        if any(row["rows"] != found[-1]["rows"] for row in found):
            caption += f" The multivariate model {gaps}."
        joint = sum(row["model"] == "multivariate" for row in found)
        if found[-1]["rows"] < real_rows(run.record).rows and joint:
            caption += f" They come from a sample of {found[-1]['rows']:,.0f} rows."
        if joint < len(rows):
            caption += (
                f" The multivariate model holds {joint} of the {len(rows)} terms, chosen by their "
                "univariate p-values, so its own p-values are too small."
            )
        yield Table(f"{ratio}s", caption, [header, *rows])


@attrs.frozen
class Explanations(Section):
    """Permutation importance, SHAP values, the trees' importances and odds ratios."""

    title: ClassVar = "Explanations"
    order: ClassVar = 120

    def blocks(self, run: Run) -> Blocks:
        blocks = [
            block
            for part in (_permutation, _summary, _waterfall, _trees, _ratios)
            for block in part(run)
        ]
        if blocks:
            yield Paragraph(
                "These show what goes with the outcome, not what causes it. Correlated variables "
                "share their credit."
            )
        yield from blocks
