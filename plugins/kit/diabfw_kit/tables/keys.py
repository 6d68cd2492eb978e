"""Finds the column that names patients from the rows that share its values. No outcome is read."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diabfw import Bools, Finding, Floats, Ints
from diabfw_kit.rows import count_distinct, patterns, rank_scale
from diabfw_kit.tables import words
from diabfw_kit.tables.cells import Series
from diabfw_kit.tables.identifiers import identifies, named_like_an_identifier
from diabfw_kit.tables.reader import Reader

_MOST_WITNESSES = 40
_FEWEST_PATIENTS = 20
_MOST_ROWS_EACH = 100
_FEWEST_PAIRS = 12
_MOST_PAIRS = 1000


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


def _names_patients(header: str, key: Floats, rows: Ints, witnesses: Mapping[str, Series]) -> bool:
    """Whether rows that share a value of `key` are one person's, by the other columns."""
    own, strangers = _pairs(key, rows)
    if not witnesses or min(len(own), len(strangers)) < _FEWEST_PAIRS:
        return False
    chosen = np.concatenate([own, strangers]).ravel()
    values = np.column_stack([each.values[chosen] for each in witnesses.values()])
    gaps = np.abs(np.subtract(*(np.ma.masked_invalid(rank_scale(values)[0])[n::2] for n in (0, 1))))
    is_category = np.array([each.kind == "category" for each in witnesses.values()])
    gaps[:, is_category] = gaps[:, is_category] > 0
    # Copies of a row share every value, so they say nothing of this column.
    differ = np.not_equal(*patterns(values).reshape(-1, 2).T)
    is_own = np.arange(len(gaps)) < len(own)
    is_named = named_like_an_identifier(header)
    within, between = gaps[is_own & (differ | is_named)], gaps[~is_own]
    if len(within) < _FEWEST_PAIRS:
        return False
    usual = np.ma.masked_less(between.mean(axis=0), 0.02)
    usual[within.count(axis=0) < _FEWEST_PAIRS] = np.ma.masked
    ratios = (within.mean(axis=0) / usual).filled(np.nan)
    sexes = ratios[[_is_sex(*each) for each in witnesses.items()]]
    heights = ratios[list(map(_is_height, values.T))]
    if (sexes > 0.5).any() or (heights > 0.6).any():  # A household, or a site.
        return False
    if (sexes < 0.1).any() and (is_named or (heights < 0.25).any()):
        return True
    apart, by_chance = ((each / usual).mean(axis=1).compressed() for each in (within, between))
    if np.sum(ratios < 0.75) < 2 or len(apart) < _FEWEST_PAIRS:
        return False
    closer = np.mean(apart < np.median(by_chance))
    is_clear = closer >= max(0.75 if is_named else 0.88, 0.5 + 1.7 / np.sqrt(len(apart)))
    return bool(is_clear and np.nanmedian(ratios) < 0.75)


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
            others = (each for each in predictors.items() if each[1].sources != series.sources)
            witnesses = dict(itertools.islice(others, _MOST_WITNESSES))
            is_measure = series.kind == "date" or series.unit or (series.values[rows] % 1 > 0).any()
            if is_measure or not _names_patients(name, series.values, rows, witnesses):
                continue
            evidence += ", and are far more alike than strangers"
        message = f"{evidence}; rows that share one stay in one fold."
        yield Key(codes, series.sources, Finding("repeated-identifier", message))
