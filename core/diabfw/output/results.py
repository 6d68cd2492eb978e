"""What a run found: the content of results.json, and the run as Python sees it."""

import functools
import json
import platform
import tomllib
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from diabfw.contracts.data import Finding
from diabfw.contracts.errors import InputError
from diabfw.contracts.views import RunView
from diabfw.engine.cache import digest
from diabfw.engine.measuring import measure
from diabfw.engine.partition import count_distinct
from diabfw.output.ledger import recover
from diabfw.spreadsheets import read_table

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1


def summarise(view: RunView) -> dict[str, Any]:
    study, recipe, cohort = view.study, view.study.recipe, view.study.cohort
    models: dict[str, Any] = {
        name: measure(recipe.metrics, predictions, view.layout) | {"fits": view.details[name]}
        for name, predictions in view.predictions.items()
    }
    partial = [
        Finding("metric-from-some-folds", f"{recipe.primary}'s {name} is {metric['note']}.")
        for name, metric in models[recipe.primary]["metrics"].items()
        if "note" in metric
    ]
    notes = {name: fits[0].get("note") for name, fits in view.details.items()}
    partial += [Finding("model-note", f"{name}: {note}") for name, note in notes.items() if note]
    return {
        "format": FORMAT,
        "title": recipe.settings.title or recipe.name,
        "protocol": recipe.protocol.label,
        "departures": {
            "applied": recipe.protocol.applied,
            "not_applied": recipe.protocol.displaced,
        },
        "primary": recipe.primary,
        "seed": recipe.settings.seed,
        "data": {
            "hash": digest([cohort.predictors.names, cohort.predictors.values, cohort.outcome]),
            "rows": len(cohort),
            "cases": int(cohort.outcome.sum()),
            "positive": cohort.positive,
            "patients": count_distinct(cohort.groups),
            "prevalence": cohort.prevalence,
            "predictors": cohort.predictors.names,
            "flow": [attrs.asdict(step) for step in cohort.flow],
        },
        "splits": [
            {
                "repeat": s.repeat,
                "fold": s.fold,
                "train": len(s.train),
                "test": len(s.test),
                "removed": n,
            }
            for s, n in zip(study.splits, study.removed, strict=True)
        ],
        "models": models,
        "findings": [{"code": f.code, "message": f.message} for f in (*cohort.findings, *partial)],
        "versions": {
            "python": platform.python_version(),
            "diabfw": metadata.version("diabfw"),
            "libraries": dict(view.libraries),
            "plugins": {use.entry.package: use.entry.version for use in recipe.uses()},
        },
    }


@attrs.frozen
class Run:
    """A finished run."""

    folder: Path
    results: dict[str, Any] = attrs.field(repr=False)
    """The content of results.json."""

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        path = Path(folder) / "results.json"
        recover(path.parent)
        try:
            results = json.loads(path.read_text(encoding="utf-8"))
            written = int(results["format"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder} is not the folder of a finished run: {error}") from None
        if written > FORMAT:
            raise InputError(
                f"{path} has format {written}, from a newer diabfw; upgrade to read it"
            )
        return cls(Path(folder), results)

    @functools.cached_property
    def recipe(self) -> dict[str, Any]:
        """The content of recipe.toml."""
        return tomllib.loads((self.folder / "recipe.toml").read_text(encoding="utf-8"))

    def table(self, name: str) -> "pd.DataFrame | None":
        """One of the analyses' tables, if the run has it."""
        path = self.folder / "analysis" / f"{name}.csv"
        return read_table(path) if path.is_file() else None

    @property
    def metrics(self) -> "pd.DataFrame":
        """A row for each model, the primary one first, and a column for each metric."""
        import pandas as pd

        table = {
            name: {metric: found["value"] for metric, found in model["metrics"].items()}
            for name, model in self.results["models"].items()
        }
        return pd.DataFrame.from_dict(table, orient="index", dtype=float)

    @property
    def predictions(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_csv(
            self.folder / "predictions.csv",
            dtype={"row": "Int64", "model": "str"},
            keep_default_na=False,
            na_values=[""],
            engine="pyarrow",
        )
