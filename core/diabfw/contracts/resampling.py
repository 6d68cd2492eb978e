"""A splitter that also has the whole chain fitted on resamples, to correct for optimism."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

from diabfw.contracts.arrays import Ints
from diabfw.contracts.data import Cohort, Predictions
from diabfw.contracts.figures import Performance
from diabfw.contracts.observers import Metric
from diabfw.contracts.stages import Splitter


class Resampling(Splitter):
    """Its splits still give the held-out predictions, from which curves and comparisons come."""

    @property
    @abstractmethod
    def count(self) -> int:
        """Of resamples. Before them, the chain is fitted on every row once."""

    @abstractmethod
    def draw(self, cohort: Cohort, seed: int) -> Ints:
        """One resample's rows. It must keep `cohort.together`."""

    @abstractmethod
    def judge(self, predictions: Predictions, drawn: Ints, metrics: Mapping[str, Metric]) -> object:
        """What to keep of one fit's predictions for every row."""

    @abstractmethod
    def corrected(
        self, held_out: Performance, judged: Sequence[object], metrics: Mapping[str, Metric]
    ) -> Performance:
        """The figures to report for one result."""
