"""The cnn_lstm_rf recipe beside Keras and PyTorch, the cost of its report, and start-up."""

import numpy as np
from harness import DIABFW, QUICK, header, peer, row, run, scratch, timed
from scipy import stats

NETWORK_ALONE = ('--set=models={net={use="cnn_lstm",features=["raw"]}}', "--set=primary=raw/net")


# The peer's LSTM has tanh.
SAME_WORK = "--set=features.lstm.steps.0.activation=tanh"


def main():
    header("Whole process", "diabfw, s", "GB", "Peer", "Peer, s", "Times as fast")
    ours, results = run("cnn_lstm_rf", SAME_WORK, *QUICK)
    keras = peer("peers", "keras_study.py", "out/predictions.csv")
    row(
        "the recipe",
        ours.seconds,
        ours.gigabytes,
        "Keras and scikit-learn",
        keras.seconds,
        keras.seconds / ours.seconds,
    )
    alone, _ = run("cnn_lstm_rf", *QUICK, *NETWORK_ALONE)
    torch = peer("peers", "torch_cnn_lstm.py", "out/predictions.csv")
    row(
        "ten folds of the CNN-LSTM",
        alone.seconds,
        alone.gigabytes,
        "PyTorch",
        torch.seconds,
        torch.seconds / alone.seconds,
    )
    whole, _ = run("cnn_lstm_rf", "--no-cache")
    row("the recipe with its model and report", whole.seconds, whole.gigabytes, "", "", "")
    for arguments in (["--help"], ["plugins", "list"]):
        row(
            " ".join(arguments),
            float(np.median([timed(DIABFW, *arguments).seconds for _ in range(5)])),
            "",
            "",
            "",
            "",
        )

    header("Result", "AUC", "Keras's AUC", "Difference", "Its standard error over folds")
    for name, theirs in keras.json.items():
        mine = np.array(results["models"][name]["folds"]["auc"]["values"])
        row(
            name,
            mine.mean(),
            np.mean(theirs),
            f"{np.mean(mine - theirs):+.3f}",
            f"{stats.sem(mine - theirs):.3f}",
        )


if __name__ == "__main__":
    with scratch():
        main()
