import asyncio
import contextlib
import functools
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
import uvicorn
from clinics import serving
from helpers import cli, clinic, recipe, trained
from uvicorn.server import ServerState

import diabfw
from diabfw_serving.web import connections
from diabfw_serving.web.guard import Guard

PATIENT = {"age": 61, "glucose": 163.7, "cholesterol": None, "sex": "female", "smoker": True}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return trained(
        recipe(title="<b>Clinic</b>"), clinic(), tmp_path_factory.mktemp("served")
    ).folder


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
    assert "age: 550" in bad["problem"]
    assert set(client.get("/openapi.json").json()["paths"]) == {"/api/model", "/api/predict"}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"patient": {"age": 50}}, "no column 'glucose'"),
        ({"patient": {}}, "no column 'age'"),
        ({"patients": [PATIENT, {"age": 50}]}, "patient 2 has no 'glucose'"),
        ({"patient": PATIENT | {"glucose": 7.1}}, "check its typing and its unit"),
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
    page.get_by_text("Change these answers").click()
    page.get_by_label("age").fill('550"><i>')
    page.keyboard.press("Enter")
    assert "No risk can be given" in page.inner_text(".refused")
    assert page.locator("i").count() == 0
    assert {httpx.URL(url).host for url in requests} == {"127.0.0.1"}


@pytest.mark.parametrize("token", ["", " " * 20, "short"])
def test_a_blank_token_is_refused_from_anywhere_and_none_is_taken_in_the_command(
    folder, token, monkeypatch
):
    Path("token").write_text(token)
    assert "blank or too short" in cli("serve", folder, "--token-file=token", status=2).stderr
    assert "--token-file" in cli("serve", folder, f"--token={token}", status=2).stderr
    monkeypatch.setenv("DIABFW_TOKEN", token)
    assert "blank or too short" in cli("serve", folder, status=2).stderr


def test_idle_connections_lock_nobody_out_and_do_not_keep_the_server_alive(folder):
    Path("token").write_text(f"{'x' * 16}\n")
    with serving(folder, "--token-file=token") as client, contextlib.ExitStack() as stack:
        address = client.base_url.host, client.base_url.port
        idle = [stack.enter_context(socket.create_connection(address)) for _ in range(520)]
        head = f"POST /api/predict HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {'x' * 16}"
        idle[-1].sendall(f"{head}\r\nContent-Length: 100\r\n\r\n{{".encode())
        assert client.get("/", auth=("", "x" * 16)).status_code == 200
        refusal = client.get("/", auth=("", "wrong"), headers={"Accept": "text/html"})
        assert (refusal.status_code, refusal.text[:15]) == (401, "<!doctype html>")
        client.server.terminate()
        client.server.wait(30)
    assert not client.log


def test_a_connection_that_sends_no_whole_request_is_closed(monkeypatch):
    async def silent_for(sent):
        config = uvicorn.Config(Guard(None, "localhost", (), None), lifespan="off", log_config=None)
        make = functools.partial(connections.Impatient, config, ServerState(), {})
        async with await asyncio.get_running_loop().create_server(make, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            writer.write(sent)
            with contextlib.closing(writer), contextlib.suppress(ConnectionResetError):
                return await asyncio.wait_for(reader.read(), 30)

    monkeypatch.setattr(connections, "SECONDS_FOR_A_REQUEST", 0.1)
    half = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n1"
    assert not any(
        ThreadPoolExecutor().submit(asyncio.run, silent_for(sent)).result()
        for sent in (b"", b"GET / HT", half)
    )
