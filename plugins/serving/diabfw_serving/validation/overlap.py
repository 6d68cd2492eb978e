"""How many of a cohort's rows are of patients whom a model has seen. See docs/models.md."""

from typing import Any

import attrs
import numpy as np
import pyarrow.compute as pc

from diabfw import Features, Floats, Ints
from diabfw_kit.likeness import Likeness, telling_columns
from diabfw_kit.rows import row_hashes

_PAIRS_SEARCHED = 4e7
_FEWEST_ASKED, _MOST_ASKED = 300, 3000
_MATCHES, _NEAR = 12, 6
_CHANCE = 0.001
_FEW_PAIRS = 10


@attrs.frozen(eq=False)
class Patients:
    features: Features
    groups: Ints
    identifiers: dict[str, Any]


@attrs.frozen
class Overlap:
    shared: int | None
    """None where strangers are too alike to tell."""
    evidence: str


def _hashes(features: Features) -> Ints:
    """Which survive the rounding of a copy or a converted unit."""
    mantissas, exponents = np.frexp(features.values)
    return row_hashes(np.ldexp(np.round(mantissas * 2**18), exponents))


def _by_identifier(likeness: Likeness, ours: Any, theirs: Any) -> int:
    """Two clinics may both count from 1, so rows that share a number must be alike too."""
    found = pc.index_in(theirs, ours, skip_nulls=True).to_numpy(zero_copy_only=False)
    if not len(rows := np.flatnonzero(~np.isnan(found))):
        return 0
    asked = rows[:: 1 + len(rows) // _MOST_ASKED]
    own = likeness.between(likeness.among + asked, found[asked].astype(int))[:, None]
    anyone = np.random.default_rng(0).integers(likeness.among, size=(len(asked), 100))
    others = likeness.between(likeness.among + asked[:, None], anyone)
    place = (others < own).mean(axis=1) + (others == own).mean(axis=1) / 2
    error = np.sqrt(1 / 12 / len(asked))
    if place.mean() < (0.9 if len(asked) < _FEW_PAIRS // 2 else 0.5 + 3 * error):
        return 0
    return len(rows) if place.mean() > 0.7 else round(len(rows) * 2 * (place.mean() - 0.5))


def _cliffs(likeness: Likeness, rows: Ints, groups: Ints) -> Floats:
    """How far each row's best match stands above those behind it."""
    surprise = likeness.matches(rows, _MATCHES, groups)[1]
    return np.asarray(surprise[:, 0] - surprise[:, _NEAR:].mean(axis=1))


def _excess(hits: int, rows: int, strays: int, strangers: int) -> tuple[float, float]:
    """The chance of so many hits among strangers, and the share of rows that are none."""
    from scipy.stats import hypergeom

    share, usual = hits / rows, strays / strangers
    if share <= 1.5 * usual:  # Another population is never quite as dense as the first.
        return 1.0, 0.0
    chance = hypergeom.sf(hits - 1, rows + strangers, hits + strays, rows)
    return float(chance), (share - usual) / (1 - usual)


def _far_beyond(cliffs: Floats, rows: int) -> float:
    """What no row of so many would reach by chance, going by the strangers' exponential tail."""
    low, high = np.quantile(cliffs, [0.7, 0.925])
    return float(high + 1.3 * max(1, (high - low) / np.log(4)) * np.log(0.075 * rows / _CHANCE))


def overlap(seen: Patients, new: Patients) -> Overlap:
    among, rows = len(seen.features), len(new.features)
    columns = telling_columns(seen.features)
    both = Features(np.vstack([seen.features.values, new.features.values]), seen.features.columns)
    likeness = Likeness.of(both.select(columns), among)
    named = {
        header: _by_identifier(likeness, ours, theirs)
        for ours in seen.identifiers.values()
        for header, theirs in new.identifiers.items()
        if pc.any(pc.is_in(theirs, ours, skip_nulls=True)).as_py()
    }
    by_name = max(((count, header) for header, count in named.items()), default=(0, ""))
    found = [Overlap(by_name[0], f"by their {by_name[1]!r}")]

    old_hashes, new_hashes = _hashes(seen.features), _hashes(new.features)
    _, pattern = np.unique(old_hashes, return_inverse=True)
    patients = np.bincount(np.unique(np.column_stack([pattern, seen.groups]), axis=0)[:, 0])
    twins, copies = (
        int(np.sum(patients[pattern] > 1)),
        np.flatnonzero(np.isin(new_hashes, old_hashes)),
    )
    tests = [_excess(len(copies), rows, twins, among)]
    if len(np.unique(seen.groups)) > 2 * _MATCHES and columns:
        most, random = (
            int(np.clip(_PAIRS_SEARCHED / among, _FEWEST_ASKED, _MOST_ASKED)),
            np.random.default_rng(0),
        )
        groups = np.r_[seen.groups - seen.groups.min(), np.full(rows, -1)]
        strangers = _cliffs(likeness, random.permutation(among)[:most], groups)
        asked = random.permutation(rows)[:most]
        cliffs = _cliffs(likeness, among + asked, groups)
        tests += [
            _excess(
                int(np.sum(cliffs > cut)), len(cliffs), int(np.sum(strangers > cut)), len(strangers)
            )
            for cut in np.quantile(strangers, [0.6, 0.9, 0.98, 1])
        ]
        far = _far_beyond(strangers, rows)
        sure = round(rows * float(np.mean(cliffs > far)))
        if len(copies):  # They are cheap to find, so none is left to the sample.
            some = random.permutation(copies)[:most]
            sure = max(
                sure,
                round(len(copies) * float(np.mean(_cliffs(likeness, among + some, groups) > far))),
            )
        found.append(Overlap(sure, "by their values"))
    chance, share = min(tests)
    if chance < _CHANCE:
        found.append(Overlap(round(rows * max(share, tests[0][1])), "by their values"))
    if (best := max(found, key=lambda each: each.shared or 0)).shared:
        return best
    by_chance = round(rows * twins / among)
    matching = f"rows with the values of one of its own: {len(copies):,}; by chance, {by_chance:,}"
    if seen.identifiers.keys() & new.identifiers.keys():
        return Overlap(0, "by identifiers and values")
    return Overlap(None if twins > among / 2 else 0, matching if len(copies) else "by their values")
