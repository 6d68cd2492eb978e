"""A saved model, ready to score new patients."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import diabfw
from diabfw import Features, Floats, Predictor
from diabfw_kit.shapley import shapley_values, spread_of
from diabfw_kit.tables.files import from_frame, read_table
from diabfw_kit.tables.raw import RawTable
from diabfw_serving import archive
from diabfw_serving.intake import Intake
from diabfw_serving.screening import Refusals

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 16_384
_BACKGROUND_ROWS = 8
_REASONS = 3


@attrs.frozen
class Reason:
    variable: str
    value: str
    change: float
    """In risk, against made-up patients like those of the training data."""

    def __str__(self) -> str:
        return f"{self.variable} = {self.value} ({100 * self.change:+.1f} points)"


@attrs.frozen(eq=False)
class Scored:
    """A refused row has NaN for its risk and its decision."""

    risk: Floats
    decision: Floats
    refusals: Refusals
    reasons: list[list[Reason]] | None

    def problems(self) -> list[str]:
        problems = [""] * len(self.risk)
        for row in np.flatnonzero(self.refusals.refused).tolist():
            problems[row] = self.refusals.reason(row)
        return problems

    def columns(self) -> dict[str, Any]:
        found = {"risk": self.risk, "decision": self.decision, "problem": self.problems()}
        if self.reasons is not None:
            found["reasons"] = ["; ".join(map(str, each)) for each in self.reasons]
        return found


class SavedModel:
    def __init__(self, about: archive.About, predictor: Predictor) -> None:
        self.about = about
        self.predictor = predictor
        self.intake = Intake(about)

    @property
    def variables(self) -> list[str]:
        return list(self.intake.profiles)

    @property
    def threshold(self) -> float:
        """The risk above which the decision is yes."""
        return float(self.predictor.risk(np.array([self.predictor.threshold]).clip(0, 1))[0])

    def predict(
        self,
        data: "pd.DataFrame | Mapping[str, object] | str | Path",
        *,
        units: Mapping[str, str] | None = None,
        explain: bool = False,
    ) -> "pd.DataFrame":
        """`risk`, `decision` and `problem` for each row of a DataFrame or a file, or for one
        mapping.

        A row that cannot be scored safely has no risk, and its `problem` says why. `units` gives
        the unit of any variable that is not in the model's.
        """
        import pandas as pd

        frame = pd.DataFrame([data]) if isinstance(data, Mapping) else data
        raw = self.read(Path(frame)) if isinstance(frame, str | Path) else from_frame(frame)
        index = frame.index if isinstance(frame, pd.DataFrame) else None
        return pd.DataFrame(self.score(raw, units or {}, explain=explain).columns(), index)

    def read(
        self, path: Path, *, encoding: str | None = None, sheet: str | None = None
    ) -> RawTable:
        return read_table(
            path, self.intake.headers(), encoding=encoding, sheet=sheet
        ).with_inner_empty_rows()

    def score(
        self,
        raw: RawTable,
        units: Mapping[str, str],
        *,
        explain: bool = False,
        decimal: str | None = None,
    ) -> Scored:
        taken = self.intake.take(raw, units, decimal)
        accepted = np.flatnonzero(~taken.refusals.refused)
        rows = taken.features.take(accepted)
        scores = self._scores(rows)
        risk, decision = np.full((2, raw.rows), np.nan)
        if len(rows):
            risk[accepted], decision[accepted] = (
                self.predictor.risk(scores),
                self.predictor.decide(scores),
            )
        reasons: list[list[Reason]] | None = None
        if explain:
            explained = dict(zip(accepted.tolist(), self._reasons(rows), strict=True))
            reasons = [explained.get(row, []) for row in range(raw.rows)]
        return Scored(risk, decision, taken.refusals, reasons)

    def _scores(self, rows: Features) -> Floats:
        chunks = [
            rows.take(slice(at, at + _ROWS_AT_ONCE)) for at in range(0, len(rows), _ROWS_AT_ONCE)
        ]
        if len(chunks) < 2:
            return self.predictor.score(rows) if chunks else np.empty(0)
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1), ThreadPoolExecutor(diabfw.available_cores()) as pool:
            return np.concatenate(list(pool.map(self.predictor.score, chunks)))

    def _reasons(self, rows: Features) -> list[list[Reason]]:
        background = self.about.made_up_rows[spread_of(self.about.expected_risks, _BACKGROUND_ROWS)]
        _, changes = shapley_values(
            lambda each: self.predictor.risk(self._scores(each)), rows, background
        )
        return [
            [
                Reason(rows.columns[n].name, rows.columns[n].show(values[n]), float(change[n]))
                for n in order
                if abs(change[n]) >= 5e-4
            ]
            for values, change, order in zip(
                rows.values, changes, np.argsort(-np.abs(changes))[:, :_REASONS], strict=True
            )
        ]


def model_file(path: str | Path) -> Path:
    """A model's file, given that or its run's folder."""
    path = Path(path).expanduser()
    return path / "model.diabfw" if path.is_dir() else path


def load(path: str | Path) -> SavedModel:
    """Open a model.diabfw, or the one in a run's folder. No code in it is executed."""
    return SavedModel(*archive.read(model_file(path)))
