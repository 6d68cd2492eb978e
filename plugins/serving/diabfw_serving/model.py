"""A saved model, ready to score new patients."""

import html
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import attrs
import numpy as np

import diabfw
from diabfw import Bools, Features, Floats, InputError, Ints, Predictor
from diabfw_kit.equations.scorer import is_a_rule
from diabfw_kit.report import with_interval
from diabfw_kit.shapley import shapley_values, spread_of
from diabfw_kit.tables.files import from_frame, read_table
from diabfw_kit.tables.raw import RawTable
from diabfw_kit.terminal import printable
from diabfw_kit.wording import listing, percent, years
from diabfw_serving import archive
from diabfw_serving.intake.reading import Sheet
from diabfw_serving.intake.taking import Intake, Taken
from diabfw_serving.patients import table_of

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 16_384
_BACKGROUND_ROWS = 8
MAIN_REASONS, _MOST_REASONS = 3, 12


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
    sheet: Sheet
    reasons: list[list[Reason]] | None
    """The largest first."""

    def columns(self) -> dict[str, Any]:
        found: dict[str, Any] = {"risk": self.risk, "decision": self.decision}
        found |= {"problem": self.sheet.problems.sentences(), "note": self.sheet.notes.sentences()}
        if self.reasons is not None:
            found["reasons"] = ["; ".join(map(str, each[:MAIN_REASONS])) for each in self.reasons]
        return found


class SavedModel:
    def __init__(
        self, about: archive.About, predictor: Predictor, path: Path | None = None
    ) -> None:
        self.about, self.predictor, self.path = about, predictor, path
        self.intake = Intake(about)

    @property
    def variables(self) -> list[str]:
        return [definition.name for definition in self.intake.predictors]

    @property
    def horizon(self) -> float | None:
        """The years within which its risks apply, if it was built on follow-up."""
        followed = self.about.cohorts[0].follow_up if self.about.cohorts else None
        return followed.horizon if followed else None

    @property
    def within(self) -> str:
        """What follows the word "risk"."""
        return f" within {years(self.horizon)}" if self.horizon else ""

    @property
    def threshold(self) -> float:
        """The risk above which the decision is yes."""
        return self.predictor.cutoff

    def _summary(self) -> list[str]:
        about, auc = self.about, self.about.performance.metrics.get("auc")
        cutoff = self.predictor.in_points or f"a risk above {percent(self.threshold)}"
        lines = [
            about.title or "A saved model",
            f"It gives the risk{self.within} from {listing(self.variables)}, and says yes at "
            f"{cutoff}.",
        ]
        for built in about.cohorts[:1]:
            lines.append(
                f"It was built on {built.rows:,} rows with {built.cases:,} cases "
                f"({built.positive})."
            )
        if auc and auc.value is not None:
            how = f" by {about.performance.description}" * bool(about.performance.description)
            lines[-1] += f" Its AUC there was {with_interval(auc)}{how}."
        return [*lines, *about.notes]

    def __repr__(self) -> str:
        return printable("\n".join(self._summary()))

    def _repr_html_(self) -> str:
        title, *lines = map(html.escape, self._summary())
        return f"<h4>{title}</h4>{''.join(f'<p>{line}</p>' for line in lines)}"

    def predict(
        self,
        data: pd.DataFrame | Mapping[str, object] | str | Path,
        *,
        units: Mapping[str, str] | None = None,
        explain: bool = False,
        decimal: Literal[".", ","] | None = None,
    ) -> pd.DataFrame:
        """`risk`, `decision`, `problem` and `note` for each row of a DataFrame or a file, or for
        one mapping.

        A row that cannot be scored safely has no risk, and its `problem` says why. `units` gives
        the unit of any variable that is not in the one that its name implies.
        """
        import pandas as pd

        if isinstance(data, Mapping):
            raw = self.table([data], "the patient")
        else:
            raw = self.read(Path(data)) if isinstance(data, str | Path) else from_frame(data)
        scored = self.score(raw, units or {}, explain=explain, decimal=decimal)
        return pd.DataFrame(
            scored.columns(), data.index if isinstance(data, pd.DataFrame) else None
        )

    def table(self, patients: Sequence[Mapping[str, object]], source: str) -> RawTable:
        return table_of(patients, source, self.intake.is_read)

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
        taken = self.intake.take(raw, self.intake.locate(raw, units), decimal)
        risk, decision = np.full((2, raw.rows), np.nan)
        for rows, risks, decisions in self._results(
            taken, np.flatnonzero(~taken.sheet.problems.rows)
        ):
            risk[rows], decision[rows] = risks, decisions
        is_undefined = np.isnan(risk) & ~taken.sheet.problems.rows
        taken.sheet.problems.add((), is_undefined, "the equation gives no risk for these answers")
        taken.sheet.notes.rows &= ~is_undefined
        accepted = np.flatnonzero(~taken.sheet.problems.rows)
        reasons: list[list[Reason]] | None = None
        if explain:
            explained = dict(self._reasons(taken, accepted)) if len(accepted) else {}
            reasons = [explained.get(row, []) for row in range(raw.rows)]
        return Scored(risk, decision, taken.sheet, reasons)

    def _results(self, taken: Taken, rows: Ints) -> Iterator[tuple[Ints, Floats, Bools]]:
        """A row for which a typed equation has no value must not cost the others their risks."""
        try:
            if len(scores := self.scores(taken.features.take(rows))):
                yield rows, self.predictor.risk(scores), self.predictor.decide(scores)
        except InputError:
            if not is_a_rule(self.predictor, taken.features):
                raise
            for half in np.array_split(rows, 2) if len(rows) > 1 else ():
                yield from self._results(taken, half)

    def scores(self, rows: Features) -> Floats:
        chunks = [
            rows.take(slice(at, at + _ROWS_AT_ONCE)) for at in range(0, len(rows), _ROWS_AT_ONCE)
        ]
        if len(chunks) < 2:
            return self.predictor.score(rows) if chunks else np.empty(0)
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1), ThreadPoolExecutor(diabfw.available_cores()) as pool:
            return np.concatenate(list(pool.map(self.predictor.score, chunks)))

    def _reasons(self, taken: Taken, rows: Ints) -> Iterator[tuple[int, list[Reason]]]:
        background = self.about.made_up_rows[spread_of(self.about.expected_risks, _BACKGROUND_ROWS)]
        explained = self.about.explained
        if explained is None:
            explained = np.arange(len(self.about.profiles))
        _, changes = shapley_values(
            lambda each: self.predictor.risk(self.scores(each)),
            taken.features.take(rows),
            background,
            explained=explained,
        )
        for row, change in zip(rows.tolist(), changes, strict=True):
            order = np.argsort(-np.abs(change))[:_MOST_REASONS]
            largest = [(self.intake.predictors[explained[n]], float(change[n])) for n in order]
            yield (
                row,
                [Reason(d.name, taken.shown(d, row), by) for d, by in largest if abs(by) >= 5e-4],
            )


def model_file(path: str | Path) -> Path:
    """A model's file, given that or its run's folder."""
    path = Path(path).expanduser()
    return path / "model.diabfw" if path.is_dir() else path


def load(path: str | Path, *, trust: bool = False) -> SavedModel:
    """Open a model.diabfw, or the one in a run's folder. No code in it is executed.

    One that wraps a library's estimator cannot be checked for safety, and opens only with `trust`.
    """
    return SavedModel(*archive.read(model_file(path), trust=trust), model_file(path))
