"""The stages that give a study its rows, and that learn from them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import (
    TYPE_CHECKING,
    ClassVar,
    Literal,
)

import attrs

from diabfw.contracts.arrays import Floats, Ints
from diabfw.contracts.component import Component, Fitted, Irregularity, Learner
from diabfw.contracts.context import Context
from diabfw.contracts.data import (
    Ballots,
    Cohort,
    Features,
    Layout,
    Predictions,
    Resampled,
    Sample,
    Split,
)
from diabfw.contracts.options import Values

if TYPE_CHECKING:
    import pandas as pd


class FeatureConsumer(Component):
    """A stage that is given training rows."""

    passes_on: ClassVar[frozenset[Irregularity]] = frozenset()
    """Which of `"missing"` and `"categories"` its output still has, if its input does."""

    has_curves: ClassVar[bool] = False
    """Whether, given `train.validation`, what it fits records its `curves`."""

    needs_follow_up: ClassVar[bool] = False
    """Whether it is refused for rows that have none."""

    @property
    def times_to_fit(self) -> int:
        """How often the runner fits every model that derives from it, for the mean of their scores.
        `Context.draw` says which time it is."""
        return 1

    @property
    def stops_early(self) -> bool:
        """Whether `fit` needs `train.validation`."""
        return False

    def objections(self, outcome: Ints) -> Iterable[str]:
        """Reasons, known before any training, why rows with these outcomes cannot be fitted."""
        return ()


@attrs.frozen
class DataRequest:
    """What a study asks of its dataset."""

    aside: tuple[str, ...] = ()
    """Columns to put in `Cohort.aside`, and to keep out of the predictors."""
    also: tuple[str, ...] = ()
    """Columns to put in `Cohort.aside` that may be predictors too."""
    frame: pd.DataFrame | None = None
    """A table given in Python, to read in place of the dataset's file."""
    seed: int = 0
    """For a dataset that is drawn at random."""


class Dataset(Component, ABC):
    """Gives a study its rows. For a table, derive from the kit's `TableDataset`."""

    @abstractmethod
    def load(self, request: DataRequest) -> Cohort:
        """Raise `InputError` for what the user can mend."""


class Splitter(Component, ABC):
    """Chooses test rows. The runner then takes their groups out of the training rows."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that `split` reads from `cohort.aside`."""
        return ()

    @abstractmethod
    def split(self, cohort: Cohort, seed: int, *, literal: bool = False) -> Iterator[Split]:
        """With `literal`, `seed` is a paper's own, to be used as scikit-learn would use it."""


class Transformer(Fitted, ABC):
    """A fitted step."""

    @abstractmethod
    def transform(self, features: Features) -> Features:
        """A row's output must not depend on the other rows."""

    def transform_training(self, features: Features) -> Features:
        """For the rows that it was fitted on, where those should be treated otherwise."""
        return self.transform(features)

    def transform_sample(self, train: Sample) -> Features:
        """Likewise, where that takes their outcomes too."""
        return self.transform_training(train.features)


class Preprocessor(FeatureConsumer, Learner):
    """A step that changes columns, such as scaling or selection."""

    @abstractmethod
    def fit(self, train: Sample, context: Context) -> Transformer:
        """Annotate it with the class that it returns."""


class Extractor(FeatureConsumer, Learner):
    """Learns new features from the outcome, as a network's last hidden layer does."""

    @abstractmethod
    def fit(self, train: Sample, context: Context) -> Transformer: ...


class Resampler(FeatureConsumer, ABC):
    """Changes which rows train a model. It has no way to run at prediction time."""

    def expected_counts(self, counts: Ints) -> Ints:
        """About how many non-cases and cases it leaves of so many, for checks before training."""
        return counts

    @abstractmethod
    def resample(self, train: Sample, context: Context) -> Resampled: ...


