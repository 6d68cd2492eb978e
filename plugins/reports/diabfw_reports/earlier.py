"""Brings a folder of format 1 to 4 into today's shape, and through the gate as far as its tables
allow."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from diabfw import Baseline, ClassCounts, Comparison, Counts, Difference, Estimate, Finding, Run
from diabfw_kit.frames import LOGISTIC, SMALLEST_CELL, tables
from diabfw_kit.gate.counts import WITHHELD, is_few
from diabfw_kit.gate.summaries import cloud, effects_by_third, wide_enough
from diabfw_kit.report import is_blank
from diabfw_reports.sections.common import estimate_in, grouped, records

Rows = Iterator[dict[str, Any]]

_NOTE = Finding(
    "earlier-release",
    "An earlier release made these figures. Its intervals for differences between models are too "
    "narrow where the signal is weak, and its verdicts came from two tests. Run the study again "
    "before you publish it.",
)
_BY_VARIABLE = ("odds_ratios", "hazard_ratios", "permutation_importance", "tree_importance")


def _tested(run: Run) -> Counts | None:
    with contextlib.suppress(OSError):
        rows = run.predictions
        rows = rows[rows.model == run.record.primary]
        real = rows.dropna(subset="row").drop_duplicates("row")
        made_up = rows[rows.row.isna() & (rows["repeat"] == rows["repeat"].min())]
        return Counts(
            len(real) + len(made_up), int(real.outcome.sum() + made_up.outcome.sum()), len(made_up)
        )
    return None


def _before_split(run: Run) -> Iterator[ClassCounts]:
    data, sizes = (
        run.record.data,
        {row["group"]: int(row["rows"]) for row in records(run, "characteristics")},
    )
    steps = [
        p.path for p in run.record.parts if p.path.startswith("leaks.") and p.kind == "resampler"
    ]
    if steps and sizes:
        before = Counts(sizes["cases"] + sizes["non-cases"], sizes["cases"])
        yield ClassCounts(
            steps[-1], before, Counts(data.rows, data.cases, max(data.rows - before.rows, 0))
        )


def _comparisons(run: Run) -> Iterator[Comparison]:
    primary = run.record.models[run.record.primary]
    auc = primary.metrics.get("auc", Estimate(None, None, None)).value
    auc = primary.optimism["auc"].cross_validated if "auc" in primary.optimism else auc
    for row in records(run, "comparisons") if auc else ():
        gap, ours = row["auc_difference"], auc or 0
        difference = Difference("auc", ours, ours - gap, gap, row["low"], row["high"], row["auc_p"])
        yield Comparison(
            run.record.primary,
            row["model"],
            row["verdict"].removeprefix("primary is "),
            (difference,),
        )
    for (model, other), rows in grouped(records(run, "contrasts"), "model", "other").items():
        differences = (
            Difference(
                row["metric"],
                row["of_model"],
                row["of_other"],
                row["difference"],
                row["low"],
                row["high"],
                None,
                None if is_blank(row["threshold"]) else row["threshold"],
            )
            for row in rows
        )
        yield Comparison(model, other, "", tuple(differences), asked=True)


def _telling(run: Run) -> set[str]:
    """The variables with a small count. Their rows are gone, so nothing can be pooled."""
    found = set()
    for row in records(run, "characteristics"):
        known, count = row["rows"] - row["missing"], row["count"]
        if known < SMALLEST_CELL or is_few(count) or is_few(known - count):
            found.add(row["variable"])
    return found


def _characteristics(run: Run) -> Rows:
    telling = _telling(run)
    for name, rows in grouped(records(run, "characteristics"), "variable").items():
        has_few_gaps = any(is_few(row["missing"]) for row in rows)
        rows = sorted(rows, key=lambda row: row["group"] != "everyone")
        for row in {row["group"]: row for row in rows}.values() if name in telling else rows:
            shown = {"low": np.nan, "high": np.nan} | row
            if name in telling:
                kept = {key: shown[key] for key in ("variable", "unit", "group", "rows")}
                yield dict.fromkeys(shown, np.nan) | kept | {"kind": WITHHELD}
                continue
            shown["kind"] = "number" if is_blank(shown["count"]) else "answer"
            shown["missing"] = np.nan if has_few_gaps else shown["missing"]
            if shown["kind"] == "answer" and (has_few_gaps or is_blank(shown["mean"])):
                shown["mean"] = shown["count"] / (shown["rows"] - np.nan_to_num(shown["missing"]))
            yield shown


def _bins(bins: list[dict[str, Any]], key: str) -> Rows:
    counts = np.array([row[key] for row in bins])
    edges = wide_enough(len(bins), lambda a, b: counts[a:b].sum() >= SMALLEST_CELL)
    for a, b in itertools.pairwise(edges):
        ends = {"from": bins[a]["from"], "to": bins[b - 1]["to"]}
        yield {
            "variable": bins[0]["variable"],
            "group": key.replace("_", "-"),
            **ends,
            "share": counts[a:b].sum() / counts.sum(),
        }


def _column(rows: list[dict[str, Any]], key: str) -> Any:
    return np.array([row[key] for row in rows], dtype=float)


def _table(run: Run, name: str) -> Any:
    if (stored := run.table(name)) is None:
        return None
    rows: Any = records(run, name)
    if name == "characteristics":
        rows = _characteristics(run)
    elif name == "distributions":
        bins = grouped(rows, "variable").values()
        rows = (row for each in bins for key in ("non_cases", "cases") for row in _bins(each, key))
    elif name == "shap":
        rows = (
            {"variable": variable, "rows": len(dots), **row}
            for variable, dots in grouped(rows, "variable").items()
            for row in effects_by_third(_column(dots, "shap"), _column(dots, "rank"))
        )
    elif name == "learned_features":
        rows = (
            {"rows": side, "outcome": outcome, **row}
            for (side, outcome), dots in grouped(rows, "rows", "outcome").items()
            for row in cloud(np.column_stack([_column(dots, "pc1"), _column(dots, "pc2")]))
        )
    elif name == "correlations":
        telling = _telling(run)
        is_telling = stored[["first", "second"]].map(lambda text: text.partition("=")[0] in telling)
        return stored[~is_telling.any(axis=1)].reset_index(drop=True)
    elif name == "cohorts":
        return stored[~stored.variable.str.partition(": ")[0].isin(_telling(run))]
    elif name == "subgroups":
        few = {
            r["variable"] for r in rows if min(r["cases"], r["rows"] - r["cases"]) < SMALLEST_CELL
        }
        rows = (row for row in rows if row["variable"] not in few)
    elif name not in _BY_VARIABLE:
        return stored
    telling = _telling(run) if name != "characteristics" else set()
    return tables(it=(row for row in rows if row.get("variable") not in telling)).get("it")


def brought_forward(run: Run) -> Run:
    if (record := run.record).tested is not None:
        return run
    baselines = (
        Baseline(
            name,
            "plain logistic regression" if name == LOGISTIC else "the same risk for everyone",
            {row["metric"]: estimate_in(row) for row in rows},
        )
        for name, rows in grouped(records(run, "baselines"), "model").items()
    )
    record = attrs.evolve(
        record,
        data=attrs.evolve(record.data, before_split=tuple(_before_split(run))),
        tested=_tested(run),
        baselines=tuple(baselines),
        comparisons=tuple(_comparisons(run)),
        findings=(_NOTE, *record.findings),
    )
    return attrs.evolve(run, record=record, table=functools.cache(functools.partial(_table, run)))
