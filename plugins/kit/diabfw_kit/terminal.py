"""Text for the terminal."""

import itertools
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from diabfw_kit.wording import cutoffs_of

if TYPE_CHECKING:
    from diabfw import Finding, FlowStep, Record

_SHOWN_METRICS = ("auc", "accuracy", "sensitivity", "specificity", "f1", "mcc", "brier")


def progress_bar(total: int, label: str) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        @property
        def format_dict(self) -> dict[str, Any]:
            # Until every kind of task has had its turn, the rate says little.
            left = ", {remaining} left" * (self.n >= self.total / 4)
            line = "{desc} {n}/{total} |{bar:30}| {elapsed} elapsed" + left
            return super().format_dict | {"bar_format": line}  # type: ignore[no-any-return]

    return Bar(
        total=total,
        desc=label,
        smoothing=0,  # Models differ a hundredfold in cost: only the overall rate helps.
        miniters=1,
        mininterval=0.2 if sys.stderr.isatty() else 5,
    )


def printable(text: str) -> str:
    """A file's headers and labels must not be able to drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def text_table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        )
        for row in rows
    )
    return printable("\n".join(line.rstrip() for line in lines))


def describe_findings(findings: Iterable[Finding], most_of_a_kind: int | None = None) -> list[str]:
    by_code: dict[str, list[str]] = {}
    for finding in findings:
        by_code.setdefault(finding.code, []).append(finding.in_full)
    for messages in by_code.values():
        if most_of_a_kind and (more := len(messages[most_of_a_kind:])):
            messages[most_of_a_kind:] = [f"{more} more like these are in results.json."]
    return [
        textwrap.fill(printable(f"[{code}] {message}"), 100, subsequent_indent="  ")
        for code, messages in by_code.items()
        for message in messages
    ]


def describe_flow(flow: Sequence[FlowStep]) -> str:
    width = len(f"{flow[0].rows:,}")
    lines = [f"  {flow[0].rows:,} rows {flow[0].label}"]
    for before, step in itertools.pairwise(flow):
        unknown = f", {step.unknown:,} of them for lack of a value" if step.unknown else ""
        gone = f"{before.rows - step.rows:,} left out{unknown}"
        lines.append(f"  {step.rows:{width},} {step.label} ({gone})")
    return "\n".join(lines)


def describe_results(record: Record) -> str:
    data, folds = record.data, len(record.splits)
    measured = list(record.models[record.primary].metrics)
    shown = [name for name in _SHOWN_METRICS if name in measured] or measured[:7]
    rows = [["model", f"{shown[0]} (95% interval)", *shown[1:]]]
    for name, model in record.models.items():
        values = [model.metrics[metric].value for metric in shown]
        label = (model.label or name) + " (primary)" * (name == record.primary)
        rows.append([label, *("-" if value is None else f"{value:.3f}" for value in values)])
        if (first := model.metrics[shown[0]]).low is not None:
            rows[-1][1] += f" ({first.low:.3f} to {first.high:.3f})"
    heading = (
        f"{record.title} ({record.protocol})\n"
        f"{data.rows:,} rows, {data.cases:,} cases ({data.positive}), "
        f"{len(data.predictors):,} predictors, {folds} {'split' if folds == 1 else 'splits'}"
    )
    if followed := data.follow_up:
        heading += (
            f"\n{followed.person_years:,.0f} person-years; {followed.censored_early:,} rows were "
            "censored before the horizon"
        )
    if data.weighted_share is not None:
        heading += f"\nWith their weights, {100 * data.weighted_share:.4g}% are cases"
    if len(data.flow) > 1:
        heading += "\n" + describe_flow(data.flow)
    findings = "\n".join(describe_findings(record.findings, 3))
    cutoff = cutoffs_of(record.models[record.primary].fits)
    table = text_table(rows) + f"\nThe primary model's cut-off: {cutoff}." * bool(cutoff)
    return "\n\n".join(filter(None, [printable(heading), table, findings]))
