from helpers import cohort, recipe, run


def test_a_search_records_its_choice_in_each_fold():
    finished = run(
        recipe({"use": "knn", "tune": {"n_neighbors": [1, 40], "weights": ["uniform"]}}), cohort()
    )
    chosen = [fit["tuned"] for fit in finished.results["models"]["raw/m"]["fits"]]
    assert chosen == [{"n_neighbors": 40, "weights": "uniform"}] * 5


def test_a_random_search_tries_its_number_of_different_candidates(seen):
    model = {
        "use": "spy",
        "tune": {"name": list("abcdefgh")},
        "search": {"use": "random", "trials": 3},
    }
    run(recipe(model, evaluation={"use": "holdout"}), cohort())
    assert len({name for kind, name, *_ in seen if kind == "fit"}) == 3
