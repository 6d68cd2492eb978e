"""Finds columns and rows that have another role. docs/audit.md gives the signs."""

import re
from collections.abc import Mapping

import numpy as np

from diabfw import Bools, Floats, InputError
from diabfw_kit.rows import akin_pairs
from diabfw_kit.tables.cells import Series
from diabfw_kit.tables.words import tokens
from diabfw_kit.wording import listing

_TIME = re.compile(
    r"follow|\bfu\b|futime|\b(time|days|months|years) (to|at risk|until)\b|surviv|censor"
    r"|person ?(time|years)|^(time|days|months|pyrs)$|seguimiento|suivi|nachbeob|随访"
)
_COUNT = re.compile(r"visit|count|number|prior|previous")
_WEIGHT = re.compile(r"^wt|wt$|wgt|weight")
_SAMPLING = re.compile(r"\b(sampl\w*|survey|design|final|ipw)\b")
_STRATUM = re.compile(r"strat(a|um|o)|\Bstra?$")
_UNIT = re.compile(r"psu\b|\b(cluster|upm)\b|sampling unit")
_FEWEST_OF_A_CLASS = 15
_ROWS_JUDGED = 10_000


def _words(header: str) -> str:
    return " ".join(tokens(header))


def _is_follow_up(header: str, values: Floats, is_case: Bools) -> bool:
    """Follow-up starts at nothing, ends early for cases, and for the rest runs up to a limit."""
    known = ~np.isnan(values)
    values, is_case = values[known], is_case[known]
    if len(distinct := np.unique(values)) < 4 or values.min() < 0:
        return False
    if len(distinct) > 4 and _TIME.search(_words(header)) and not _COUNT.search(_words(header)):
        return True
    if min(is_case.sum(), np.sum(~is_case)) < _FEWEST_OF_A_CLASS:
        return False
    if 1900 < values.min() < values.max() < 2100 or 10_000 < values.min() < values.max() < 60_000:
        values = values - values.min()  # The year of leaving, or its date as a count of days.
    cases, others = values[is_case], values[~is_case]
    middle, upper, limit = np.quantile(others, [0.5, 0.9, 0.995])
    starts_at_nothing = np.quantile(cases, 0.05) < 0.15 * limit and cases.max() > 0.5 * limit
    has_a_limit = middle > 0.35 * limit and upper > 0.85 * limit
    # Nobody leaves at once but by the outcome, so the shortest times are nearly all cases'.
    early = np.quantile(cases, 0.1)
    hits, strays = np.mean(cases <= early), np.sum(others <= early)
    at_most = (strays + 2 * np.sqrt(strays) + 1.5) / len(others)
    ends_early = 0.3 > hits > 5 * at_most and cases.mean() < 0.78 * others.mean()
    # Or the study closed on one day, with most of the non-cases still in it.
    has_closed = np.mean(others >= limit) > max(0.6, 3 * np.mean(cases >= limit))
    is_in_waves = has_closed and cases.min() <= 1.01 * np.diff(distinct).min()
    return bool((starts_at_nothing or is_in_waves) and has_a_limit and (ends_early or has_closed))


def _is_packed_date(values: Floats) -> bool:
    """Such as 20240131."""
    known = values[~np.isnan(values)]
    years, months, days = known // 10_000, known // 100 % 100, known % 100
    fits = (np.abs(years - 2000) < 100) & (np.abs(months - 6.5) < 6) & (np.abs(days - 16) < 16)
    return bool(len(known) >= 10 and fits.all() and not (known % 1).any())


def _counts_of_codes(values: Floats) -> Floats:
    """How many rows each code has; nothing, unless they are whole numbers with few gaps."""
    codes, counts = np.unique(values, return_counts=True)
    are_codes = not (codes % 1).any() and np.ptp(codes) < 1.2 * len(codes)
    return counts[: len(counts) * bool(are_codes)].astype(float)


def _beside(names: list[str], name: str, reach: int) -> list[str]:
    at = names.index(name)
    return [each for each in names[max(0, at - reach) : at + reach + 1] if each != name]


