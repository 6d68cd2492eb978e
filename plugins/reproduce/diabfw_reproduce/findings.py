"""What reproducing a recipe found. reproduce.json holds this, and every page is made of it."""

from collections.abc import Mapping

import attrs

from diabfw import Values
from diabfw_reproduce.verdicts import Difference, Spread


@attrs.frozen
class Judged:
    spread: Spread | None
    verdict: str


@attrs.frozen
class Checked:
    """One figure of a paper."""

    model: str
    metric: str
    claimed: float
    digits: int
    source: str
    private: str
    evaluation: Values
    as_published: Judged
    leak_free: Judged
    readings: Mapping[str, Judged]
    """As published, under each other reading that was measured for it."""

    @property
    def depends_on_the_reading(self) -> bool:
        return any(each.verdict != self.as_published.verdict for each in self.readings.values())


@attrs.frozen
class Scale:
    """One model's main metrics, as means over seeds."""

    model: str
    evaluation: Values
    seeds: int
    metrics: Mapping[str, float | None]


@attrs.frozen
class Compared:
    protocol: str
    against: str
    differences: Mapping[str, Difference | None]
    """By metric, the deciding one first."""
    verdict: str


@attrs.frozen
class Effect:
    """What one departure adds to the headline figure, with all else as published."""

    name: str
    why: str
    inferred: bool
    is_controlled: bool
    adds: Difference | None


@attrs.frozen
class StoodIn:
    name: str
    why: str
    as_published: Scale | None
    leak_free: Scale | None


@attrs.frozen(kw_only=True)
class Reproduction:
    recipe: str
    title: str
    label: str
    paper: str
    citation: str
    method: str
    assumptions: tuple[str, ...]
    table: str
    first_seed: int
    quick: bool
    headline: bool
    claims: tuple[Checked, ...]
    leak_free: tuple[Scale, ...]
    reading: str
    readings: Mapping[str, str]
    contrast: str
    comparisons: tuple[Compared, ...]
    departures: tuple[Effect, ...]
    stand_ins: tuple[StoodIn, ...]
    reasons: tuple[str, ...]
    """Why anything was not run."""
