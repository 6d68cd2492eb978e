import contextlib
import os
import subprocess

import httpx
import numpy as np
import pytest
from helpers import COMMAND, cli, clinic, recipe, trained

import diabfw

PATIENT = {"age": 61, "glucose": 163.7, "cholesterol": None, "sex": "female", "smoker": True}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return trained(
        recipe(title="<b>Clinic</b>"), clinic(), tmp_path_factory.mktemp("served")
    ).folder


@contextlib.contextmanager
def serving(folder, **environment):
    """A client of the installed command; afterwards, `log` is all that the server printed."""
    command = [COMMAND, "serve", folder / "model.diabfw", "--port=0"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | environment,
    ) as server:
        try:
            with httpx.Client(
                base_url=server.stdout.readline().split()[-1], trust_env=False, timeout=60
            ) as client:
                yield client
        finally:
            server.terminate()
        client.log = server.stdout.read()


@pytest.fixture(scope="module")
def client(folder):
    with serving(folder) as connected:
        yield connected


def test_the_api_gives_the_same_risks_for_one_patient_or_a_batch(client, folder):
    model, table = diabfw.load(folder), clinic(30, seed=1)
    assert client.base_url.host == "127.0.0.1"
    one = client.post("/api/predict", json={"patient": PATIENT, "explain": True}).json()
    assert one["risk"] == model.predict(PATIENT).risk[0]
    assert one["reasons"][0]["variable"] == "glucose"
    molar = {"patient": PATIENT | {"glucose": 163.7 / 18.016}, "units": {"glucose": "mmol/L"}}
    assert client.post("/api/predict", json=molar).json()["risk"] == pytest.approx(one["risk"])
    patients = [*table.replace({np.nan: None}).to_dict("records"), PATIENT | {"age": 550}]
    *good, bad = client.post("/api/predict", json={"patients": patients}).json()["results"]
    np.testing.assert_allclose([each["risk"] for each in good], model.predict(table).risk)
    assert bad["risk"] is None
    assert "age = 550" in bad["problem"]
    assert set(client.get("/openapi.json").json()["paths"]) == {"/api/model", "/api/predict"}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"patient": {"age": 50}}, "no column 'glucose'"),
        ({"patient": {}}, "no column 'age'"),
        ({"patients": [PATIENT, {"age": 50}]}, "patient 2 has no 'glucose'"),
        ({"patient": PATIENT | {"glucose": 7.1}}, "probably in mmol/L"),
        ({"patient": PATIENT | {"glucose": [1]}}, "glucose"),
        ({"patient": PATIENT, "units": {"glucose": "stone"}}, "cannot convert"),
        ({"patients": []}, "at least 1"),
    ],
)
def test_a_bad_request_is_refused_with_its_reason(client, body, words):
    answer = client.post("/api/predict", json=body)
    assert answer.status_code == 422
    assert words in answer.json()["detail"]


def test_size_and_host_are_checked(client):
    assert client.post("/api/predict", content=b" " * 2_000_001).status_code == 413
    assert client.post("/api/predict", content=iter([b" " * 10**6] * 3)).status_code == 413
    assert client.get("/", headers={"Host": "rebound.example"}).status_code == 400
    assert (
        client.get("/", headers={"Host": "localhost:8000"}).headers["cache-control"] == "no-store"
    )


def test_a_token_is_needed_beyond_loopback_and_no_value_is_logged(folder):
    assert "needs a token" in cli("serve", folder, "--host=0.0.0.0", status=2).stderr
    token = "sixteen-letters-or-more"
    with serving(folder, DIABFW_TOKEN=token) as client:
        assert client.get("/").status_code == 401
        assert client.get("/", auth=("", "wrong")).status_code == 401
        assert client.get("/?glucose=163.7", auth=("anyone", token)).status_code == 200
        for patient, status in ((PATIENT, 200), (PATIENT | {"sex": "163.7"}, 422)):
            answer = client.post(
                "/api/predict",
                json={"patient": patient},
                headers={"Authorization": f"Bearer {token}"},
            )
            assert answer.status_code == status
    assert "163.7" not in client.log


def test_the_form_works_on_a_phone_by_keyboard_with_nothing_from_elsewhere(client, folder, browser):
    page, requests = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.set_default_timeout(10_000)
    page.goto(str(client.base_url))
    assert page.inner_text("h1") == "<b>Clinic</b>"
    assert page.get_by_label("Unit of glucose").input_value() == "mg/dL"
    for keys in ("61", "9,1", "m", "", "", "F", "y", ""):
        page.keyboard.press("Tab")
        page.keyboard.type(keys)
    page.keyboard.press("Enter")
    expected = (
        diabfw.load(folder).predict(PATIENT | {"glucose": 9.1}, units={"glucose": "mmol/L"}).risk[0]
    )
    assert page.inner_text("#risk") == f"{expected:.1%}"
    assert all(
        words in page.inner_text("main")
        for words in ("threshold", "raises it by", "500 rows", "AUC", "not give a diagnosis")
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("age").fill('550"><i>')
    page.keyboard.press("Enter")
    assert "No risk can be given" in page.inner_text(".refused")
    assert page.locator("i").count() == 0
    assert {httpx.URL(url).host for url in requests} == {"127.0.0.1"}