def _strata_and_units(columns: Mapping[str, Floats], weight: str) -> dict[str, str]:
    """Beside the weight, many strata of about one size, and beside those two or three units."""
    names = list(columns)
    for stratum in _beside(names, weight, 2):
        sizes = _counts_of_codes(columns[stratum])
        if len(sizes) < 10 or sizes.min() < np.maximum(5, sizes.mean() / 3):
            continue
        for unit in _beside(names, stratum, 1):
            if 2 <= len(_counts_of_codes(columns[unit])) <= 4 and columns[unit].min() == 1:
                return {stratum: "strata", unit: "clusters"}
    return {}


def _survey_design(columns: Mapping[str, Floats]) -> dict[str, str]:
    """`weights`, `strata` or `clusters`, for each of these numbers that is one."""
    units = {name: "clusters" for name in columns if _UNIT.search(_words(name))}
    strata = {name: "strata" for name in columns if _STRATUM.search(_words(name))}
    beside_design = {each for name in units | strata for each in _beside(list(columns), name, 1)}
    found: dict[str, str] = {}
    for name, values in columns.items():
        given = values[values > 0]
        if (values < 0).any() or len(np.unique(given)) < 5:
            continue
        is_named, is_fraction = _WEIGHT.search(_words(name)), np.mean(given % 1 > 0) > 0.5
        is_precise = np.mean(np.abs(given - given.round(3)) > 1e-9) > 0.5
        is_precise &= len(np.unique((given % 1).round(4))) > 31  # Unlike a mean over some days.
        is_spread = given.std() > given.mean() / 4
        is_by_design = bool(units and strata and name in beside_design)
        counts_people = (is_fraction or is_by_design) and np.median(given) > 400 and is_spread
        is_near_one = abs(given.mean() - 1) < (0.2 if is_named else 0.001)
        averages_one = is_near_one and is_fraction and is_spread
        design = _strata_and_units(columns, name) if counts_people or averages_one else {}
        if (is_named and _SAMPLING.search(_words(name))) or (
            (counts_people or averages_one) and (is_named or is_precise or design or is_by_design)
        ):
            found |= design | {name: "weights"}
    return found | units | strata if found or (units and strata) else {}


def roles_of(columns: Mapping[str, Series], kept: Bools, is_case: Bools) -> dict[str, str]:
    """For each column that has another role, the code of its finding."""
    rows = np.flatnonzero(kept)
    rows = rows[:: 1 + len(rows) // _ROWS_JUDGED]
    numbers = {name: each.values[rows] for name, each in columns.items() if each.kind == "number"}
    found = {name: f"survey-{role}" for name, role in _survey_design(numbers).items()}
    for name, values in numbers.items():
        if _is_packed_date(values):
            found[name] = "date-column"
        elif name not in found and _is_follow_up(name, values, is_case[rows]):
            found[name] = "follow-up-time"
    for entry, leaving in akin_pairs(numbers):  # Such as the ages at entry and at leaving.
        between = (numbers[leaving] - numbers[entry]).round(6)
        if not (between < 0).any() and _is_follow_up("", between, is_case[rows]):
            found.setdefault(leaving, "follow-up-time")
    return found


def refuse_event_rows(columns: Mapping[str, Floats], kept: Bools, awaiting: Bools) -> None:
    """`kept` are the eligible rows with an outcome, and `awaiting` those without."""
    if not awaiting.any():
        return
    stranded, varying = [], 0
    for name, values in columns.items():
        known = ~np.isnan(values)
        if known[kept].mean() < 0.2 and known[awaiting].mean() > 0.5:
            stranded.append(repr(name))
        elif (kept & known).any():
            varying += bool(np.ptp(values[kept & known]))
    if len(stranded) > varying:
        raise InputError(
            f"baseline and outcome are on different rows: {listing(stranded)} are filled in the "
            f"{awaiting.sum():,} rows without an outcome, and not in those with one. Give each "
            "patient one row, or save the outcomes as a second file and use join"
        )
