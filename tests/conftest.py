import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

gc.set_threshold(20_000)  # As the command does.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# The plugins in spies.py are found as any other package's are: through entry points.
_SITE = tempfile.TemporaryDirectory()
_INFO = Path(_SITE.name, "diabfw_spies-1.0.dist-info")
_INFO.mkdir()
(_INFO / "METADATA").write_text("Metadata-Version: 2.1\nName: diabfw-spies\nVersion: 1.0\n")
(_INFO / "entry_points.txt").write_text(
    """
[diabfw.classifiers]
spy = spies:SpyClassifier
faulty = spies:Faulty
nonconforming = spies:Nonconforming
[diabfw.preprocessors]
spy_step = spies:SpyStep
[diabfw.writers]
spy_writer = spies:SpyWriter
[diabfw.listeners]
spy_listener = spies:SpyListener
"""
)
sys.path.append(_SITE.name)


@pytest.fixture(autouse=True)
def _private_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DIABFW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([_SITE.name, str(Path(__file__).parent)]))


@pytest.fixture
def register():
    """`diabfw.register`, undone after the test."""
    from helpers import forget_plugins

    import diabfw

    yield diabfw.register
    forget_plugins()


@pytest.fixture
def seen():
    import spies

    spies.SEEN.clear()
    return spies.SEEN


@pytest.fixture
def real():
    """The path of a real table under DIABFW_DATA; skips the test where it is absent."""

    def find(name):
        path = Path(os.environ.get("DIABFW_DATA", "absent"), name)
        if not path.exists():
            pytest.skip(f"needs {name} under DIABFW_DATA")
        return path

    return find


@pytest.fixture(scope="session")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not path:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path,
            args=["--disable-quic"],
            ignore_default_args=["--disable-back-forward-cache"],
        )
