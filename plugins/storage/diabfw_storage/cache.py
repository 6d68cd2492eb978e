"""Fitted states in a private folder of bounded size."""

import contextlib
import logging
import os
import re
import threading
import uuid
from pathlib import Path

import platformdirs

from diabfw import InputError, State, Store, read_state, write_state

DEFAULT_MEGABYTES = 2000

# Fits, those being written, and JAX's compiled code. Anything else in the folder is a user's.
_OURS = re.compile(r"[0-9a-f]{64}|\.unfinished-[0-9a-f]{32}|compiled/.+-[0-9a-f]{64}-(cache|atime)")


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


class DiskStore(Store):
    folder: Path

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._limit = cache_limit()
        self._written = 0
        self._lock = threading.Lock()

    @classmethod
    def open(cls) -> DiskStore | None:
        """The user's cache or, where it cannot be both written and kept private, none."""
        folder = cache_folder()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if hasattr(os, "getuid") and folder.lstat().st_uid != os.getuid():
                raise PermissionError("it belongs to another user")
            folder.chmod(0o700)
        except OSError as error:
            logging.getLogger("diabfw").warning(
                "Running without the cache in %s: %s", folder, error
            )
            return None
        return cls(folder)

    def get(self, key: str) -> State | None:
        with contextlib.suppress(FileNotFoundError), (self.folder / key).open("rb") as file:
            os.utime(file.name)
            return read_state(file)
        return None

    def put(self, key: str, state: State) -> None:
        partial = self.folder / f".unfinished-{uuid.uuid4().hex}"
        try:
            with partial.open("x+b") as file:
                write_state(state, file)
                size = file.tell()
            if size > self._limit / 4:  # It would crowd out too much else.
                return
            partial.replace(self.folder / key)
        finally:
            partial.unlink(missing_ok=True)
        with self._lock:
            self._written += size
            if self._written > self._limit / 10:
                self.close()

    def close(self) -> None:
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
