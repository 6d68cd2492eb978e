"""The core alone: no built-in plugin is registered, and the study is made of this file's."""

import ast
import contextlib
import json
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import attrs
import numpy as np

import diabfw

CORE = Path(diabfw.__file__).parent


@attrs.frozen
class Line(diabfw.Dataset):
    def load(self, request):
        values = np.linspace(0, 1, 40)[:, None]
        return diabfw.Cohort(
            predictors=diabfw.Features.numbered(values, "x"), outcome=np.arange(40) // 20
        )


@attrs.frozen
class Alternate(diabfw.Splitter):
    def split(self, cohort, seed, *, literal=False):
        even, odd = np.arange(len(cohort)).reshape(-1, 2).T
        return [diabfw.Split(even, odd, fold=0), diabfw.Split(odd, even, fold=1)]


@attrs.frozen
class Itself(diabfw.Scorer):
    def score(self, features):
        return features["x_1"]


@attrs.frozen
class Echo(diabfw.Classifier):
    def fit(self, train, context) -> Itself:
        return Itself()


@attrs.frozen
class Hits(diabfw.Metric):
    def value(self, predictions):
        return np.mean(predictions.decision == predictions.outcome)


class Here(diabfw.Staging):
    folder = Path()

    def staging(self):
        return contextlib.nullcontext(self.folder)

    def spare_earlier(self):
        pass


class Bare:
    @diabfw.hookimpl
    def diabfw_defaults(self):
        return diabfw.Defaults(splitter="alternate", metrics=("hits",))

    @diabfw.hookimpl
    def diabfw_open_folder(self):
        return Here()

    @diabfw.hookimpl
    def diabfw_run_folds(self, work, progress):
        print(f"running {len(work.tasks)} folds backwards")
        shares = reversed(list(map(diabfw.Share, range(len(work.tasks)))))
        return [work.do([share], 1, progress)[0] for share in shares]


def test_a_study_runs_with_no_built_in_plugin():
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["running 3 folds backwards", "[]"], done.stderr
    results = json.loads(Path("results.json").read_text())
    assert results["models"]["raw/m"]["metrics"] == {
        "hits": {"value": 1, "low": None, "high": None}
    }
    assert [part["name"] for part in results["parts"]] == ["line", "alternate", "echo", "hits"]
    assert {path.name for path in Path().iterdir()} == {
        *("results.json", "predictions.csv", "recipe.toml")
    }


def test_the_core_names_no_plugin_and_none_of_their_files():
    built_in = [entry for entry in diabfw.entries() if entry.package == "diabfw"]
    names = {entry.name for entry in built_in}
    names |= {name for e in built_in if e.kind == "writer" for name in e.load().files}
    texts = {
        node.value
        for path in CORE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    # Words of the recipe's own grammar that a plugin happens to be called too.
    assert texts & names <= {"model", "models", "repeats"}
    assert not [text for text in texts for name in names if f'use = "{name}"' in text]


if __name__ == "__main__":
    metadata.entry_points = metadata.EntryPoints
    for plugin in (Line, Alternate, Echo, Hits, Bare()):
        diabfw.register(plugin)
    models = {"m": {"use": "echo", "features": "raw"}}
    diabfw.run({"data": {"use": "line"}, "features": {"raw": {}}, "models": models})
    print([name for name in sys.modules if name.startswith("diabfw_")])
