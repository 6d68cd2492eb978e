"""Where folds run and where fits and results are kept. Plugins offer all three through hooks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from diabfw.contracts.data import Finding
from diabfw.contracts.entries import Entry
from diabfw.contracts.state import State


@attrs.frozen
class Share:
    """One of `parts` equal parts of a fold's tasks. A fold's models share fits, so prefer one."""

    fold: int
    part: int = 0
    parts: int = 1


@attrs.frozen(eq=False)
class Work(ABC):
    """Every fold of a run, with its rows. It can be pickled, and so can what it gives."""

    tasks: tuple[int, ...]
    """How many each fold has."""
    entries: tuple[Entry, ...]
    """The plugins that another machine needs."""
    libraries: Mapping[str, str]
    """The version of each module that those import."""
    environment: Mapping[str, str]
    """The variables that change their results; empty where one is unset."""

    @abstractmethod
    def do(
        self, shares: Sequence[Share], jobs: int, progress: Callable[[int], object]
    ) -> list[object]:
        """Do these shares on `jobs` threads, and give a result for each."""


if TYPE_CHECKING:
    import pandas as pd


class Store(ABC):
    """Keeps fitted states between runs. The runner makes the keys, and survives any failure."""

    folder: Path | None = None
    """A private folder for compiled code."""

    @abstractmethod
    def get(self, key: str) -> State | None:
        """The state that was put there, if it is still kept."""

    @abstractmethod
    def put(self, key: str, state: State) -> None:
        """Called from several threads."""

    @abstractmethod
    def close(self) -> None:
        """The run's fits are over."""


class Staging(ABC):
    """A run's way into its folder."""

    folder: Path
    """Where the files are, once they have been staged."""

    @abstractmethod
    def staging(self) -> AbstractContextManager[Path]:
        """A scratch folder, whose files all move into place at the end."""

    @abstractmethod
    def spare_earlier(self) -> None:
        """The new files are incomplete, so they must not take the place of earlier ones."""


class Gate:
    """What all that describes one cohort's patients passes on its way into a run's folder."""

    def text(self, text: str) -> str:
        """Without identifiers, or answers that few gave."""
        return text

    def finding(self, finding: Finding) -> Finding:
        """As the record keeps it."""
        return attrs.evolve(finding, message=self.text(finding.message), values=(), private="")

    def table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Likewise, an analysis's table."""
        return table
