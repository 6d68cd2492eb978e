"""The file model.diabfw. docs/models.md describes its format."""

import hashlib
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import diabfw
from diabfw import (
    DataSummary,
    Estimate,
    Features,
    Floats,
    InputError,
    Ints,
    Predictor,
    StageError,
    Values,
    Versions,
)
from diabfw_serving.migration import from_format_1
from diabfw_serving.profiles import Profile

FORMAT = 5
LARGEST_MODEL_BYTES = 2 * 10**9
_LARGEST_INDEX_BYTES = 10**8
_CHECKSUM, _INDEX = "sha256", "state.json"

# Processors round differently, which can also tip the odd row over a tree's threshold.
_TOLERANCE, _SHARE_THAT_MUST_AGREE = 1e-4, 0.9


@attrs.frozen
class Validated:
    evaluation: Values
    metrics: Mapping[str, Estimate]
    description: str = ""
    """Of the evaluation, as in `10-fold cross-validation`."""


@attrs.frozen(eq=False)
class About:
    """Everything in the file but the fitted state."""

    title: str
    recipe: dict[str, Any]
    variables: Mapping[str, Values]
    profiles: tuple[Profile, ...]
    ingredients: tuple[Profile, ...]
    """Of the numbers that formulas read."""
    fewest_values: int
    """A row with fewer gets no risk."""
    takes_gaps: bool
    cohorts: tuple[DataSummary, ...]
    """The one that it was built on, and then each that it was recalibrated on."""
    performance: Validated
    notes: tuple[str, ...]
    versions: Versions
    made_up_rows: Floats
    expected_risks: Floats
    analyses: Mapping[str, Values] = attrs.Factory(dict)
    """What each analysis settled, for a validation to repeat."""
    explained: Ints | None = None
    """Of very many variables, the positions of those that can be reasons."""

    def features(self, values: Floats) -> Features:
        return Features(values, tuple(profile.column for profile in self.profiles))


def _checksum(archive: zipfile.ZipFile) -> bytes:
    hashed = hashlib.sha256()
    for name in sorted(set(archive.namelist()) - {_CHECKSUM}):
        member: Any = archive.open(name)
        with member:
            hashed.update(name.encode() + hashlib.file_digest(member, "sha256").digest())
    return hashed.hexdigest().encode()


def save(path: Path, about: About, predictor: Predictor) -> None:
    state = {
        "format": FORMAT,
        "about": diabfw.to_state(about),
        "predictor": predictor.state(),
    }
    with path.open("x+b") as file:
        diabfw.write_state(state, file, compress=True)
        with zipfile.ZipFile(file, "a") as archive:
            _check_size(archive)
            archive.writestr(_CHECKSUM, _checksum(archive))


def _check_size(archive: zipfile.ZipFile) -> None:
    unpacked = sum(member.file_size for member in archive.filelist)
    if unpacked > LARGEST_MODEL_BYTES or archive.getinfo(_INDEX).file_size > _LARGEST_INDEX_BYTES:
        limits = (
            f"{LARGEST_MODEL_BYTES / 1e9:.0f} GB, and {_LARGEST_INDEX_BYTES / 1e6:.0f} MB for its "
            "index"
        )
        raise InputError(
            f"is too large: it unpacks to {unpacked / 1e6:,.0f} MB, and the limit is {limits}"
        )


def _verify(path: Path) -> None:
    if path.stat().st_size > LARGEST_MODEL_BYTES:
        raise InputError(f"is too large: the limit is {LARGEST_MODEL_BYTES / 1e9:.0f} GB")
    with zipfile.ZipFile(path) as archive:
        _check_size(archive)
        if (written := json.loads(archive.read(_INDEX))["format"]) > FORMAT:
            raise InputError(
                f"has format {written}, from a newer diabfw; upgrade diabfw to open it"
            )
        if archive.getinfo(_CHECKSUM).file_size != 64 or archive.read(_CHECKSUM) != _checksum(
            archive
        ):
            raise InputError(
                "was altered after it was saved, so it cannot be trusted; get a fresh copy"
            )


def read(path: Path, *, trust: bool) -> tuple[About, Predictor]:
    try:
        _verify(path)
        with path.open("rb") as file:
            state = diabfw.read_state(file)
        stored = diabfw.from_state(state["about"], dict)
        about = diabfw.from_state(from_format_1(stored) if state["format"] == 1 else stored, About)
        fitted = diabfw.from_state(state["predictor"], dict)
        predictor = diabfw.restore_predictor(fitted, trust=trust)
        risks = predictor.risk(predictor.score(about.features(about.made_up_rows)))
        if np.mean(np.abs(risks - about.expected_risks) <= _TOLERANCE) < _SHARE_THAT_MUST_AGREE:
            saved_with = {**about.versions.plugins, **about.versions.libraries}
            listed = ", ".join(f"{name} {version}" for name, version in saved_with.items())
            raise InputError(f"no longer gives the risks that it gave when saved, under {listed}")
    except InputError as error:
        raise InputError(*error.faults, source=str(path)) from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except StageError as error:
        raise InputError(f"{path} cannot be restored: {error}") from None
    except Exception as error:  # Whatever a file's bytes lead to is a fault of the file.
        cause = f"{type(error).__name__}: {error!s:.200}"
        raise InputError(f"{path} is cut short, damaged or not a diabfw model ({cause})") from None
    return about, predictor
