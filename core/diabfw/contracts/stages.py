"""The interfaces that plugins implement, one for each kind of stage."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import (
    TYPE_CHECKING,
    ClassVar,
    Generic,
    Literal,
    TypeAlias,
    get_args,
    get_type_hints,
)

import attrs
import numpy as np
from typing_extensions import TypeVar

from diabfw.contracts.context import Context
from diabfw.contracts.data import (
    Ballots,
    Bools,
    Cohort,
    Features,
    Finding,
    Floats,
    Ints,
    Predictions,
    Resampled,
    Sample,
    Split,
)
from diabfw.contracts.entries import API_VERSION, KINDS
from diabfw.contracts.hooks import implementations
from diabfw.contracts.options import Values
from diabfw.contracts.predictor import Predictor
from diabfw.contracts.state import State, from_state, to_state
from diabfw.contracts.views import FoldView, Run, RunView

if TYPE_CHECKING:
    import pandas as pd


Irregularity: TypeAlias = Literal["missing", "categories"]
ANY_INPUT: frozenset[Irregularity] = frozenset({"missing", "categories"})
_UNBUILT = type(attrs.field())


class Component:
    """A frozen attrs class whose fields are its recipe options."""

    imports: ClassVar[tuple[str, ...]] = ()
    """Slow modules that the component imports inside its methods. The runner loads them once,
    before its threads start, and records their libraries' versions."""

    environment: ClassVar[tuple[str, ...]] = ()
    """Environment variables that change its results, which the cache and a cluster then heed."""

    api_version: ClassVar[int] = API_VERSION
    """A plugin states the version that it was written for, and is refused by any other."""

    example: ClassVar[Values] = {}
    """Options for its example and its conformance checks. It must have any that are required."""

    leak: ClassVar[str] = ""
    """Why this component leaks, if it does. Only a paper's protocol may then use it."""

    def describe(self) -> str:
        """What it does with these options, in a sentence in the past tense, for a Methods section.

        A class that does not define this itself gets a plain list of its settings, since its
        parent's sentence might not be true of it.
        """
        return ""

    @classmethod
    def mistakes(cls) -> Iterator[str]:
        """What its author got wrong. It is asked once, before the class is first used."""
        for name in (name for name in dir(cls) if isinstance(getattr(cls, name), _UNBUILT)):
            yield f"it declares the option {name!r}, but lacks @attrs.frozen above its class"
        for field in attrs.fields(attrs.resolve_types(cls)):  # type: ignore[arg-type,type-var]
            if field.type is None:
                yield f"its option {field.name!r} needs a type, as in {field.name}: int = ..."
        implementations(cls)


class Fitted:
    """What a `fit` returns: a frozen attrs class of arrays, bytes and JSON values."""

    holds_rows: ClassVar[bool] = False
    """Whether its state contains training rows, as that of nearest neighbours does."""

    def state(self) -> State:
        return to_state(self)

    def details(self) -> Values:
        """A few JSON values to record for each fold. A `note` among them becomes a finding."""
        return {}

    def curves(self) -> Mapping[str, Sequence[float]]:
        """`loss`, `accuracy`, `validation_loss` and `validation_accuracy` after each round."""
        return {}


class Learner(Component, ABC):
    """A component whose `fit` returns a `Fitted`."""

    fit: Callable[..., Fitted]

    def restore(self, state: State) -> Fitted:
        """Rebuild what `fit` returned from its state; by default, as `fit`'s return type."""
        return from_state(state, self.restored_as() or Fitted)

    @classmethod
    @functools.cache
    def restored_as(cls) -> type | None:
        """`fit`'s return type, unless the class has a `restore` of its own."""
        if cls.restore is not Learner.restore:
            return None
        fit = inspect.unwrap(cls.fit)
        only_return = SimpleNamespace(__annotations__={"it": fit.__annotations__.get("return")})
        kind: type = get_type_hints(only_return, fit.__globals__)["it"]
        return kind

    @classmethod
    def mistakes(cls) -> Iterator[str]:
        yield from super().mistakes()
        if (kind := cls.restored_as()) and not all(map(attrs.has, get_args(kind) or [kind])):
            yield (
                "its saved models could not be opened: annotate fit with the attrs class that it "
                "returns, as in def fit(...) -> MyFit, or define restore"
            )


class FeatureConsumer(Component):
    """A stage that is given training rows."""

    accepts: ClassVar[frozenset[Irregularity]] = frozenset()
    """Whether its input may have missing values or unencoded categories."""

    passes_on: ClassVar[frozenset[Irregularity]] = frozenset()
    """Which of those its output still has."""

    has_curves: ClassVar[bool] = False
    """Whether, given `train.validation`, what it fits records its `curves`."""

    @property
    def stops_early(self) -> bool:
        """Whether `fit` needs `train.validation`."""
        return False

    def objections(self, outcome: Ints) -> Iterable[str]:
        """Reasons, known before any training, why rows with these outcomes cannot be fitted."""
        return ()

    @classmethod
    def mistakes(cls) -> Iterator[str]:
        yield from super().mistakes()
        if not {*cls.accepts, *cls.passes_on} <= ANY_INPUT:
            yield f"accepts and passes_on are sets of {sorted(ANY_INPUT)}, not {cls.accepts!r}"


@attrs.frozen
class DataRequest:
    """What a study asks of its dataset."""

    aside: tuple[str, ...] = ()
    """Columns to put in `Cohort.aside`, and to keep out of the predictors."""
    also: tuple[str, ...] = ()
    """Columns to put in `Cohort.aside` that may be predictors too."""
    frame: "pd.DataFrame | None" = None
    """A table given in Python, to read in place of the dataset's file."""
    seed: int = 0
    """For a dataset that is drawn at random."""


