"""What a run's record says of its rows."""

import attrs

from diabfw.contracts.data import FlowStep


@attrs.frozen
class Counts:
    """Some rows, and the cases among them."""

    rows: int
    cases: int
    made_up: int = 0
    """Of the rows, those that a resampler made up or copied."""


@attrs.frozen
class ClassCounts:
    """What one resampler was given, and what it gave."""

    step: str
    """The path of its `Part`."""
    before: Counts
    after: Counts


@attrs.frozen
class Followed:
    """How the rows' follow-up ended. Its counts are of rows, without weights."""

    horizon: float
    """In years."""
    events: int
    """Cases at any time."""
    competing: int
    """Competing events at any time."""
    person_years: float
    competing_by_horizon: int
    censored_early: int
    """Before the horizon."""
    censoring: str
    """From `Censoring.description`."""


@attrs.frozen
class Sampled:
    """The weights and the design of the rows that were analysed."""

    total: float | None
    """Of the weights, if there are any."""
    strata: int
    units: int | None
    """None where each patient is one."""


@attrs.frozen
class DataSummary:
    """The rows that were analysed."""

    hash: str
    rows: int
    cases: int
    positive: str
    patients: int
    """The number of groups, which are patients only where nothing larger holds rows together."""
    prevalence: float | None
    predictors: tuple[str, ...]
    flow: tuple[FlowStep, ...]
    follow_up: Followed | None = None
    survey: Sampled | None = None
    weighted_share: float | None = None
    """Of cases, where rows have sampling or censoring weights."""
    source: str = ""
    """The name of its file or its dataset."""
    group: str = ""
    """The column whose rows the recipe keeps together."""
    before_split: tuple[ClassCounts, ...] = ()
    """Where a published protocol resampled the whole table. `rows` and `cases` come after that."""

    @property
    def share(self) -> float:
        """Of cases, by any such weights."""
        return self.cases / self.rows if self.weighted_share is None else self.weighted_share


@attrs.frozen
class SplitSizes:
    """The rows on each side of one split."""

    repeat: int
    fold: int
    train: int
    test: int
    removed: int
    """Those that left training, because their patient was among the test rows."""
    site: str = ""
    period: str = ""
    train_cases: int | None = None
    test_cases: int | None = None
    resampled: tuple[ClassCounts, ...] = ()
    """Of its training rows."""
