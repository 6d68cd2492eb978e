"""Offers every run its cache and its folder."""

from collections.abc import Sequence
from pathlib import Path

import diabfw


@diabfw.hookimpl
def diabfw_open_cache() -> diabfw.Store | None:
    from diabfw_storage.cache import DiskStore

    return DiskStore.open()


@diabfw.hookimpl
def diabfw_open_folder(
    out: str | Path | None,
    owner: str,
    name: str,
    files: Sequence[str],
    overwrite: bool,
    inputs: Sequence[Path],
) -> diabfw.Staging:
    from diabfw_kit.folders import Destination

    return Destination(out, owner, files, name=name, overwrite=overwrite, inputs=inputs)
