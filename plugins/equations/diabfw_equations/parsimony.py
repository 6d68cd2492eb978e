"""How few variables suffice."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

import diabfw
from diabfw import ANY_ROWS, Analysis, Floats, FoldView, Metric, RunView, option
from diabfw_kit.frames import Tables, cells_of, tables

type Fits = dict[int, tuple[Floats, list[str]]]
"""By the most variables allowed, the test rows' risks and the variables that were chosen."""

_REGRESSION = "diabfw:regression"


def _performance(run: RunView, of_folds: Sequence[Fits]) -> Iterator[dict[str, object]]:
    first = run.layout.runs(by_fold=False)[0]
    rows, layout = next(iter(run.predictions.values())).take(first), run.layout.take(first)
    for size in of_folds[0]:
        risks = np.concatenate([fits[size][0] for fits in of_folds])
        made = attrs.evolve(rows, score=risks, risk=risks)
        for name in ("auc", "brier"):
            found = diabfw.estimate(diabfw.component(Metric, name), made, layout)
            yield {"variables": size, "metric": name, **cells_of(found)}


@attrs.frozen
class Parsimony(Analysis[Fits, object]):
    """`regression` on 1, 2, 3 and more variables, which each fold chooses for itself."""

    variables: int = option("The most to try.", 10, at_least=1, at_most=50)

    accepts: ClassVar = ANY_ROWS

    def of_fold(self, fold: FoldView) -> Fits:
        test = fold.cohort.predictors.take(fold.split.test)
        fits: Fits = {}
        if not len(fold.split.train):
            return fits
        # One search ranks them, and the smaller fits are spared the other columns.
        chain = fold.fit([{"use": _REGRESSION, "max_variables": self.variables}]).chain(test)
        ranked: Any = chain and chain.scorer.details()["variables"]
        for size in range(1, min(self.variables, len(test.columns)) + 1):
            others = [name for name in test.names if name not in (ranked or test.names)[:size]]
            model = fold.fit([{"use": "diabfw:leave_out", "names": others}, _REGRESSION])
            fits[size] = model.risk(model.score(test)), ranked[:size]
        return fits

    def tables(self, run: RunView, of_folds: Sequence[Fits], of_model: object) -> Tables:
        chosen = Counter(
            (size, name) for fits in of_folds for size, (_, names) in fits.items() for name in names
        )
        return tables(
            parsimony=_performance(run, of_folds),
            chosen_variables=(
                {"variables": size, "variable": name, "share": count / len(of_folds)}
                for (size, name), count in sorted(
                    chosen.items(), key=lambda each: (each[0][0], -each[1])
                )
            ),
        )
