"""The saved CNN-LSTM and its forest: one patient, a cold command, a million rows, and the API."""

import http.client
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from harness import DIABFW, header, peer, row, run, scratch, timed
from peers.pima_folds import PIMA

import diabfw

ONLY_THE_PRIMARY = (
    '--set=models={rf={use="random_forest",features=["cnn_lstm"],n_estimators=300,max_depth=1}}'
)
CLIENTS, REQUESTS_EACH = 4, 500


def one_patient(patient):
    model, times = diabfw.load("out"), []
    for _ in range(300):
        start = time.perf_counter()
        model.predict(patient)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def load_the_api(patient):
    """Requests a second, and how many failed. The clients share the server's cores."""
    with subprocess.Popen(
        [DIABFW, "serve", "out", "--port=0"], stderr=subprocess.PIPE, text=True
    ) as server:
        port = int(server.stderr.readline().rpartition(":")[2])

        def client(_):
            connection, failed = http.client.HTTPConnection("127.0.0.1", port, timeout=10), 0
            for _ in range(REQUESTS_EACH):
                connection.request(
                    "POST",
                    "/api/predict",
                    json.dumps({"patient": patient}).encode(),
                    {"Content-Type": "application/json"},
                )
                answer = connection.getresponse()
                failed += answer.status != 200 or b"risk" not in answer.read()
            return failed

        try:
            start = time.perf_counter()
            with ThreadPoolExecutor(CLIENTS) as pool:
                failed = sum(pool.map(client, range(CLIENTS)))
            return CLIENTS * REQUESTS_EACH / (time.perf_counter() - start), failed
        finally:
            server.terminate()


def main():
    run("cnn_lstm_rf", ONLY_THE_PRIMARY, '--set=evaluation={use="holdout"}')
    peer("peers", "keras_predict.py", "fit")
    table = pd.read_csv(PIMA).drop(columns="Outcome")
    header("Scoring", "diabfw", "Keras and scikit-learn", "Times as fast", "GB")
    for label, rows in (
        ("a cold command, one row, s", 1),
        ("a million rows, file to file, s", 10**6),
    ):
        table.sample(rows, replace=True, random_state=0).to_csv("new.csv", index=False)
        ours = timed(DIABFW, "predict", "out", "new.csv", "--out=ours.csv", "--overwrite")
        theirs = peer("peers", "keras_predict.py", "new.csv")
        row(label, ours.seconds, theirs.seconds, theirs.seconds / ours.seconds, ours.gigabytes)
    theirs, ours = peer("peers", "keras_predict.py", "one").json, one_patient(table[:1])
    row("one patient in process, ms", 1e3 * ours, 1e3 * theirs, theirs / ours, "")
    rate, failed = load_the_api(table.iloc[0].to_dict())
    row(f"API requests a second ({failed} failed)", rate, "", "", "")


if __name__ == "__main__":
    with scratch():
        main()
