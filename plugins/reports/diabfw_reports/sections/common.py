"""Reading a run, as several sections do."""

from collections.abc import Iterator, Mapping
from typing import Any

from diabfw import Estimate, Performance, Run
from diabfw_kit.figures import GREY, interval_plot, rows_on_a_page
from diabfw_kit.gate.counts import without_small_counts
from diabfw_kit.report import Plot, is_blank
from diabfw_kit.wording import cutoffs_of, percent

type Blocks = Iterator[Any]

MOST_BARS = 20


def records(run: Run, name: str) -> list[dict[Any, Any]]:
    table = run.table(name)
    return [] if table is None else table.to_dict("records")


def grouped(rows: list[dict[Any, Any]], *keys: str) -> dict[Any, list[dict[Any, Any]]]:
    groups: dict[Any, list[dict[Any, Any]]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys) if keys[1:] else row[keys[0]], []).append(
            row
        )
    return groups


def estimate_in(row: Mapping[str, Any], key: str = "value") -> Estimate:
    return Estimate(row[key], row["low"], row["high"])


def metrics_by_model(run: Run) -> dict[str, Mapping[str, Estimate]]:
    """Every result's metrics, the primary one's first, and then the baselines'."""
    found = {name: model.metrics for name, model in run.record.models.items()}
    return found | {baseline.name: baseline.metrics for baseline in run.record.baselines}


def primary_of(run: Run) -> Performance:
    return run.record.models[run.record.primary]


def used_at(run: Run, path: str) -> tuple[str, Mapping[str, Any]]:
    """The name and the options of the component that ran there, if any did."""
    part = run.record.part(path)
    return (part.name, part.options) if part else ("", {})


def weighted_by(run: Run) -> str:
    """As "for censoring"; nothing, where rows count equally."""
    data = run.record.data
    reasons = ["to the population"] * bool(data.survey and data.survey.total)
    return " and ".join(reasons + ["for censoring"] * bool(data.follow_up))


def has_folds(run: Run) -> bool:
    splits = run.record.splits
    return len(splits) > len({split.repeat for split in splits})


def splits_in_a_word(run: Run) -> str:
    """What there are several of; nothing, for one split."""
    splits = run.record.splits
    kind = "sites" if splits[0].site else "periods" if splits[0].period else "folds"
    return (kind if has_folds(run) else "repeats") * (len(splits) > 1)


def scored_rows(run: Run) -> str:
    return "scored rows" if run.record.validation else "held-out rows"


def finding_of(run: Run, code: str) -> str:
    """Its message, as a page may show it."""
    messages = (each.message for each in run.record.findings if each.code == code)
    return without_small_counts(next(messages, ""))


def text_in(cell: object) -> str:
    """A table's cell, where a blank one is read as NaN."""
    return cell if isinstance(cell, str) else ""


def decision_path(run: Run) -> str:
    """Where the recipe gives the primary model's rule: in its own table, or for all."""
    paths = [path for node in run.record.lineage(run.record.primary)[-1:] for path in node.parts]
    return next((own for path in paths if run.record.part(own := f"{path}.decision")), "decision")


def _how_the_threshold_was_set(run: Run) -> str:
    if primary_of(run).fits[0].own_cutoff:
        return "left at the score's own cut-off"
    if run.record.validation:
        return "kept as it was saved"
    name, rule = used_at(run, decision_path(run))
    if name != "cutoff":
        return f"set by the decider {name}" if name else "as the run recorded it"
    for target in ("sensitivity", "specificity"):
        if target in rule:
            return f"chosen inside the training rows for a {target} of {percent(rule[target])}"
    if rule.get("youden"):
        return "chosen inside the training rows to maximise Youden's index"
    fit = primary_of(run).fits[0]
    if "threshold" in rule and fit.risk_threshold == rule["threshold"]:
        return "fixed by the recipe"
    if rule.keys() & {"threshold", "score"}:
        return f"fixed at a score of {fit.threshold:g}"
    if fit.in_points:
        return "left at the score's own cut-off"
    return "left at the model's own rule"


def threshold_in_words(run: Run) -> str:
    cutoff = cutoffs_of(primary_of(run).fits)
    return _how_the_threshold_was_set(run) + (f" ({cutoff})" if cutoff else "")


def interval_plots(
    name: str,
    caption: str,
    of: str,
    rows: list[tuple[str, Estimate, str]],
    ideal: float | None = None,
) -> Blocks:
    """Each row is a label, an estimate and a colour. Those that a page cannot hold get another."""
    rows = [row for row in rows if not is_blank(row[1].value)]
    most = rows_on_a_page([label for label, _, _ in rows])
    for start in range(0, len(rows), most):
        figure, axes = interval_plot(*zip(*rows[start : start + most], strict=True))
        axes.set_xlabel(f"{of}, with its 95% interval")
        if ideal is not None:
            axes.axvline(ideal, color=GREY, linewidth=0.7)
        further = f"_{start // most + 1}" * bool(start)
        yield Plot(name + further, caption + " Continued." * bool(start), figure)


def unlike_the_final_fit(run: Run) -> str:
    """Each fit is recalibrated, or not, on the evidence of its own training rows."""
    final, fits = run.record.final, primary_of(run).fits
    if not final or final.recalibrated or not any(fit.recalibrated for fit in fits):
        return ""
    where = "" if all(fit.recalibrated for fit in fits) else ", in some splits,"
    return (
        f"The figures are{where} from after a recalibration that the training rows called for. All "
        "rows together called for none, so the model fitted on them has none."
    )
