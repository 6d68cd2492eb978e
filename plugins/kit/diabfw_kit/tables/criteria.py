"""Checks the numbers behind an outcome or a rule, where a wrong one changes who is a case."""

from collections.abc import Iterator

import numpy as np

from diabfw import Finding, Floats
from diabfw_kit.tables.codes import is_surely_a_code, stray_codes
from diabfw_kit.tables.units import other_units, possible_range

IMPOSSIBLE = "impossible-values"
_MANY_VALUES = 12


def _evident_range(values: Floats) -> tuple[float, float] | None:
    """Whatever it measures, a narrow spread does not go on beyond a fourfold gap."""
    logs = np.log(np.sort(values[values > 0]))
    if len(np.unique(logs)) < _MANY_VALUES or (values < 0).any():
        return None
    low, middle, high = np.quantile(logs, [0.1, 0.5, 0.9])
    is_far = (np.diff(logs) > np.log(4)) & (logs[1:] > middle + 4 * (high - low))
    return (0, float(f"{2 * np.exp(logs[is_far.argmax()]):.2g}")) if is_far.any() else None


def doubts(name: str, unit: str, values: Floats) -> Iterator[Finding]:
    values = values[~np.isnan(values)]
    codes = stray_codes(values)
    sure = [float(code) for code in codes if is_surely_a_code(code)]
    wrong, rules = np.isin(values, sure), [f"`{name}` not in {sure}"] * bool(sure)
    if bounds := possible_range(name, unit, values) or _evident_range(values):
        outside = (values < bounds[0]) | (values > bounds[1])
        if 0 < outside.mean() < 0.5:  # With more, the header was misjudged.
            wrong, rules = wrong | outside, [*rules, f"{bounds[0]} <= `{name}` <= {bounds[1]}"]
    for other, count in other_units(name, values[~np.isin(values, sure)]).items():
        message = (
            f"{name!r} decides the outcome or a rule, but seems to mix two units: {count:,} values "
            f"are ordinary only in {other}. Convert them in the file."
        )
        yield Finding(IMPOSSIBLE, message, stops=True)
        return
    if wrong.any() and not wrong.all():
        listed = ", ".join(f"{value:g}" for value in np.unique(values[wrong])[-5:])
        rule = " and ".join(rules)
        message = (
            f"{name!r} decides the outcome or a rule, but {wrong.sum():,} rows hold codes or "
            f"values that nobody has, such as {listed}. Correct them in the file, give the "
            f'variable missing or range, or leave them out with include.possible = "{rule}".'
        )
        yield Finding(IMPOSSIBLE, message, stops=True)
    elif codes:
        listed = ", ".join(f"{value:g}" for value in codes)
        message = (
            f"{name!r} decides the outcome or a rule, and holds {listed} in "
            f"{np.isin(values, codes).sum():,} rows, apart from its other values. If that means "
            f"no answer, give the variable missing = [{listed}], or leave them out with a rule."
        )
        yield Finding("missing-codes", message)
