from pathlib import Path

from helpers import cli, cohort, recipe, run

from diabfw_storage.cache import cache_folder, cached_files

STEPS = [{"use": "spy_step", "name": "first"}, {"use": "spy_step", "name": "second"}]


def refitted(seen, table, **overrides):
    seen.clear()
    finished = run(recipe("spy", STEPS), table, cache=True, overrides=overrides)
    return {name for kind, name, *_ in seen if kind == "fit"}, finished.results["models"]


def test_a_damaged_entry_is_fitted_again(seen):
    first = refitted(seen, cohort(100))
    for _, size, path in cached_files():
        path.write_bytes(path.read_bytes()[: size // 2])
    assert refitted(seen, cohort(100)) == first


def test_the_cache_is_private_bounded_and_easy_to_clear(monkeypatch):
    monkeypatch.setenv("DIABFW_CACHE_MB", "1")
    run(
        recipe({"use": "random_forest"}, evaluation={"use": "kfold", "folds": 10}),
        cohort(),
        cache=True,
    )
    assert cache_folder().stat().st_mode & 0o077 == 0
    assert 0 < sum(size for _, size, _ in cached_files()) <= 10**6
    (mine := cache_folder() / "mine.txt").write_text("")
    assert "of 1 MB" in cli("cache", "show").stdout
    cli("cache", "clear")
    assert not cached_files()
    assert mine.exists()


def test_a_run_works_without_a_usable_cache_and_no_cache_writes_none(monkeypatch):
    run(recipe(), cohort(), cache=False)
    assert not cache_folder().exists()
    Path("file").write_text("")
    monkeypatch.setenv("DIABFW_CACHE", "file")
    assert run(recipe(), cohort(), cache=True).results["models"]
