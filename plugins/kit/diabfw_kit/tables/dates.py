"""Dates as days since 1970. One order of day and month must fit a whole column."""

import re
from typing import Any

import numpy as np

from diabfw import Floats

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"([ t]\d{1,2}:\d{2}.*)?"
LOOKS_LIKE_A_DATE = (
    rf"^(\d{{4}} ?[-/.年] ?\d{{1,2}} ?[-/.月] ?\d{{1,2}}日?|\d{{1,2}}[-/.]\d{{1,2}}[-/.](\d{{2}}|"
    rf"\d{{4}})"
    rf"|\d{{1,2}}(st|nd|rd|th)?[ -]?{_MONTH}[ ,-]*\d{{2,4}}|{_MONTH} \d{{1,2}}(st|nd|rd|th)?,? "
    rf"\d{{4}}),?{_TIME}$"
)

_ORDERS = (
    ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%d %m %Y", "%d %m %y"),
    ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%m %d %Y", "%m %d %y"),
)
_UNLIKE = "is not a date like the others; correct it, or list it under the variable's missing"
_EARLIEST, _LATEST = np.datetime64("1800-01-01"), np.datetime64("2200-01-01")


def _days(texts: list[str], formats: tuple[str, ...]) -> Floats:
    import pandas as pd

    days = np.full(len(texts), np.nan)
    for form in formats:
        parsed: Any = pd.to_datetime(pd.Series(texts), format=form, errors="coerce", utc=True)
        dates = parsed.dt.tz_localize(None).to_numpy().astype("datetime64[D]")
        # A date such as 9999-12-31 stands for "not yet", and no formula may reckon with it.
        found = np.where((dates > _EARLIEST) & (dates < _LATEST), dates.astype(float), np.nan)
        days = np.where(np.isnan(days), found, days)
    return days


def parse_dates(texts: list[str], date_format: str | None) -> tuple[Floats, str]:
    """The days of these folded texts, NaN where there is no one reading, and why not."""
    if date_format:
        days = _days(texts, (date_format,))
        if not date_format.startswith("%Y"):  # As a date picker or a DataFrame gives them.
            standard = [re.sub(rf"{_TIME}$", "", text) for text in texts]
            days = np.where(np.isnan(days), _days(standard, ("%Y-%m-%d",)), days)
        return days, f"is not a date of the form {date_format}"
    bare = [re.sub(rf"{_TIME}$|(?<=\d)(st|nd|rd|th)", "", text) for text in texts]
    distinct, inverse = np.unique(bare, return_inverse=True)
    spaced = [" ".join(re.findall(r"\d+|(?<![a-z])[a-z]{3}", text)) for text in distinct]
    day_first, month_first = (_days(spaced, order)[inverse] for order in _ORDERS)
    read = [np.count_nonzero(~np.isnan(days)) for days in (day_first, month_first)]
    if read[0] != read[1] or np.array_equal(day_first, month_first, equal_nan=True):
        return (day_first if read[0] >= read[1] else month_first), _UNLIKE
    fix = 'give date_format under [data], such as "%d/%m/%Y" or "%m/%d/%Y"'
    return np.where(
        day_first == month_first, day_first, np.nan
    ), f"could be day or month first; {fix}"