class Dataset(Component, ABC):
    @abstractmethod
    def load(self, request: DataRequest) -> Cohort: ...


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
    @abstractmethod
    def transform(self, features: Features) -> Features: ...


class Preprocessor(FeatureConsumer, Learner):
    @abstractmethod
    def fit(self, train: Sample, context: Context) -> Transformer: ...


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
    @abstractmethod
    def score(self, features: Features) -> Floats:
        """A number in [0, 1] for each row; above 0.5 is the model's own "yes"."""

    def importances(self) -> Floats | None:
        """The model's own measure of each input column, where it has one."""
        return None


class Classifier(FeatureConsumer, Learner):
    @property
    def gives_risk(self) -> bool:
        """False where scores need recalibrating to be risks, as with class weights."""
        return True

    @abstractmethod
    def fit(self, train: Sample, context: Context) -> Scorer: ...


class Combiner(Fitted, ABC):
    @abstractmethod
    def combine(self, ballots: Ballots) -> Floats: ...


@attrs.frozen
class Members:
    names: tuple[str, ...]
    held_out: Callable[[], tuple[Ballots, Ints]]
    """Ballots and outcomes of training rows that the members were not fitted on. Costs fits."""


class Ensemble(Learner):
    @property
    def gives_risk(self) -> bool:
        return True

    def objections(self, members: Sequence[str]) -> Iterable[str]:
        """Reasons why these options do not suit these members."""
        return ()

    @abstractmethod
    def fit(self, members: Members, context: Context) -> Combiner: ...


class Tuner(Component, ABC):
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
    @abstractmethod
    def risk(self, scores: Floats) -> Floats: ...


class Calibrator(Learner):
    @abstractmethod
    def fit(self, scores: Floats, outcome: Ints) -> Calibration: ...


class Decider(Component, ABC):
    """Sets the score above which a model's decision is yes."""

    @abstractmethod
    def choose(self, held_out: Callable[[], Predictions]) -> float | None:
        """None leaves the model's own 0.5. `held_out` scores training rows, which costs fits."""


class UndefinedMetricError(ArithmeticError):
    """A metric has no value on these rows. The message says why."""


class Metric(Component, ABC):
    within_folds: ClassVar[bool] = False
    """Whether to average over folds rather than pool a repeat's rows."""

    best: ClassVar[float] = 1.0
    """The value of a perfect model. A search looks for the nearest to it."""

    chance: ClassVar[float | None] = None
    """The value of a model that guesses, where that is the same on any table."""

    limits: ClassVar[tuple[float, float]] = (0.0, 1.0)
    """The values that it can take, which its interval respects."""

    @abstractmethod
    def value(self, predictions: Predictions) -> float: ...

    def influence(self, predictions: Predictions) -> Floats | None:
        """The value's derivative in the log of each row's weight. Without it, a jackknife runs."""
        return None

    def counted(self, predictions: Predictions) -> Bools:
        """The rows whose number sets the interval of a value that sits at one of its limits."""
        return np.asarray(
            predictions.outcome == np.bincount(predictions.outcome, minlength=2).argmin()
        )


class Audit(Component, ABC):
    """Examines a cohort before any fit."""

    def group(self, cohort: Cohort) -> Cohort:
        """Join the groups of rows that are one patient's, without reading the outcome."""
        return cohort

    @abstractmethod
    def examine(self, cohort: Cohort) -> Iterable[Finding]: ...


OfFold = TypeVar("OfFold", default=object)
OfModel = TypeVar("OfModel", default=object)


class Analysis(Component, ABC, Generic[OfFold, OfModel]):
    """Makes tables for the report, while the data and the fitted folds exist."""

    every_repeat: ClassVar[bool] = False
    """Whether `of_fold` sees every repeat, and not just the first."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads from `cohort.aside`."""
        return ()

    def comparators(self, fold: FoldView) -> Mapping[str, Floats]:
        """Further models' risks for each fold's test rows, which every analysis is then shown."""
        return {}

    def of_fold(self, fold: FoldView) -> OfFold:
        """Called on a worker for each fold. `tables` gets what it returns."""
        raise NotImplementedError

    def of_model(self, model: Predictor, cohort: Cohort, context: Context) -> OfModel:
        """Called once, on a worker, with the primary model fitted on all rows."""
        raise NotImplementedError

    @abstractmethod
    def tables(
        self, run: RunView, of_folds: Sequence[OfFold], of_model: OfModel
    ) -> "Mapping[str, pd.DataFrame]":
        """Each is kept with the run under its name. None may hold a patient's row."""


class Writer(Component, ABC):
    """Adds files to the run's folder, once its results and tables are there."""

    files: ClassVar[tuple[str, ...]] = ()
    """Those that it is known to write, so that a clash stops the run before the work."""

    order: ClassVar[int] = 500
    """Writers run from the lowest. The built-in ones use less than 500."""

    @abstractmethod
    def write(self, run: Run, view: RunView) -> None: ...


class Section(Component, ABC):
    """A part of report.html."""

    title: ClassVar[str]
    order: ClassVar[int] = 500
    """Its place on the page. The built-in sections use multiples of 10, from 10 to 200."""

    @abstractmethod
    def blocks(self, run: Run) -> Iterable[object]:
        """The paragraphs, tables and figures of `diabfw_kit.report`; none leaves the section
        out."""

    @classmethod
    def mistakes(cls) -> Iterator[str]:
        yield from super().mistakes()
        if not isinstance(getattr(cls, "title", None), str):
            yield 'it needs a heading, as in title = "Test rows", with no annotation'


class Listener(Component):
    """Follows a run, for progress or tracking, by implementing hooks of `diabfw.hooks`."""


INTERFACES: dict[str, type[Component]] = {kind: globals()[kind.title()] for kind in KINDS}
