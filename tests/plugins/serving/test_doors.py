"""One patient gets one risk, or one refusal, at every door."""

import html
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from clinics import PATIENT, RECIPE, patients
from hypothesis import given, settings
from hypothesis import strategies as st

import diabfw
from diabfw_serving.commands.predict import predict

CELLS = {
    "age": ["25", "79", "101", "250", "5o", "61 years", "-3"],
    "Weight": ["130", "130 lb", "110 kg", "80", "18o", "176,5", "1,200", "450", "0"],
    "Height": ["155", "1,80 m", "67", "67 in", "1700"],
    "activity": ["2", "3", "4"],
    "health": ["1", "5", "5.0", "9", "2.5"],
    "x18": ["280", "1,200", "1.200", "9999", "NA", "<5", "0"],
    "glucose": ["5,5", "1.1", "33", "108", "108 mg/dL", "6,125", "6.5.1"],
    "seen": ["2021-12-31", "31/12/2021", "31/12/2019", "soon"],
    "bmi": ["27.6", "48", "19", "200"],
}
USUAL = {name: str(value) for name, value in PATIENT.items()} | {"bmi": ""}
CHANGE = st.one_of(st.tuples(st.just(n), st.sampled_from([*c, ""])) for n, c in CELLS.items())
ANYONE = st.lists(CHANGE, max_size=3).map(lambda changes: USUAL | dict(changes))


@pytest.fixture(scope="module")
def classifier():
    return diabfw.RecipeClassifier(RECIPE).fit(patients().drop(columns="y"), patients().y)


def by_the_form(client, patient):
    names = [field["name"] for field in client.get("/api/model").json()["variables"]]
    names = [{"height": "Height"}.get(name, name) for name in names]
    posted = {f"value{n}": patient.get(name, "") for n, name in enumerate(names)}
    page = html.unescape(client.post("/", data=posted, follow_redirects=True).text)
    return found[1] if (found := re.search('id="risk">(.*?)<', page)) else None


@settings(max_examples=120)
@given(ANYONE)
def test_every_door_gives_the_same_risk_or_the_same_refusal(
    clinic_run, clinic_client, classifier, patient
):
    model, frame = diabfw.load(clinic_run), pd.DataFrame([patient])
    expected = model.predict(patient).iloc[0]
    frame.to_csv("one.csv", index=False)
    written = CliRunner().invoke(predict, [str(clinic_run), "one.csv"]).stdout
    among_others = model.predict(pd.concat([patients(9, seed=1).astype(str), frame]))
    for scored in (pd.read_csv(io.StringIO(written)), model.predict(frame), among_others):
        np.testing.assert_allclose(scored.risk.iloc[-1], expected.risk, rtol=1e-12)
        assert scored.problem.astype(object).fillna("").iloc[-1] == expected.problem
        assert scored.note.astype(object).fillna("").iloc[-1] == expected.note
    answer = clinic_client.post("/api/predict", json={"patient": patient}).json()
    if expected.problem:
        assert answer["detail"] == expected.problem
        assert by_the_form(clinic_client, patient) is None
        with pytest.raises(diabfw.InputError, match=re.escape(expected.problem)):
            classifier.predict_proba(frame)
        return
    assert (answer["risk"], answer["note"] or "") == (expected.risk, expected.note)
    assert classifier.predict_proba(frame)[0, 1] == pytest.approx(expected.risk)
    shown = by_the_form(clinic_client, patient)
    assert shown == f"{expected.risk:.1%}" or not 0.001 <= expected.risk <= 0.999


@settings(max_examples=5)
@given(st.lists(ANYONE, min_size=12, max_size=12))
def test_validation_scores_and_refuses_the_rows_that_predict_does(clinic_run, odd):
    table = pd.concat(
        [pd.DataFrame(odd).assign(y=1), patients(100, seed=2).astype(str)], ignore_index=True
    )
    table.to_csv("other.csv", index=False)
    quick = "".join(f"{name} = false\n" for name in diabfw.defaults().analyses)
    Path("other.toml").write_text(
        f"outputs = []\n[analyses]\n{quick}[data]\nuse = 'table'\npath = 'other.csv'\ntarget = 'y'"
        "\nallow = ['oversampled', 'near-copies']"
    )
    expected = diabfw.load(clinic_run).predict("other.csv").risk.dropna()
    scored = diabfw.validate(clinic_run, "other.toml", out="out", overwrite=True).predictions
    assert scored.row.tolist() == expected.index.tolist()
    np.testing.assert_allclose(scored.risk, expected)
