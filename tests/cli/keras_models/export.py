"""Writes the seeded models beside this file. It needs TensorFlow, which the tests then do not.

The files are from tf2onnx 1.17, Keras 3.16 and TensorFlow 2.22.
"""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf2onnx
from keras import layers


def cnn():
    pixels = keras.Input((16, 16, 3))
    x = layers.Conv2D(8, 3, 2)(layers.ZeroPadding2D(1)(layers.Rescaling(0.5)(pixels)))
    x = layers.ReLU(6)(layers.BatchNormalization()(x))
    branches = [
        layers.SeparableConv2D(8, (1, 7), padding="same", activation="swish")(x),
        layers.AveragePooling2D(3, 1, "same")(x),
        layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2, activation="hard_swish")(x),
    ]
    x = layers.MaxPooling2D(3, 4, "same")(layers.Concatenate()(branches))
    return keras.Model(pixels, layers.Dense(10)(layers.Flatten()(x)))


def tcn():
    steps = keras.Input((30, 6))
    x = layers.Conv1D(8, 1)(steps)
    for dilation in (1, 2):
        x += layers.Conv1D(8, 3, padding="causal", dilation_rate=dilation, activation="relu")(x)
    return keras.Model(steps, layers.Dense(4)(x[:, -1]))


def vit():
    pixels = keras.Input((16, 16, 3))
    x = layers.Reshape((-1, 16))(layers.Conv2D(16, 4, 4)(pixels))
    y = layers.LayerNormalization()(x)
    x += layers.MultiHeadAttention(2, 8)(y, y)
    y = layers.Dense(32)(layers.LayerNormalization()(x))
    # ONNX Runtime cannot load what tf2onnx writes for the exact GELU.
    x += layers.Dense(16)(keras.activations.gelu(y, approximate=True))
    return keras.Model(pixels, layers.Dense(10)(layers.GlobalAveragePooling1D()(x)))


if __name__ == "__main__":
    for build in (cnn, tcn, vit):
        keras.utils.set_random_seed(0)
        model = build()
        for weight in model.weights:
            weight.assign(weight + 0.05 * np.random.randn(*weight.shape))
        signature = [tf.TensorSpec(model.inputs[0].shape, name="x")]
        file = Path(__file__).with_name(f"{build.__name__}.onnx")
        tf2onnx.convert.from_keras(model, signature, output_path=str(file))
