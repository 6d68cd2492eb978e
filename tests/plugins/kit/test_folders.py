import subprocess
import sys
from pathlib import Path

import pytest
from helpers import contents, put
from hypothesis import given
from hypothesis import strategies as st

import diabfw
from diabfw_kit.folders import Destination

KILLED_AT = """
import os, sys
from diabfw_kit.folders import Destination
rename, left = os.rename, iter(range(int(sys.argv[1])))
os.rename = lambda *paths: os._exit(9) if next(left, None) is None else rename(*paths)
with Destination("out", "test", ["mark"], overwrite=True).staging() as scratch:
    for name in ("mark", "same", "added"):
        (scratch / name).write_text("new")
"""


@pytest.mark.parametrize("renames", range(6))
def test_a_command_killed_while_it_replaces_is_undone_by_the_next(renames, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    with Destination("out", "test", ["mark"]).staging() as scratch:
        for name in ("mark", "same", "sub/stale"):
            put(scratch / name, "old")
    before = contents("out")
    assert subprocess.run([sys.executable, "-c", KILLED_AT, str(renames)]).returncode == 9
    assert Path("out/mark").exists() == (renames == 0)
    Destination("out", "test", ["mark"], overwrite=True)
    assert contents("out") == before


NAMES = st.sampled_from(["mark", "a", "b", "sub/a", "sub/b"])


@given(st.lists(st.one_of(NAMES, st.sets(NAMES)), max_size=8))
def test_no_order_of_edits_and_commands_loses_an_edit(tmp_path_factory, events):
    folder, edited = tmp_path_factory.mktemp("out"), {}
    for number, event in enumerate(events):
        if isinstance(event, str):
            put(folder / event, edited.setdefault(event, f"edit {number}"))
            continue
        try:
            with Destination(folder, "test", ["mark"], overwrite=True).staging() as scratch:
                for name in {"mark", *event}:
                    put(scratch / name, f"run {number}")
        except diabfw.InputError:
            assert edited
        assert {name: (folder / name).read_text() for name in edited} == edited
