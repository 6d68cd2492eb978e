"""How the models did."""

from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import Run, Section, SplitSizes
from diabfw_kit.figures import COLOURS, GREY, rows_figure, rows_on_a_page
from diabfw_kit.frames import SMALLEST_CELL
from diabfw_kit.report import (
    Paragraph,
    Plot,
    Table,
    metric_in_text,
    metric_name,
    number,
    with_interval,
)
from diabfw_kit.wording import cutoffs_of, listed, percent
from diabfw_reports.sections.common import (
    Blocks,
    interval_plots,
    metrics_by_model,
    primary_of,
    splits_in_a_word,
    threshold_in_words,
)
from diabfw_reports.sections.flow import has_telling_splits

_OF_DECISIONS = (
    "accuracy",
    "balanced_accuracy",
    "sensitivity",
    "specificity",
    "precision",
    "npv",
    "f1",
    "mcc",
)
_PAPERS_METRICS = {"accuracy": "o", "auc": "s", "f1": "^", "sensitivity": "x"}
_ACROSS = 4
_MOST_FOLDS = 50


def _metric_tables(name: str, note: str, models: dict[str, Any], metrics: list[str]) -> Blocks:
    """In several narrow tables, so that each fits a printed page."""
    for start in range(0, len(metrics), _ACROSS):
        shown = metrics[start : start + _ACROSS]
        rows = [
            [model, *(with_interval(found[metric]) if metric in found else "" for metric in shown)]
            for model, found in models.items()
            if found.keys() & set(shown)
        ]
        yield Table(
            f"{name}_{start // _ACROSS + 1}",
            f"Each model's {listed(map(metric_in_text, shown))}, with 95% intervals.{note}",
            [["Model", *map(metric_name, shown)], *rows],
        )


def _other_rules(run: Run) -> str:
    paths = {node.name: node.parts for node in run.record.nodes}

    def rule_of(name: str) -> str:
        has_one = any(run.record.part(f"{path}.decision") for path in paths.get(name, ()))
        is_own = has_one or run.record.validation or run.record.models[name].fits[0].own_cutoff
        return name if is_own else ""

    others = [
        f"{name}, {cutoffs_of(model.fits)}"
        for name, model in run.record.models.items()
        if rule_of(name) != rule_of(run.record.primary)
        and cutoffs_of(model.fits) != cutoffs_of(primary_of(run).fits)
    ]
    return f" These have another: {'; '.join(others)}." * bool(others)


@attrs.frozen
class Models(Section):
    """Every metric of every model, with its interval."""

    title: ClassVar = "Models"
    order: ClassVar = 50

    def blocks(self, run: Run) -> Blocks:
        models, results = metrics_by_model(run), run.record.models
        measured = list(primary_of(run).metrics)
        if prevalence := run.record.data.prevalence:
            yield Paragraph(f"Rows are weighted to a prevalence of {percent(prevalence)}.")
        if primary_of(run).optimism:
            crossed = ["the baselines"] * bool(run.record.baselines)
            crossed += [name for name, model in results.items() if model.note]
            but = f", but for those of {listed(crossed)}, which are cross-validated" * bool(crossed)
            yield Paragraph(f"The figures in this section are corrected for optimism{but}.")
        if "auc" in measured:
            colours = [
                COLOURS[0] if not n else GREY if name not in results else "k"
                for n, name in enumerate(models)
            ]
            drawn = zip(models, (found["auc"] for found in models.values()), colours, strict=True)
            yield from interval_plots(
                "auc", "Each model's AUC, the primary one's first.", "AUC", list(drawn)
            )
        others = [metric for metric in measured if metric not in _OF_DECISIONS]
        yield from _metric_tables("discrimination", "", models, others)
        decided = [metric for metric in measured if metric in _OF_DECISIONS]
        yield from _metric_tables(
            "decisions",
            f" The threshold of {run.record.primary} was "
            f"{threshold_in_words(run)}.{_other_rules(run)}",
            models,
            decided,
        )
        reasons = {
            f"{metric_name(metric)} is n/a where {found.reason}."
            for model in results.values()
            for metric, found in model.metrics.items()
            if found.reason
        }
        if reasons:
            yield Paragraph(" ".join(sorted(reasons)))
        shown = [metric for metric in _PAPERS_METRICS if metric in measured]
        if 1 < len(results) <= rows_on_a_page(list(results)) and shown:
            figure, axes = rows_figure(list(results), top=0.35)
            for metric, colour in zip(shown, COLOURS, strict=False):
                values = [model.metrics[metric].value for model in results.values()]
                axes.plot(
                    np.array(values, dtype=float),
                    range(len(values)),
                    _PAPERS_METRICS[metric],
                    color=colour,
                    markersize=4,
                    label=metric_name(metric),
                )
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
            yield Plot("metrics", f"Each model's {listed(map(metric_in_text, shown))}.", figure)


def _is_small(split: SplitSizes) -> bool:
    cases = split.test_cases
    return cases is not None and min(cases, split.test - cases) < SMALLEST_CELL


@attrs.frozen
class Folds(Section):
    """Each split's figures, as papers print them."""

    title: ClassVar = "Each split"
    order: ClassVar = 142

    def blocks(self, run: Run) -> Blocks:
        metrics = [metric for metric in _PAPERS_METRICS if metric in primary_of(run).metrics]
        if not (metrics and (splits := splits_in_a_word(run))):
            return
        names = list(map(metric_name, metrics))
        rows = [
            [
                name,
                *(
                    f"{number(model.folds[m].mean)} \N{PLUS-MINUS SIGN} {number(model.folds[m].sd)}"
                    for m in metrics
                ),
            ]
            for name, model in run.record.models.items()
        ]
        primary, metrics = primary_of(run), [] if has_telling_splits(run) else metrics
        if metrics:
            caption = f"Mean and standard deviation over the {splits}. This is not an interval."
            yield Table("fold_means", caption, [["Model", *names], *rows])
        rows = [
            [
                *(str(fit.repeat), str(fit.fold)),
                *(
                    number(
                        None if is_small and m != "accuracy" else primary.folds[m].values[position]
                    )
                    for m in metrics
                ),
                cutoffs_of([fit]) or f"a score of {number(fit.threshold)}",
                ", ".join(f"{key} = {value}" for key, value in fit.tuned.items()),
            ]
            for position, fit in enumerate(primary.fits[:_MOST_FOLDS])
            for is_small in [_is_small(run.record.splits[position])]
        ]
        header = ["Repeat", "Fold", *map(metric_name, metrics), "Threshold", "Tuned"]
        width = None if any(row[-1] for row in rows) else -1
        caption = (
            "The primary model in each split."
            + " A figure is n/a where it would rest on under five of a class."
            * any("n/a" in row for row in rows)
            + f" The first {_MOST_FOLDS} are shown." * bool(primary.fits[_MOST_FOLDS:])
        )
        yield Table("folds", caption, [row[:width] for row in [header, *rows]])
