"""Lends JAX a folder for compiled code, only while a network trains."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache

_FOLDER, _LEAST_SECONDS = "jax_compilation_cache_dir", "jax_persistent_cache_min_compile_time_secs"

_lock = threading.Lock()
_borrowers: list[dict[str, object]] = []
"""For each fit in progress, the settings from before the first."""


def _configure(settings: dict[str, object]) -> None:
    for name, value in settings.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()


@contextlib.contextmanager
def keeping_compiled_code_in(cache: Path | None) -> Iterator[None]:
    """JAX has one such folder for the whole process. Where the user has set it, theirs stays."""
    with _lock:
        before = {name: jax.config.values[name] for name in (_FOLDER, _LEAST_SECONDS)}
        borrows = cache is not None and bool(_borrowers or not before[_FOLDER])
        if borrows and cache:
            if not _borrowers:
                _configure({_FOLDER: str(cache / "compiled"), _LEAST_SECONDS: 0})
            _borrowers.append(_borrowers[0] if _borrowers else before)
    try:
        yield
    finally:
        with _lock:
            if borrows and (original := _borrowers.pop()) and not _borrowers:
                _configure(original)