class Scorer(Fitted, ABC):
    """A fitted classifier."""

    @abstractmethod
    def score(self, features: Features) -> Floats:
        """A number in [0, 1] for each row; above 0.5 is the model's own "yes"."""

    def importances(self) -> Floats | None:
        """The model's own measure of each input column, where it has one."""
        return None

    def in_points(self, threshold: float) -> str:
        """For a model that counts points, what scores above this mean: `5 points or more`."""
        return ""


class Rule(Scorer):
    """A fitted classifier that reads its columns by name, and has its own cut-off and risks."""

    @property
    @abstractmethod
    def threshold(self) -> float | None:
        """The score above which it says yes; None for a risk above 0.5."""

    @abstractmethod
    def risk(self, scores: Floats) -> Floats:
        """It never falls as the score rises."""

    @abstractmethod
    def needs(self, names: Sequence[str]) -> Sequence[str]:
        """Those of these columns that it reads."""


class Classifier(FeatureConsumer, Learner):
    """Learns to score rows. `register` has an example."""

    @property
    def gives_risk(self) -> bool:
        """False where scores need recalibrating to be risks, as with class weights."""
        return True

    @property
    def source_of_risks(self) -> Literal["learned", "updated", "typed"]:
        """Only learned ones are ever recalibrated. Typed ones are not corrected to a prevalence."""
        return "learned"

    @property
    def has_cutoff(self) -> bool:
        """Whether it comes with its own rule for a yes, which `[decision]` then leaves alone."""
        return False

    def lacks(self, features: Features) -> Iterable[str]:
        """What it needs and this table does not have. An `optional` model is then left out."""
        return ()

    @abstractmethod
    def fit(self, train: Sample, context: Context) -> Scorer:
        """Annotate it with the class that it returns."""


class Combiner(Fitted, ABC):
    """A fitted ensemble."""

    @abstractmethod
    def combine(self, ballots: Ballots) -> Floats:
        """A score in [0, 1] for each row."""


@attrs.frozen
class Members:
    """What an ensemble is fitted on."""

    names: tuple[str, ...]
    held_out: Callable[[], tuple[Ballots, Ints]]
    """Ballots and outcomes of training rows that the members were not fitted on. Costs fits."""


class Ensemble(Learner):
    """Combines other results' scores or decisions."""

    @property
    def gives_risk(self) -> bool:
        return True

    def objections(self, members: Sequence[str]) -> Iterable[str]:
        """Reasons why these options do not suit these members."""
        return ()

    @abstractmethod
    def fit(self, members: Members, context: Context) -> Combiner: ...


class Tuner(Component, ABC):
    """Chooses a model's options, inside the training rows."""

    def objections(self, space: Mapping[str, Sequence[object]]) -> Iterable[str]:
        """Reasons why this search does not suit these values to try."""
        return ()

    @abstractmethod
    def search(
        self,
        space: Mapping[str, Sequence[object]],
        predict: Callable[[Values], Sequence[Predictions]],
        context: Context,
    ) -> Values:
        """The best options. `predict` gives a candidate's predictions in each inner fold."""


class Calibration(Fitted, ABC):
    """A fitted map from scores to risks."""

    @abstractmethod
    def risk(self, scores: Floats) -> Floats: ...


class Calibrator(Learner):
    """Learns risks from the scores of held-out training rows."""

    @abstractmethod
    def fit(self, scores: Floats, outcome: Ints) -> Calibration:
        """One that accepts `"weights"` is also given `weight=`, where the rows have any."""

    def evidence(self, held_out: Predictions, layout: Layout) -> str:
        """Why these scores cannot stand as risks; nothing, if they can. The default calibrator is
        asked before a model is saved."""
        return ""


class Decider(Component, ABC):
    """Sets the score above which a model's decision is yes."""

    @property
    def risk(self) -> float | None:
        """A risk above which the decision is yes, whatever score that takes."""
        return None

    @abstractmethod
    def choose(self, held_out: Callable[[], Predictions]) -> float | None:
        """None leaves the model's own 0.5. `held_out` scores training rows, which costs fits."""
