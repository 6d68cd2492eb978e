"""What a section of the report is made of. All text in them is shown as text, never as HTML."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

import attrs

from diabfw import Estimate
from diabfw_kit.gate.counts import WITHHELD, is_few, shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@attrs.frozen
class Paragraph:
    """Running text; with `warning`, in a box."""

    text: str
    warning: bool = False
    heading: str = ""


@attrs.frozen
class Bullets:
    """A list."""

    items: Sequence[str]


@attrs.frozen
class Listing:
    """Lines that are shown as they are, such as an equation's."""

    lines: Sequence[str]


@attrs.frozen
class Table:
    """Its first row is the header. It is also saved as `tables/NAME.csv`, and in `Run.tables`."""

    name: str
    caption: str
    rows: Sequence[Sequence[str]]


@attrs.frozen
class Plot:
    """A figure from `diabfw_kit.figures.new_figure`. It is also saved as `figures/NAME.svg`."""

    name: str
    caption: str
    figure: Figure


class Number(str):
    """A figure as it is printed, which still knows its value for a DataFrame."""

    estimate: Estimate

    def __new__(cls, text: str, estimate: Estimate | float | None = None) -> Self:
        made = super().__new__(cls, text)
        made.estimate = (
            estimate if isinstance(estimate, Estimate) else Estimate(estimate, None, None)
        )
        return made


def is_blank(value: float | None) -> bool:
    return value is None or math.isnan(value)


def number(value: float | None, digits: int = 3) -> Number:
    return Number("n/a" if value is None or is_blank(value) else f"{value:z.{digits}f}", value)


def count(value: float | None) -> Number:
    """Of patients. A blank is one that the gate has withheld."""
    if value is None or is_blank(value):
        return Number(WITHHELD)
    return Number(shown(value), None if is_few(value) else value)


def rounded(value: float) -> str:
    """Three significant digits, without an exponent at any size that a clinic measures."""
    return (
        "n/a" if is_blank(value) else f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
    )


def _with_ends(found: Estimate, show: Callable[[float | None], str]) -> Number:
    value, low, high = map(show, (found.value, found.low, found.high))
    has_ends = not (is_blank(found.low) or is_blank(found.value))
    return Number(f"{value} ({low} to {high})" if has_ends else value, found)


def with_interval(found: Estimate, digits: int = 3) -> Number:
    return _with_ends(found, lambda value: number(value, digits))


def percentage(share: float | None) -> Number:
    if share is None or is_blank(share):
        return Number("n/a")
    return Number(f"{share:.{2 if share < 0.1 else 1}%}", share)


def with_percent_interval(found: Estimate) -> Number:
    return _with_ends(found, percentage)


def p_value(p: float | None) -> Number:
    return Number("<0.001", p) if p is not None and p < 0.001 else number(p)


_METRIC_NAMES = {
    "auc": "AUC",
    "npv": "NPV",
    "f1": "F1",
    "negative_f1": "F1 of non-cases",
    "macro_f1": "Macro F1",
    "mcc": "MCC",
    "brier": "Brier score",
    "observed_expected": "Observed over expected",
}


def metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric.replace("_", " ").capitalize())


def metric_in_text(metric: str) -> str:
    """As it is written inside a sentence."""
    name = metric_name(metric)
    is_a_word = name[1:2].islower() and metric != "brier"
    return name[0].lower() + name[1:] if is_a_word else name
