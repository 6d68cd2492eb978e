"""Each network in Keras on JAX, a whole epoch to a call. Usage: keras_networks.py
pinned|together"""

import os

from network_shapes import time_peer


def build(layers, features):
    import keras

    use, x = layers["use"], (inputs := keras.Input((features,)))
    if use == "transformer":
        x = keras.layers.EinsumDense("bf,fw->bfw", (features, 16), bias_axes="fw")(x)
        normed = keras.layers.LayerNormalization()(x)
        x += keras.layers.Dropout(0.1)(keras.layers.MultiHeadAttention(2, 8)(normed, normed))
        wide = keras.layers.Dense(32, "relu")(keras.layers.LayerNormalization()(x))
        x += keras.layers.Dropout(0.1)(keras.layers.Dense(16)(wide))
        x = keras.layers.LayerNormalization()(keras.layers.GlobalAveragePooling1D()(x))
    elif use != "dense":
        x = keras.layers.Reshape((features, 1))(x)
        for count in layers.get("filters", []):
            x = keras.layers.Conv1D(count, 3, padding="same", activation="relu")(x)
            x = keras.layers.MaxPooling1D(2, padding="same")(x)
        x = keras.layers.Flatten()(x) if use == "cnn" else keras.layers.LSTM(128)(x)
        x = x if "dense" in layers else keras.layers.Dropout(0.5)(x)
    widths = layers.get("layers", layers.get("dense", []))
    for units, rate in zip(widths, layers.get("dropout", [0.5] * len(widths)), strict=True):
        x = keras.layers.Dropout(rate)(keras.layers.Dense(units, "relu")(x))
    return keras.Model(inputs, keras.layers.Dense(1, "sigmoid")(x))


def prepare(layers, values, outcome, batch, _threads):
    os.environ["KERAS_BACKEND"] = "jax"
    model = build(layers, values.shape[1])
    model.compile("adam", "binary_crossentropy", steps_per_execution=-(-len(values) // batch))
    return lambda epochs: model.fit(values, outcome, batch, epochs, verbose=0)


if __name__ == "__main__":
    time_peer(prepare)
