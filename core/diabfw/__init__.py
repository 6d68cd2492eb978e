"""Diabetes prediction studies from TOML recipes, leak-free by default.

Names are imported on first use, so that `diabfw --help` loads no array library.
"""

import lazy_loader

_own, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in __all__:
        return _own(name)
    import diabfw.registry as registry

    # A plugin may offer a name, as the serving plugin does `diabfw.load`.
    for entry in () if name.startswith("_") else registry.installed("api"):
        if entry.name == name:
            return registry.imported(entry)
    raise AttributeError(f"module 'diabfw' has no attribute {name!r}")
