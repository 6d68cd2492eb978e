"""The form in real browsers, for one patient after another."""

import base64
import json
import re
import shutil
import socket
import subprocess
import time

import pytest
from clinics import PATIENT

import diabfw

ANSWERS = {"age": "50", "Weight": "176", "height": "170", "health": "3", "谷草转氨酶": "25"}
ANSWERS |= {"glucose": "6.0", "seen": "2021-04-03"}
IS_EMPTY = """!!document.querySelector("#value0") && !document.querySelector("#result")
    && [...document.querySelectorAll("input")].every(box => !box.value)
    && [...document.querySelectorAll("select")].every(menu => !menu.selectedIndex)"""


@pytest.fixture
def page(browser, clinic_client):
    page = browser.new_page()
    page.set_default_timeout(20_000)
    page.goto(str(clinic_client.base_url))
    yield page
    page.close()


def submit(page, **changes):
    for label, text in (ANSWERS | changes).items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_label("activity").select_option(label="3 (recorded as 1)")
    page.get_by_text("Estimate the risk").click()
    page.wait_for_selector("#result, .refused")


def test_a_result_stands_with_its_own_values_and_time_on_screen_and_on_paper(page, clinic_run):
    submit(page, 谷草转氨酶="")
    expected = diabfw.load(clinic_run).predict(PATIENT | {"x18": None}).risk[0]
    assert page.inner_text("#risk") == f"{expected:.1%}"
    assert page.locator("input:visible, select").count() == 0
    texts = [page.inner_text("#result")]
    page.emulate_media(media="print")
    texts.append(page.inner_text("main"))
    assert "New patient" not in texts[-1]
    assert page.pdf().count(b"/Type /Page\n") == 1
    for text in texts:
        assert re.search(r"\d{4}-\d\d-\d\d at \d\d:\d\d", text)
        assert all(words in text for words in ("176 lb", "3 (recorded as 1)", "谷草转氨酶: blank"))
        assert "x18" not in text


@pytest.mark.parametrize(
    "leave", ["location.reload()", "history.back()", "document.links[0].click()"]
)
def test_nothing_of_one_patient_is_there_for_the_next(page, leave):
    page.get_by_label("Unit of Weight").select_option("kg")
    submit(page, Weight="80")
    assert "80 kg" in page.inner_text("#result")
    page.evaluate(f"setTimeout(() => {leave})")
    page.wait_for_function(f"() => {IS_EMPTY}")


def test_errors_use_the_forms_labels_and_what_was_typed_and_mark_every_field(page):
    faults = {"age": "250", "Weight": "2000", "health": "9", "谷草转氨酶": "1,200"}
    submit(page, **faults)
    said = page.inner_text(".refused")
    assert all(re.search(f"{label}: '?{text}", said) for label, text in faults.items())
    assert page.locator("[aria-invalid]").count() == 4
    assert re.search(r"\d lb, or .*\d kg", page.inner_text("#value1-hint"))
    page.get_by_text("New patient").click()
    page.wait_for_function(f"() => {IS_EMPTY}")


@pytest.fixture
def firefox(tmp_path):
    """Sends one command of Marionette, Firefox's own protocol. Playwright needs a patched build."""
    program = shutil.which("firefox") or shutil.which("firefox-esr") or pytest.skip("needs Firefox")
    (tmp_path / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            port = next(line for line in process.stdout if b"Listening on port" in line).split()[-1]
            with socket.create_connection(("127.0.0.1", int(port)), 60) as connection:
                answers = connection.makefile("rb")

                def receive():
                    return json.loads(
                        answers.read(int(b"".join(iter(lambda: answers.read(1), b":"))))
                    )

                def send(name, **arguments):
                    body = json.dumps([0, 1, f"WebDriver:{name}", arguments]).encode()
                    connection.sendall(b"%d:%s" % (len(body), body))
                    *_, error, result = receive()
                    assert not error, error
                    return result.get("value")

                receive()
                send("NewSession")
                yield send
        finally:
            process.terminate()


def test_firefox_prints_a_result_and_brings_no_patient_back(firefox, clinic_client, clinic_run):
    def element(selector):
        return next(iter(firefox("FindElement", using="css selector", value=selector).values()))

    def wait_for(truth):
        assert any(
            firefox("ExecuteScript", script=f"return {truth}") or time.sleep(0.1)
            for _ in range(200)
        )

    known = {"age": 50, "Weight": 176, "Height": 170, "health": 3, "x18": 25, "glucose": 6}
    expected = diabfw.load(clinic_run).predict(dict.fromkeys(PATIENT) | known).risk[0]
    for leave in ("Back", "Refresh"):
        firefox("Navigate", url=str(clinic_client.base_url))
        for number, value in zip((0, 1, 2, 5, 6, 7), known.values(), strict=True):
            firefox("ElementSendKeys", id=element(f"#value{number}"), text=str(value))
        firefox("ElementClick", id=element("button"))
        wait_for('!!document.querySelector("#risk")')
        assert firefox("GetElementText", id=element("#risk")) == f"{expected:.1%}"
        assert base64.b64decode(firefox("Print")).startswith(b"%PDF")
        firefox(leave)
        wait_for(IS_EMPTY)
