import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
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
def test_a_command_killed_while_it_replaces_is_undone_by_the_next(renames):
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


def test_commands_that_finish_together_leave_one_whole_set_of_files():
    names, together = ["mark", *map(str, range(40))], threading.Barrier(4)

    def command(number):
        with Destination("out", "test", ["mark"], overwrite=True).staging() as scratch:
            for name in names:
                put(scratch / name, str(number))
            together.wait(30)

    for _ in range(3):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(command, range(4)))
        assert sorted(contents("out")) == sorted(names)
        assert len(set(contents("out").values())) == 1


def test_a_file_put_in_the_way_of_a_killed_commands_undoing_is_named_with_the_cure():
    with Destination("out", "test", ["mark"]).staging() as scratch:
        put(scratch / "mark", "old")
    subprocess.run([sys.executable, "-c", KILLED_AT, "1"], check=False)
    put("out/mark")
    with pytest.raises(diabfw.InputError, match="move the first"):
        Destination("out", "test", ["mark"], overwrite=True)
    Path("out/mark").unlink()
    Destination("out", "test", ["mark"], overwrite=True)
    assert contents("out") == {"mark": b"old"}
