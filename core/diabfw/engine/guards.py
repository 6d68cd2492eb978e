"""Calls into components, so that whatever goes wrong names the component."""

import contextlib
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from typing import get_args

import numpy as np

import diabfw.registry as registry
from diabfw.contracts.arrays import Floats
from diabfw.contracts.component import ANY_INPUT, Irregularity
from diabfw.contracts.data import Features
from diabfw.contracts.errors import InputError, StageError
from diabfw.contracts.record import Part
from diabfw.recipe.graph import Use

_NOUNS = {"missing": "missing values", "categories": "unencoded categories"}


class _PlacedError(InputError):
    """Already has its path, which a search or a vote around the component must not extend."""


@contextlib.contextmanager
def blaming(use: Use) -> Iterator[None]:
    try:
        yield
    except StageError, CancelledError:
        raise
    except _PlacedError:
        raise
    except InputError as error:
        raise _PlacedError(*error.under(use.path)) from None
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise StageError(f"{use.path} ({use.written}) failed: {cause}") from error


def described(uses: Iterable[Use]) -> Iterator[Part]:
    for use in uses:
        with blaming(use):
            part = use.part()
        yield part


def objections(use: Use, given: object) -> list[str]:
    with blaming(use):
        reasons = use.component.objections(given)
        return [reasons] if isinstance(reasons, str) else list(reasons)


def irregular_columns(features: Features) -> dict[Irregularity, list[str]]:
    gaps = np.flatnonzero(np.isnan(features.values).any(axis=0))
    found: dict[Irregularity, list[str]] = {
        "missing": [features.columns[position].name for position in gaps],
        "categories": [column.name for column in features.columns if column.kind == "category"],
    }
    return {kind: names for kind, names in found.items() if names}


def refusals(use: Use, irregular: dict[Irregularity, list[str]]) -> Iterator[str]:
    """Why this component cannot take such features."""
    for kind, names in irregular.items():
        if kind not in use.component.accepts:
            cure = getattr(registry.defaults(), f"cure_for_{kind}")
            yield (
                f"{use.written} cannot take {_NOUNS[kind]}, which it would get in "
                f"{', '.join(map(repr, names[:3]))}{', ...' if names[3:] else ''}"
                + f'; add {{ use = "{cure}" }} to the steps before it'
                * bool(cure)
            )


def acceptable(use: Use, features: Features) -> Features:
    is_choosy = not ANY_INPUT.issubset(use.component.accepts)
    if is_choosy and (reasons := list(refusals(use, irregular_columns(features)))):
        raise InputError(*reasons)
    return features


def checked_fit[T](use: Use, fitted: T) -> T:
    promised = use.component._restored_as()
    if promised and type(fitted) not in (promised, *get_args(promised)):
        raise TypeError(f"its fit returned {type(fitted)}, but is annotated with {promised}")
    return fitted


def checked_features(features: object, rows: int) -> Features:
    if not isinstance(features, Features):
        raise TypeError(f"it returned {type(features).__name__}, not Features")
    if len(features) != rows or not features.columns:
        raise ValueError(f"it returned features of shape {features.values.shape} for {rows} rows")
    if np.isinf(features.values).any():
        raise ValueError("it returned infinite values")
    return features


def checked_scores(scores: object, rows: int) -> Floats:
    values = np.asarray(scores, dtype=np.float64)
    if values.shape != (rows,):
        raise ValueError(f"it returned scores of shape {values.shape} for {rows} rows")
    if np.isnan(values).any():
        raise ValueError(f"it returned NaN for {np.isnan(values).sum()} of {rows} rows")
    if ((values < -1e-6) | (values > 1 + 1e-6)).any():
        raise ValueError(f"it returned scores from {values.min()} to {values.max()}, not in [0, 1]")
    return values.clip(0, 1)
