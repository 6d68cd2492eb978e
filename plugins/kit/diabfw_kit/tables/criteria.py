"""Checks the numbers behind an outcome or a rule, where a wrong one changes who is a case."""

from collections.abc import Iterator

import numpy as np

from diabfw import Finding, Floats
from diabfw_kit.tables.codes import is_surely_a_code, stray_codes, stray_values, without
from diabfw_kit.tables.scales import evident_range, two_scales
from diabfw_kit.tables.units import other_units, possible_range

IMPOSSIBLE = "impossible-values"
_UNITS_APART = 4.9  # Less than this, and two kinds of patient are as likely as two units.


def _mixed_units(name: str, values: Floats) -> str:
    for other, count in other_units(name, values).items():
        return f"{count:,} values are ordinary only in {other}"
    sides = two_scales(np.sort(values), _UNITS_APART) or ()
    return ", and ".join(f"{count:,} values are near {median:.3g}" for count, median in sides)


def doubts(name: str, unit: str, values: Floats) -> Iterator[Finding]:
    values = values[~np.isnan(values)]
    codes = stray_codes(values)
    rest = np.unique(without(values, codes))
    # A small code cannot belong with yes and no, nor a negative one with what is always positive.
    sure = [
        float(code)
        for code in codes
        if is_surely_a_code(code) or len(rest) <= 2 or code < 0 < rest[0]
    ]
    wrong, rules = np.isin(values, sure), [f"`{name}` not in {sure}"] * bool(sure)
    if bounds := possible_range(name, unit, values) or evident_range(values):
        outside = (values < bounds[0]) | (values > bounds[1])
        if 0 < outside.mean() < 0.5:  # With more, the header was misjudged.
            wrong, rules = wrong | outside, [*rules, f"{bounds[0]:g} <= `{name}` <= {bounds[1]:g}"]
    if evidence := _mixed_units(name, without(values, sure)):
        message = (
            f"{name!r} decides the outcome or a rule, but seems to mix two units: {evidence}. "
            "Convert them in the file."
        )
        yield Finding(IMPOSSIBLE, message, stops=True)
        return
    if wrong.any() and not wrong.all():
        listed = ", ".join(f"{value:g}" for value in np.unique(values[wrong])[-5:])
        rule = " and ".join(rules)
        message = (
            f"{name!r} decides the outcome or a rule, but {wrong.sum():,} rows hold codes or "
            "values that nobody has. Correct them in the file, or give the variable missing or "
            "range."
        )
        private = f'Among them are {listed}; include.possible = "{rule}" leaves them out.'
        yield Finding(IMPOSSIBLE, message, stops=True, private=private)
    elif codes:
        message, private = stray_values(name, codes, int(np.isin(values, codes).sum()))
        yield Finding(
            "missing-codes", f"{message} It decides the outcome or a rule.", private=private
        )
