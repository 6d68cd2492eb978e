"""Diabetes prediction studies from TOML recipes, leak-free by default.

Names are imported on first use, so that `diabfw --help` loads no array library.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
