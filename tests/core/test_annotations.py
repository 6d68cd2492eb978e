"""A plugin may write its types in any way that Python allows."""

from typing import TYPE_CHECKING, Literal

import attrs
import numpy as np
import pytest
from helpers import samples

import diabfw

if TYPE_CHECKING:
    from diabfw import Context, Sample

type Side = Literal["low", "high"]


@attrs.frozen(eq=False)
class Means(diabfw.Scorer):
    means: diabfw.Floats
    spare: diabfw.Floats | None = None

    def score(self, features):
        return np.full(len(features), 0.5)


type Found = Means


@attrs.frozen
class Aliased(diabfw.Classifier):
    side: Side | None = diabfw.option("Which.", None)

    def fit(self, train: Sample, context: Context) -> Found:
        return Means(train.features.values.mean(axis=0), np.ones(2))


def test_aliases_and_names_imported_only_for_checking(register):
    register(Aliased)
    with pytest.raises(diabfw.InputError, match="'hig' is not a choice"):
        diabfw.component("classifier", "aliased", side="hig")
    model = diabfw.component("classifier", "aliased", side="low")
    fitted = model.fit(samples()[0], diabfw.Context())
    restored = model.restore(fitted.state())
    assert (restored.means == fitted.means).all()
    assert restored.spare.tolist() == [1, 1]
