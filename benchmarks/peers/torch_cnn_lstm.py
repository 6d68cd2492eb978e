"""Ten folds of the CNN-LSTM in PyTorch at its best: fused Adam, one pinned process a core.

Usage: torch_cnn_lstm.py PREDICTIONS_CSV. Prints the AUC in each fold as JSON.
"""

import json
import multiprocessing
import os
import sys

import torch
from pima_folds import folds
from sklearn.metrics import roc_auc_score
from torch import nn


class CnnLstm(nn.Module):
    def __init__(self):
        super().__init__()
        blocks = [
            (nn.Conv1d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool1d(2, ceil_mode=True))
            for inputs, outputs in [(1, 64), (64, 128), (128, 128)]
        ]
        self.convolutions = nn.Sequential(*(layer for block in blocks for layer in block))
        self.lstm = nn.LSTM(128, 128, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(128, 1))

    def forward(self, x):
        sequence = self.convolutions(x[:, None]).transpose(1, 2)
        return self.head(self.lstm(sequence)[0][:, -1])[:, 0]


def pin(free_cores):
    os.sched_setaffinity(0, {free_cores.get()})
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)


def fold_auc(x_train, y_train, x_test, y_test):
    torch.manual_seed(42)
    x, y = torch.tensor(x_train), torch.tensor(y_train, dtype=torch.float32)
    model = CnnLstm()
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    for _ in range(100):
        for batch in torch.randperm(len(x)).split(32):
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(model(x[batch]), y[batch]).backward()
            optimizer.step()
    with torch.no_grad():
        return roc_auc_score(y_test, model.eval()(torch.tensor(x_test)))


def main():
    cores = os.sched_getaffinity(0)
    context = multiprocessing.get_context("fork")
    free_cores = context.Queue()
    for core in cores:
        free_cores.put(core)
    with context.Pool(len(cores), pin, (free_cores,)) as pool:
        print(json.dumps({"raw/net": pool.starmap(fold_auc, folds(sys.argv[1]), 1)}))


if __name__ == "__main__":
    main()
