"""Each network in PyTorch with fused Adam. Usage: torch_networks.py pinned|together"""

from network_shapes import time_peer


def prepare(layers, values, outcome, batch, threads):
    import torch
    from torch import nn

    class Apply(nn.Module):
        def __init__(self, function):
            super().__init__()
            self.forward = function

    class Tokens(nn.Module):
        def __init__(self):
            super().__init__()
            self.scale, self.shift = (
                nn.Parameter(torch.randn(values.shape[1], 16) / 4) for _ in "ab"
            )

        def forward(self, rows):
            return rows[..., None] * self.scale + self.shift

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    use, parts, channels = layers["use"], [], 1
    if use == "transformer":
        block = nn.TransformerEncoderLayer(16, 2, 32, 0.1, batch_first=True, norm_first=True)
        block.self_attn.dropout, block.dropout = 0.0, nn.Identity()
        parts = [Tokens(), block, Apply(lambda x: x.mean(1)), nn.LayerNorm(16)]
    elif use != "dense":
        parts = [Apply(lambda x: x[:, None])]
        for count in layers.get("filters", []):
            parts += [
                nn.Conv1d(channels, count, 3, padding=1),
                nn.ReLU(),
                nn.MaxPool1d(2, ceil_mode=True),
            ]
            channels = count
        recurrent = [
            Apply(lambda x: x.transpose(1, 2)),
            nn.LSTM(channels, 128, batch_first=True),
            Apply(lambda x: x[0][:, -1]),
        ]
        parts += [nn.Flatten()] if use == "cnn" else recurrent
        parts += [] if "dense" in layers else [nn.Dropout(0.5)]
    widths = layers.get("layers", layers.get("dense", []))
    for units, rate in zip(widths, layers.get("dropout", [0.5] * len(widths)), strict=True):
        parts += [nn.LazyLinear(units), nn.ReLU(), nn.Dropout(rate)]
    model, x, y = (
        nn.Sequential(*parts, nn.LazyLinear(1)),
        torch.tensor(values),
        torch.tensor(outcome),
    )
    model(x[:2])
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def train(epochs):
        for _ in range(epochs):
            for rows in torch.randperm(len(x)).split(batch):
                optimizer.zero_grad()
                nn.functional.binary_cross_entropy_with_logits(
                    model(x[rows])[:, 0], y[rows]
                ).backward()
                optimizer.step()

    return train


if __name__ == "__main__":
    time_peer(prepare)
