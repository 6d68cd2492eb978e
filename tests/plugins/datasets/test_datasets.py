import functools
import hashlib
import http.server
import threading
import zipfile
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import cli, run, value

import diabfw
from diabfw_datasets.papers import Dryad, EarlyStage, Iraqi

DRYAD_HEADERS = [
    *(
        "id",
        "Age (y)",
        "Gender(1, male; 2, female)",
        "site",
        "height(cm)",
        "weight(kg)",
        "BMI(kg/m2)",
    ),
    *("SBP(mmHg)", "DBP(mmHg)", "FPG (mmol/L)", "Cholesterol(mmol/L)", "Triglyceride(mmol/L)"),
    *("HDL-c(mmol/L)", "LDL(mmol/L)", "ALT(U/L)", "AST(U/L)", "BUN(mmol/L)", "CCR(umol/L)"),
    "FPG of final visit(mmol/L)",
    "Diabetes diagnosed during followup\uff081,Yes\uff09",
    "censor of diabetes at followup(1, Yes; 0, No)",
    "year of followup",
    "smoking status(1,current smoker;2, ever smoker;3,never smoker)",
    "drinking status(1,current drinker;2, ever drinker;3,never drinker)",
    "family histroy of diabetes(1,Yes;0,No)",
]


def load(name, seed=0, **options):
    return diabfw.component("dataset", name, **options).load(diabfw.DataRequest(seed=seed))


@pytest.fixture
def empty(monkeypatch, tmp_path):
    monkeypatch.setenv("DIABFW_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def serve(empty, tmp_path, monkeypatch):
    """Point a dataset's download at a file on a loopback server."""

    class Publisher(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if not self.headers["User-Agent"].startswith("diabfw/"):
                return self.send_error(429)
            return super().do_GET()

    handler = functools.partial(Publisher, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def point(dataset, name, sha256):
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            monkeypatch.setattr(
                dataset, "download", attrs.evolve(dataset.download, url=url, sha256=sha256)
            )

        yield point
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "rows", "cases", "predictors"),
    [
        ("early_stage", 520, 320, 16),
        ("iraqi", 947, 844, 11),
        ("frankfurt", 2000, 684, 8),
        ("tianchi", 5642, 458, 39),
    ],
)
def test_the_real_tables_have_their_known_counts(real, name, rows, cases, predictors):
    real(name)
    cohort = load(name)
    assert (len(cohort), cohort.outcome.sum(), len(cohort.predictors.columns)) == (
        rows,
        cases,
        predictors,
    )
    assert all(len(column.levels) in (0, 2) for column in cohort.predictors.columns)


def test_stitching_on_the_outcome_is_what_makes_the_table_easy(real):
    real("iraqi"), real("early_stage")
    only_a_tree = {
        "models": {"dt": {"use": "decision_tree", "features": ["raw"], "max_depth": 6}},
        "primary": "raw/dt",
    }
    joined = run("cnn_lstm_rf", as_published=True, overrides=only_a_tree)
    control = run("cnn_lstm_rf", as_published=True, overrides=only_a_tree | {"data.join": "random"})
    assert (joined.results["data"]["rows"], len(joined.results["data"]["predictors"])) == (400, 25)
    assert value(joined, "accuracy") > 0.93
    assert value(control, "accuracy") < 0.75


def test_dryad_is_read_from_a_workbook_with_its_real_headers(empty):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(3, 7, (1200, 25)).round(2), columns=DRYAD_HEADERS)
    label = (table["FPG (mmol/L)"] + random.normal(size=1200) > 7.5).astype(int)
    table[DRYAD_HEADERS[20]], table["id"] = label, range(1200)
    table[DRYAD_HEADERS[18]] += 5 * label
    table[DRYAD_HEADERS[19]] = label.where(label == 1)
    table.iloc[300:, 22:24] = table.iloc[::3, 12:14] = np.nan
    Dryad.location().parent.mkdir(parents=True)
    table.to_excel(Dryad.location(), sheet_name="RC", index=False)
    kept = [header for n, header in enumerate(DRYAD_HEADERS) if n not in (0, 3, 18, 19, 20, 21)]
    assert load("dryad").predictors.names == kept
    assert load("dryad").predictors.column("FPG (mmol/L)").unit == "mmol/L"
    (study,) = diabfw.evaluate([diabfw.prepare("chi2_mi_xgboost", only=["scaled/lr"])])
    assert 0.75 < study.models["scaled/lr"].metrics["auc"].value < 0.97


def test_a_download_is_checked_and_unpacked(serve):
    with zipfile.ZipFile("served.zip", "w") as archive:
        archive.writestr(EarlyStage.file_name, "Age,class\n40,Positive\n50,Negative\n")
    serve(EarlyStage, "served.zip", "0" * 64)
    with pytest.raises(
        diabfw.InputError, match=r"(?s)SHA256.*save it as .*early_stage.diabetes_data_upload.csv"
    ):
        EarlyStage.fetch()
    assert not list(EarlyStage.location().parent.iterdir())
    serve(EarlyStage, "served.zip", hashlib.sha256(Path("served.zip").read_bytes()).hexdigest())
    assert EarlyStage.fetch() == EarlyStage.location()
    assert load("early_stage").outcome.tolist() == [1, 0]


def test_a_download_with_no_checksum_is_checked_by_its_rows(serve):
    serve(Iraqi, "served", None)
    with pytest.raises(diabfw.InputError, match=r"(?s)404.*Dataset of Diabetes"):
        Iraqi.fetch()
    Path("served").write_bytes(b"AGE,CLASS\r" + b"50,Y\r" * 999)
    with pytest.raises(diabfw.InputError, match="999 rows"):
        Iraqi.fetch()
    Path("served").write_bytes(b"AGE,CLASS\r" + b"50,Y\r" * 1000)
    assert Iraqi.fetch().exists()


def test_an_absent_table_says_which_file_to_put_where(empty):
    assert (
        str(empty / "frankfurt/diabetes.csv")
        in cli("datasets", "fetch", "frankfurt", status=2).stderr
    )
    assert "diabfw datasets fetch early_stage" in cli("run", "xgb_dnn_vote", status=2).stderr
    listed = {line.split()[0]: line for line in cli("datasets", "list").stdout.splitlines()}
    assert "bundled" in listed["pima"]
    assert "to get by hand" in listed["tianchi"]
    assert "Akimel O'odham" in cli("datasets", "show", "pima").stdout
