"""Offers the cache to every run."""

import diabfw


@diabfw.hookimpl
def diabfw_open_cache() -> "diabfw.Store | None":
    from diabfw_cache.store import DiskStore

    return DiskStore.open()
