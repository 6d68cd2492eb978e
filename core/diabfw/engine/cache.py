"""Keys a fit by everything that could change it."""

import functools
import hashlib
import logging
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from diabfw.contracts.backends import Store
from diabfw.contracts.state import State

_log = logging.getLogger("diabfw")


def digest(parts: Iterable[object]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(f"{part.dtype}{part.shape}".encode())
            hashed.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        elif isinstance(part, bytes):
            hashed.update(b"%d " % len(part) + part)
        else:
            hashed.update(ascii(part).encode() + b"\0")
    return hashed.hexdigest()


@functools.cache
def _environment() -> str:
    """Python's version and every installed library's, which the metadata folders' names hold."""
    installed = {path.name for folder in sys.path for path in Path(folder).glob("*.dist-info")}
    return digest([sys.version, *sorted(installed)])


@functools.cache
def _source(package: str) -> str:
    """An editable install changes without changing its version."""
    module = sys.modules[package]
    folders = getattr(module, "__path__", [])
    files = [path for folder in folders for path in sorted(Path(folder).rglob("*.py"))]
    return digest(path.read_bytes() for path in files or [Path(str(module.__file__))])


def fetch[T](
    store: Store,
    key: Iterable[object],
    code: Iterable[type],
    make: Callable[[], T],
    save: Callable[[T], State],
    restore: Callable[[Any], T],
) -> T:
    """What `make` returns. `code` is the components that it runs."""
    packages = {base.__module__.partition(".")[0] for kind in code for base in kind.__mro__}
    sources = map(_source, sorted(packages - sys.stdlib_module_names))
    name = digest([_environment(), *sources, *key])
    try:
        if (state := store.get(name)) is not None:
            return restore(state)
    except Exception as error:  # A damaged entry, like a missing one, is only a miss.
        _log.debug("Not in the cache: %r", error)
    made = make()
    try:
        store.put(name, save(made))
    except (OSError, TypeError) as error:  # A full disk, or a plugin with no state to give.
        _log.debug("Not cached: %r", error)
    return made
