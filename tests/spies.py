"""Plugins that record what they are given, or fail on request."""

import time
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
