"""The analyses of every study, and where their tables are kept."""

from pathlib import Path
from typing import TYPE_CHECKING

from diabfw import Defaults, hookimpl
from diabfw_kit.spreadsheets import read_table, write_table

if TYPE_CHECKING:
    import pandas as pd

    from diabfw import Cohort, Gate


@hookimpl
def diabfw_defaults() -> Defaults:
    return Defaults(
        analyses=(
            *("baselines", "curves", "subgroups", "description", "odds_ratios"),
            *("permutation", "shap", "tree_importance", "training_curves", "learned_features"),
            *("plausibility", "hazard_ratios", "incidence"),
        )
    )


@hookimpl
def diabfw_gate(cohort: Cohort) -> Gate:
    from diabfw_kit.gate.cohort import Gate

    return Gate(cohort)


def _path(folder: Path, name: str) -> Path:
    return folder / "analysis" / f"{Path(name).name}.csv"


@hookimpl
def diabfw_write_table(folder: Path, name: str, table: pd.DataFrame) -> Path:
    if _path(folder, name).exists():
        raise ValueError(f"another analysis has made a table called {name!r}")
    write_table(_path(folder, name), table)
    return _path(folder, name)


@hookimpl
def diabfw_read_table(folder: Path, name: str) -> pd.DataFrame | None:
    return read_table(_path(folder, name)) if _path(folder, name).is_file() else None
