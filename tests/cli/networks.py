"""Small data sets and models for the tests of commands that run a network."""

import gzip
import struct
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
MODEL = EXAMPLES / "fashion-cnn.onnx"
DATA = EXAMPLES / "fashion-mnist"


def read_example(split, count):
    def read(name, header):
        data = gzip.decompress((DATA / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28)[:count], read("labels-idx1", 8)[:count]


def write_split(folder, split, images, labels):
    folder.mkdir(exist_ok=True)
    for name, values in ((f"images-idx{images.ndim}", images), ("labels-idx1", labels)):
        header = struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape)
        (folder / f"{split}-{name}-ubyte").write_bytes(header + values.astype(np.uint8).tobytes())
    return folder


def small_data(folder, training=256, test=600):
    write_split(folder, "train", *read_example("train", training))
    return write_split(folder, "t10k", *read_example("t10k", test))


def runtime_logits(model, inputs):
    session = onnxruntime.InferenceSession(model)
    return session.run(None, {session.get_inputs()[0].name: inputs.astype(np.float32)})[0]


def runtime_outputs(model, inputs):
    """[examples, outputs] for arrays by name, a piece at a time if the batch size is fixed."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    count, batch = len(next(iter(inputs.values()))), session.get_inputs()[0].shape[0]
    size = batch if isinstance(batch, int) else count
    pieces = []
    for first in range(0, count, size):
        rows = np.arange(first, first + size) % count
        feed = {name: values[rows] for name, values in inputs.items()}
        pieces.append(session.run(None, feed)[0].reshape(size, -1))
    return np.concatenate(pieces)[:count]


def lutra_outputs(lutra, model, inputs, *options, folder=None):
    data, logits = ((folder or model.parent) / name for name in ("inputs.npz", "logits.npy"))
    np.savez(data, **inputs)
    lutra.json("eval", model, "--data", data, "--logits", logits, *options)
    return np.load(logits)


def assert_close(got, wanted, share_of_range):
    assert got.shape == wanted.shape
    assert np.abs(got - wanted).max() < share_of_range * np.ptp(wanted)


class Builder:
    """Builds an ONNX graph from the input "x". Arrays among a node's inputs become constants."""

    def __init__(self, shape=("batch", 1, 28, 28), opset=17):
        self.shape, self.opset = shape, opset
        self.nodes, self.constants = [], []
        self.random = np.random.default_rng(0)

    def weights(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def __call__(self, op, *inputs, **attributes):
        names = []
        for value in inputs:
            if not isinstance(value, str):
                name = f"c{len(self.constants)}"
                self.constants.append(numpy_helper.from_array(np.asarray(value), name))
                value = name
            names.append(value)
        self.nodes.append(helper.make_node(op, names, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def save(self, path, output_shape=None):
        def port(name, shape):
            return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]

        output = port(self.nodes[-1].output[0], output_shape)
        graph = helper.make_graph(self.nodes, "g", port("x", self.shape), output, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
        return path
