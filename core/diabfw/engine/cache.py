"""Fitted states on disk, keyed by everything that could change them."""

import contextlib
import functools
import hashlib
import logging
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import numpy as np
import platformdirs

from diabfw.contracts.errors import InputError
from diabfw.contracts.state import State, read_state, write_state
from diabfw.output.folder import replacing

T = TypeVar("T")

DEFAULT_MEGABYTES = 2000

# Fits, those being written, and JAX's compiled code. Anything else in the folder is a user's.
_OURS = re.compile(r"[0-9a-f]{64}|\.unfinished-[0-9a-f]{32}|compiled/.+-[0-9a-f]{64}-(cache|atime)")

_log = logging.getLogger("diabfw")


def cache_folder() -> Path:
    """A folder of our own inside DIABFW_CACHE, so that clearing it can touch nothing else."""
    root = os.environ.get("DIABFW_CACHE") or platformdirs.user_cache_dir("diabfw")
    return Path(root).expanduser() / "diabfw-fits"


def cache_limit() -> int:
    megabytes = os.environ.get("DIABFW_CACHE_MB") or str(DEFAULT_MEGABYTES)
    if not megabytes.isdecimal():
        raise InputError(f"DIABFW_CACHE_MB must be a whole number of megabytes, not {megabytes!r}")
    return int(megabytes) * 10**6


def cached_files() -> list[tuple[float, int, Path]]:
    """When each file was last used, and its size; oldest first."""
    found = []
    for path in cache_folder().rglob("*"):
        with contextlib.suppress(FileNotFoundError):  # Another run may be pruning too.
            if _OURS.fullmatch(path.relative_to(cache_folder()).as_posix()) and path.is_file():
                status = path.stat()
                found.append((status.st_mtime, status.st_size, path))
    return sorted(found)


def clear_cache() -> None:
    for _, _, path in cached_files():
        path.unlink(missing_ok=True)


def digest(parts: Iterable[object]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(f"{part.dtype}{part.shape}".encode())
            hashed.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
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


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._limit = cache_limit()
        self._written = 0
        self._lock = threading.Lock()

    @classmethod
    def open(cls) -> "Cache | None":
        """The user's cache or, where it cannot be both written and kept private, none."""
        folder = cache_folder()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if hasattr(os, "getuid") and folder.lstat().st_uid != os.getuid():
                raise PermissionError("it belongs to another user")
            folder.chmod(0o700)
        except OSError as error:
            _log.warning("Running without the cache in %s: %s", folder, error)
            return None
        return cls(folder)

    def fetch(
        self,
        key: Iterable[object],
        code: Iterable[type],
        make: Callable[[], T],
        save: Callable[[T], State],
        restore: Callable[[State], T],
    ) -> T:
        """What `make` returns. `code` is the components that it runs."""
        packages = {base.__module__.partition(".")[0] for kind in code for base in kind.__mro__}
        sources = map(_source, sorted(packages - sys.stdlib_module_names))
        path = self.folder / digest([_environment(), *sources, *key])
        try:
            with path.open("rb") as file:
                restored = restore(read_state(file))
            path.touch()
        except Exception as error:  # A damaged entry, like a missing one, is only a miss.
            _log.debug("Not in the cache: %r", error)
        else:
            return restored
        made = make()
        try:
            self._store(path, save(made))
        except (OSError, TypeError) as error:  # A full disk, or a plugin with no state to give.
            _log.debug("Not cached: %r", error)
        return made

    def _store(self, path: Path, state: State) -> None:
        with replacing(path) as file:
            write_state(state, file)
            if (size := file.tell()) > self._limit / 4:
                raise OSError("it would crowd out too much else")
        with self._lock:
            self._written += size
            if self._written > self._limit / 10:
                self.prune()

    def prune(self) -> None:
        """Drop what was used least recently, until the rest is within the limit."""
        if not self._written:
            return
        self._written = 0
        files = cached_files()
        excess = sum(size for _, size, _ in files) - self._limit
        for _, size, path in files:
            if excess <= 0:
                break
            path.unlink(missing_ok=True)
            excess -= size
