import doctest
import re

import attrs
import numpy as np
from helpers import ROOT, cli

import diabfw

PAGE = (ROOT / "docs/interface.md").read_text(encoding="utf-8")
ENTRIES = dict(re.findall(r"(?ms)^### `(.*?)`\n(.*?)(?=^##|\Z)", PAGE))


def test_the_page_is_not_stale():
    assert cli("plugins", "interface").stdout == PAGE, "run `make reference`"


def test_every_public_name_is_explained_there():
    assert {name[7:] for name in ENTRIES if name.startswith("diabfw.")} == set(diabfw.__all__)
    prose = {name: re.sub(r"(?ms)```.*?```|^- .*?$", "", text) for name, text in ENTRIES.items()}
    assert [name for name, text in prose.items() if not text.strip()] == []


def test_its_examples_run(register):
    names = {"attrs": attrs, "diabfw": diabfw, "np": np, "__name__": "__main__"}
    examples = doctest.DocTestParser().get_doctest(PAGE.replace("```", ""), names, "page", None, 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert (failed, tried) == (0, PAGE.count(">>> "))
    assert tried > 20


def test_nothing_untyped_crosses_the_border():
    untyped = {name for name, text in ENTRIES.items() if re.search(r"[:>,\[] ?Any\b", text)}
    # Two declare a field of any type, and `Run.results` is results.json for users' scripts.
    assert untyped == {
        "diabfw.option",
        "diabfw_kit.networks.module_option",
        "diabfw.Run",
        "diabfw.Shown",
    }


def test_built_in_plugins_use_only_public_names():
    plugins = "\n".join(path.read_text() for path in (ROOT / "plugins").rglob("*.py"))
    imported = " ".join(re.findall(r"from diabfw import (\([^)]*\)|.*)", plugins))
    used = {*re.findall(r"\w+", imported), *re.findall(r"\bdiabfw\.([a-zA-Z]\w*)", plugins)}
    assert used <= {*diabfw.__all__, "load"}
