"""Plugins that record what they are given, or fail on request."""

import time
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

import diabfw

SEEN = []


def tags(features):
    """Rows are told apart by their first column."""
    return set(features.values[:, 0].tolist())


@attrs.frozen
class Remembering(diabfw.Scorer, diabfw.Transformer):
    name: str
    fitted_on: list[float]

    def transform(self, features):
        return features

    def score(self, features):
        SEEN.append(("score", self.name, set(self.fitted_on), tags(features)))
        return 1 / (1 + np.exp(-np.nan_to_num(features.values[:, -1])))


@attrs.frozen(slots=False)
class Spy:
    name: str = "spy"
    stops: bool = False

    accepts: ClassVar = diabfw.ANY_INPUT

    @property
    def stops_early(self):
        return self.stops

    def fit(self, train: diabfw.Sample, context: diabfw.Context) -> Remembering:
        aside = tags(train.validation.features) if train.validation else set()
        SEEN.append(("fit", self.name, tags(train.features), aside))
        return Remembering(self.name, sorted(tags(train.features) | aside))


@attrs.frozen
class SpyClassifier(Spy, diabfw.Classifier):
    pass


@attrs.frozen
class SpyStep(Spy, diabfw.Preprocessor):
    pass


@attrs.frozen
class Wrong(diabfw.Scorer):
    how: str

    def score(self, features):
        rows = len(features)
        return {
            "nan": np.full(rows, np.nan),
            "shape": np.zeros((rows, 2)),
            "range": np.full(rows, 3),
        }[self.how]


@attrs.frozen
class Faulty(diabfw.Classifier):
    how: str

    def fit(self, train, context) -> Wrong:
        if self.how == "raise":
            raise RuntimeError("out of luck")
        if self.how == "hang":
            print("hanging", flush=True)
            time.sleep(600)
        if self.how == "write":
            train.features.values[0, 0] = 1
        return Wrong(self.how)


@attrs.frozen
class SpyListener(diabfw.Listener):
    @diabfw.hookimpl
    def diabfw_progress(self, done, total):
        SEEN.append(("progress", done, total))

    @diabfw.hookimpl
    def diabfw_finished(self, run):
        SEEN.append(("finished", run.folder))


@attrs.frozen(eq=False)
class Odd(diabfw.Scorer):
    how: str
    centre: float

    def score(self, features):
        first = (
            features.values[:, 0] if self.how == "chokes" else np.nan_to_num(features.values[:, 0])
        )
        logits = (first - (first.mean() if self.how == "relative" else self.centre)) / 10
        logits = logits + (self.how == "ordered") * np.arange(len(first))
        scores = logits if self.how == "logits" else 1 / (1 + np.exp(-logits))
        return scores.squeeze() if self.how == "squeezes" else scores

    def state(self):
        return {
            "how": self.how,
            "centre": round(self.centre) if self.how == "forgets" else self.centre,
        }


@attrs.frozen
class Nonconforming(diabfw.Classifier):
    """Breaks one rule of the conformance suite."""

    how: str

    example: ClassVar = {"how": "logits"}
    accepts: ClassVar = diabfw.ANY_INPUT

    def fit(self, train, context) -> Odd:
        values = train.features.values
        centre = (
            float(np.nanmean(values[:, 0]))
            + (self.how == "random") * np.random.default_rng().random()
        )
        if self.how == "writes":
            values.flags.writeable = True
            values[0, -1] += 1
        if self.how == "needs two":
            centre += 0 * np.nanmean(values[:, 1])
        if self.how == "divides":
            centre += 1 / float(np.nanstd(values, axis=0).min())
        if self.how == "litters":
            Path("training.log").write_text("")
        return Odd(self.how, centre)


@attrs.frozen
class SpyWriter(diabfw.Writer):
    file: str

    def write(self, run, view):
        (run.folder / self.file).parent.mkdir(exist_ok=True)
        (run.folder / self.file).write_text(str(run.results["seed"]))
