"""Finds the column that names patients from the rows that share its values. No outcome is read."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diabfw import Bools, Finding, Floats, Ints
from diabfw_kit.rows import count_distinct
from diabfw_kit.tables import words
from diabfw_kit.tables.cells import Series
from diabfw_kit.tables.identifiers import identifies, named_like_an_identifier
from diabfw_kit.tables.reader import Reader

_MOST_WITNESSES = 40
_FEWEST_PATIENTS = 20
_MOST_ROWS_EACH = 100
_FEWEST_PAIRS = 12
_MOST_PAIRS = 300


def _may_be_a_key(cells: pa.Array) -> bool:
    """A quick look at a column's cells, before it is read: no fractions, and many values."""
    head = cells[:200].cast(pa.string())
    if pc.any(pc.match_substring_regex(head, r"^\s*-?\d*[.,]\d*[1-9]\d*\s*$")).as_py():
        return False
    distinct = pc.count_distinct(cells).as_py()
    fewest = max(_FEWEST_PATIENTS, len(cells) / _MOST_ROWS_EACH)
    return bool(fewest <= distinct <= len(cells) - _FEWEST_PAIRS)


def _is_sex(header: str, series: Series) -> bool:
    spelt = len(series.levels) == 2 and set(map(words.fold, series.levels)) <= words.SEXES.keys()
    return spelt or bool({"sex", "gender"} & set(words.tokens(header)))


def _is_height(values: Floats) -> bool:
    """Adults' heights, in centimetres or metres, vary less than anything else of their size."""
    if len(known := values[~np.isnan(values)]) < _FEWEST_PAIRS:
        return False
    low, middle, high = np.quantile(known, [0.25, 0.5, 0.75])
    in_range = 150 < middle < 182 or 1.5 < middle < 1.82
    return bool(in_range and 0.04 < (high - low) / middle < 0.11)


def _pairs(key: Floats, rows: Ints) -> tuple[Ints, Ints]:
    """Pairs of rows with one value, and pairs with the next, which a measurement makes as alike."""
    random = np.random.default_rng(0)
    rows = random.permutation(rows[~np.isnan(key[rows])])
    rows = rows[np.argsort(key[rows], kind="stable")]
    pairs, same = np.column_stack([rows[:-1], rows[1:]]), np.diff(key[rows]) == 0
    own, strangers = (each[:: 1 + len(each) // _MOST_PAIRS] for each in (pairs[same], pairs[~same]))
    return own, strangers


@attrs.frozen(eq=False)
class _Witness:
    """A predictor that can show whether two rows are one person's."""

    series: Series
    spread: float
    is_sex: bool
    is_height: bool

    @classmethod
    def of(cls, name: str, series: Series) -> _Witness:
        sample = series.values[:: 1 + len(series.values) // 2000]
        known = sample[~np.isnan(sample)]
        is_number = series.kind == "number" and len(known) > 1
        spread = float(np.abs(known - np.median(known)).mean()) if is_number else 0.0
        return cls(series, spread, _is_sex(name, series), _is_height(sample))


def _means(values: Floats, axis: int, fewest: int) -> Floats:
    counts = np.sum(~np.isnan(values), axis=axis)
    return np.asarray(np.nansum(values, axis=axis) / np.where(counts < fewest, np.nan, counts))


def _names_patients(header: str, key: Floats, rows: Ints, witnesses: Sequence[_Witness]) -> bool:
    """Whether rows that share a value of `key` are one person's, by the other columns."""
    own, strangers = _pairs(key, rows)
    if not witnesses or min(len(own), len(strangers)) < _FEWEST_PAIRS:
        return False
    pairs = np.concatenate([own, strangers]).T
    gaps = np.abs(np.subtract(*np.stack([each.series.values[pairs] for each in witnesses], -1)))
    # From 0 to 1. Any two answers that differ are as far apart as can be.
    gaps = np.minimum(gaps / [4 * each.spread or 1 for each in witnesses], 1)
    is_named = named_like_an_identifier(header)
    within, between = gaps[: len(own)], gaps[len(own) :]
    # Copies of a row share every value, so they say nothing of this column.
    within = within[(within > 0).any(axis=1) | is_named]
    usual = _means(between, 0, _FEWEST_PAIRS)
    usual[usual < 0.02] = np.nan
    ratios = _means(within, 0, _FEWEST_PAIRS) / usual
    sexes = ratios[[each.is_sex for each in witnesses]]
    heights = ratios[[each.is_height for each in witnesses]]
    if (sexes > 0.5).any() or (heights > 0.6).any():  # A household, or a site.
        return False
    if (sexes < 0.1).any() and (is_named or (heights < 0.25).any()):
        return True
    if np.sum(ratios < 0.75) < 2 or np.nanmedian(ratios) >= 0.75:
        return False
    apart, by_chance = (_means(each / usual, 1, 1) for each in (within, between))
    closer = np.mean(apart < np.nanmedian(by_chance))
    return bool(closer >= max(0.75 if is_named else 0.88, 0.5 + 1.7 / np.sqrt(len(apart))))


def patient_codes(values: Floats) -> Ints:
    """A row without an identifier is a patient of its own."""
    return np.where(np.isnan(values), -1 - np.arange(len(values)), values).astype(np.int64)


@attrs.frozen(eq=False)
class Key:
    codes: Ints
    sources: frozenset[str]
    finding: Finding


def patient_keys(
    read: Reader,
    kept: Bools,
    predictors: Mapping[str, Series],
    known: Sequence[str],
    spoken_for: Collection[str],
) -> Iterator[Key]:
    """The columns whose repeated values are one patient's. `known` are identifiers of some kind."""
    rows = np.flatnonzero(kept)
    named = [*known, *filter(named_like_an_identifier, read.raw.columns)]
    shaped = [name for name, cells in read.raw.columns.items() if _may_be_a_key(cells)]
    witnesses = [_Witness.of(*each) for each in list(predictors.items())[:_MOST_WITNESSES]]
    for name in dict.fromkeys([*named, *shaped]):
        if name in spoken_for or name in read.raw.unusable:
            continue
        read.take_flaws()
        series = read(name)
        # Floats cannot tell long identifiers apart.
        if read.take_flaws() or np.nanmax(series.values, initial=0) > 2**53:
            series = read.labels(name)
        codes = patient_codes(series.values[rows])
        if not (repeats := len(codes) - count_distinct(codes)):
            continue
        evidence = f"{repeats:,} rows repeat a value of {name!r}"
        if name not in named or identifies(name, series, series.values[rows]) != "patients":
            others = [each for each in witnesses if each.series.sources != series.sources]
            is_measure = series.kind == "date" or series.unit or (series.values[rows] % 1 > 0).any()
            if is_measure or not _names_patients(name, series.values, rows, others):
                continue
            evidence += ", and are far more alike than strangers"
        message = f"{evidence}; rows that share one stay in one fold."
        yield Key(codes, series.sources, Finding("repeated-identifier", message))
