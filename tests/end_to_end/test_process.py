import subprocess
import sys

import pytest
from helpers import cli, cohort, recipe, saved

from diabfw_storage.cache import cache_folder, cached_files

WATCHED = """
import logging, os, random, signal, sys, warnings
import catboost, flax.linen, jax, lightgbm, matplotlib, numpy, optax, pandas, xgboost
from threadpoolctl import threadpool_info
import imblearn, matplotlib.figure, scipy.special, sklearn.tree
if sys.argv[1]:
    jax.config.update("jax_compilation_cache_dir", sys.argv[1])

def state():
    return {
        "environment": dict(os.environ),
        "jax": dict(jax.config.values),
        "matplotlib": dict.copy(matplotlib.rcParams),
        "sklearn": sklearn.get_config(),
        "threads": {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()},
        "numpy": (numpy.geterr(), numpy.random.get_state()[1].tolist(), random.getstate()),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "place": (os.getcwd(), signal.getsignal(signal.SIGINT), sys.stdout, sys.stderr),
    }

before = state()
import diabfw
diabfw.load(diabfw.run("recipe.toml").folder).predict("table.csv")
assert state() == before, [key for key, value in state().items() if value != before[key]]
"""
MODELS = {
    name: {"use": name, "features": ["raw"], **options}
    for name, options in {
        "dense": {"epochs": 1},
        **{name: {"n_estimators": 3} for name in ("catboost", "lightgbm", "xgboost", "bagging")},
    }.items()
}


@pytest.mark.parametrize("own_folder", ["", "mine"])
def test_a_run_in_python_leaves_the_process_as_it_found_it(own_folder, monkeypatch):
    monkeypatch.delenv("XLA_FLAGS", raising=False)
    saved(recipe(models=MODELS, evaluation={"use": "kfold", "folds": 2}), cohort(80))
    done = subprocess.run(
        [sys.executable, "-c", WATCHED, own_folder], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    assert (cache_folder() / "compiled").exists() == (not own_folder)


def test_compiled_code_is_kept_counted_and_cleared():
    cli("run", saved(recipe({"use": "dense", "epochs": 1}), cohort(80)), "--metrics-only")
    everything = {path for path in cache_folder().rglob("*") if path.is_file()}
    assert {path for _, _, path in cached_files()} == everything
    assert any("_forward" in path.name for path in everything)
    cli("cache", "clear")
    assert not any(path.exists() for path in everything)


@pytest.mark.parametrize("command", ["check", "run"])
def test_output_that_is_redirected_as_cp1252_takes_chinese_headers(command, monkeypatch):
    table = cohort().rename(columns={"x0": "年龄"}).assign(常数=1)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    quick = ["--metrics-only"] * (command == "run")
    assert r"\u5e38\u6570" in cli(command, saved(recipe(), table), *quick).stdout


def test_a_missing_openmp_is_named_with_its_fix(tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    (site / "lightgbm.py").write_text("raise OSError('Library not loaded: @rpath/libomp.dylib')")
    monkeypatch.setenv("PYTHONPATH", str(site))
    refused = cli("run", saved(recipe("lightgbm"), cohort()), status=2)
    assert "lightgbm needs OpenMP, which is missing; run `brew install libomp`" in refused.stderr
