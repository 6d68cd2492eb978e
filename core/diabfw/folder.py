"""Writes a run's folder. Only a folder with results.json is complete, and that file comes last."""

import contextlib
import itertools
import json
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from diabfw.data import SYNTHETIC, Ints, Predictions
from diabfw.errors import InputError

RUN_FILES = (
    "results.json",
    "predictions.csv",
    "recipe.toml",
    "analysis",
    "figures",
    "tables",
    "fingerprints.npy",
    "report.html",
    "model.diabfw",
)


class Destination:
    """Where results will go. It is checked before the work starts, and untouched until the end."""

    def __init__(
        self,
        out: str | Path | None,
        name: str,
        *,
        overwrite: bool,
        files: tuple[str, ...] = RUN_FILES,
    ) -> None:
        self.folder = Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
        self._files = files
        self._overwrite = overwrite and out is not None
        if out is not None:
            self.folder = Path(out).expanduser()
            taken = self._taken(self.folder)
            if (
                taken and files[0] not in taken
            ):  # They may be the user's own, so nothing replaces them.
                raise InputError(
                    f"{self.folder} holds {taken[0]}, but is not an earlier run; choose another "
                    "--out"
                )
            if taken and not overwrite:
                fix = "choose another --out, or pass --overwrite to replace it"
                raise InputError(f"{self.folder} already holds {taken[0]}; {fix}")
        nearest = next(
            p for p in (self.folder, *self.folder.absolute().parents) if os.path.lexists(p)
        )
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"cannot write {self.folder}: {nearest} is not a writable folder")

    def _taken(self, folder: Path) -> list[str]:
        return [name for name in self._files if os.path.lexists(folder / name)]

    @contextlib.contextmanager
    def staging(self) -> Iterator[Path]:
        """A scratch folder, whose files move into place once all of them are written."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=self.folder) as scratch:
            yield Path(scratch)
            if self._overwrite:
                for name in self._taken(self.folder):
                    _remove(self.folder / name)
            elif self._taken(self.folder):  # Another run got here first.
                self.folder = _new_sibling(self.folder)
            for path in sorted(Path(scratch).iterdir(), key=lambda p: p.name == self._files[0]):
                shutil.move(path, self.folder / path.name)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _new_sibling(folder: Path) -> Path:
    folder = folder.resolve()
    for number in itertools.count(2):
        with contextlib.suppress(FileExistsError):
            (sibling := folder.with_name(f"{folder.name}-{number}")).mkdir()
            break
    return sibling


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes `path`'s place only once it is whole."""
    partial = path.with_name(f".unfinished-{uuid.uuid4().hex}")
    try:
        with partial.open("x+b") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
    path.write_text(f"{text}\n", encoding="utf-8")


def write_predictions(
    path: Path, rows: Ints, repeat: Ints, fold: Ints, by_model: Mapping[str, Predictions]
) -> None:
    import pyarrow as pa
    from pyarrow import csv

    # Names hold no comma or quote. Arrow writes the shortest digits that read back exactly.
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    with path.open("wb") as file:
        file.write(b"row,repeat,fold,model,outcome,score,decision,risk\n")
        for name, made in by_model.items():
            columns = [
                pa.array(rows, mask=rows == SYNTHETIC),
                repeat,
                fold,
                pa.repeat(name, len(rows)),
            ]
            columns += [made.outcome, made.score, made.decision.astype(np.int8), made.risk]
            csv.write_csv(pa.table(columns, names=list("12345678")), file, options)
