import numpy as np
import pytest
from networks import DATA, MODEL, Builder, read_example, runtime_logits, small_data, write_split

RESNET = ["--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"]
DENSENET = ["--mean", "0.4914,0.4822,0.4465", "--std", "0.2023,0.1994,0.2010"]


def convolutions(g):
    x = g("Relu", g("Conv", "x", g.weights(6, 1, 3, 3), g.weights(6), pads=[1, 0, 2, 1]))
    x = g("Conv", x, g.weights(6, 1, 3, 3), group=6, strides=[2, 2], auto_pad="SAME_LOWER")
    x = g("BatchNormalization", x, g.weights(6), g.weights(6), g.weights(6), g.weights(6) ** 2 + 1)
    x = g("Conv", g("Clip", x, np.float32(0)), g.weights(4, 3, 2, 3), group=2, dilations=[2, 1])
    return g("Conv", g("Reshape", x, [0, 4, -1]), g.weights(5, 4, 3), strides=[2], pads=[1, 1])


def pooling(g):
    x = g("MaxPool", "x", kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    a = g("AveragePool", x, kernel_shape=[2, 3], pads=[0, 1, 1, 1])
    b = g("AveragePool", x, kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1)
    c = g("MaxPool", g("Sub", x, np.float32(2)), kernel_shape=[2, 2], auto_pad="SAME_UPPER")
    x = g("Concat", a, b, c, axis=1)
    return g("Add", x, g("Mul", g("GlobalAveragePool", x), g("ReduceMean", x, axes=[-1])))


def shapes(g):
    x = g("Slice", "x", [-2, 3], [-(2**63), 2**63 - 1], [2, -1], [-2, 3])
    x = g("Pad", x, [0, 1, 0, 2, 0, 0, -1, 1], np.float32(0.5))
    batch = g("Unsqueeze", g("Gather", g("Shape", x), np.int64(0)), [0])
    x = g("Reshape", g("Transpose", x, perm=[0, 3, 1, 2]), g("Concat", batch, [-1, 1], axis=0))
    return g("Gather", g("Squeeze", x, [2]), np.arange(-200, 100, 2).reshape(3, -1), axis=1)


def attention(g):
    x = g("LayerNormalization", g("Reshape", "x", [-1, 28, 28]), g.weights(28), g.weights(28))
    q = g("Add", g("MatMul", x, g.weights(28, 8) / 9), g.weights(8))
    scores = g("Softmax", g("MatMul", q, g("Transpose", q, perm=[0, 2, 1])), axis=-1)
    x = g("MatMul", scores, g("Div", q, g("Sqrt", np.float32(8))))
    return g("Mul", g("Erf", x), g("Sigmoid", g("Tanh", x)))


def deep(g):
    x = "x"
    for _ in range(30):
        x = g(
            "Conv",
            x,
            np.pad(np.float32([[[[1]]]]), [(0, 0), (0, 0), (1, 1), (1, 1)]) - 0.01,
            pads=[1, 1, 1, 1],
        )
    return x


def labelled_by_runtime(folder, features, g):
    """Ends the features with a classifier, and labels images with ONNX Runtime's answers."""
    images, _ = read_example("t10k", 300)
    inputs = (images / 255).reshape(-1, *g.shape[1:])
    flat = g("Flatten", features(g))
    values = runtime_logits(g.save(folder / "model.onnx"), inputs)
    weights = g.weights(values.shape[1], 10)
    g("Gemm", flat, weights, -(values @ weights).mean(0) / 4, alpha=0.5, beta=2.0)
    labels = runtime_logits(g.save(folder / "model.onnx"), inputs).argmax(1)
    assert len(set(labels)) >= 5
    write_split(folder, "train", images, labels)
    return folder / "model.onnx", "--data", write_split(folder, "t10k", images, labels)


@pytest.mark.parametrize("features", [convolutions, pooling, shapes, attention])
def test_operators_agree_with_onnx_runtime(lutra, tmp_path, features):
    job = labelled_by_runtime(tmp_path, features, Builder())
    assert lutra.json("eval", *job)["top1"] == 100
    assert lutra.json("eval", *job, "--bits", 8)["top1"] > 93


@pytest.mark.parametrize("features", [convolutions, attention, deep])
def test_every_kind_of_layer_survives_a_design_folder(lutra, tmp_path, features):
    model, *data = labelled_by_runtime(tmp_path, features, Builder())
    exact, out = tmp_path / "exact.blif", tmp_path / "out"
    lutra.json("mul", "gen", "--bits", 7, "--signed", "-o", exact)
    options = ["--multiplier", exact, "--epochs", 0, "--orderings", 1, "-o", out]
    top1 = lutra.json("retrain", model, *data, *options)["top1"]
    assert top1 > (75 if features is deep else 90)
    assert lutra.json("eval", out, *data)["top1"] == top1
    assert lutra.json("eval", out / "model.onnx", *data)["top1"] == pytest.approx(top1, abs=0.7)


def test_a_dead_layer_keeps_its_bias_in_fixed_point(lutra, tmp_path):
    def features(g):
        dead = g("Conv", "x", g.weights(2, 1, 1, 1) * 0, np.float32([-0.5, 0.05]))
        return g("Relu", g("Add", dead, "x"))

    job = labelled_by_runtime(tmp_path, features, Builder())
    assert lutra.json("eval", *job, "--bits", 8, "--integer")["top1"] > 95


def test_a_layer_too_deep_for_32_bits_is_named(lutra, tmp_path):
    def features(g):
        return g("Conv", "x", g.weights(48, 1, 1, 1))

    job = labelled_by_runtime(tmp_path, features, Builder())
    lutra.refuses("eval", *job, "--bits", 8, saying=["model.onnx", "Gemm", "overflow"])


def test_channels_last_input(lutra, tmp_path):
    def features(g):
        return g("Conv", g("Transpose", "x", perm=[0, 3, 1, 2]), g.weights(2, 1, 3, 3))

    job = labelled_by_runtime(tmp_path, features, Builder(("batch", 28, 28, 1)))
    assert lutra.json("eval", *job)["top1"] == 100


def test_a_fixed_batch_size_is_freed(lutra, tmp_path):
    g = Builder((1, 1, 28, 28))
    weights = g.weights(784, 10)
    g("Softmax", g("MatMul", g("Reshape", "x", [1, -1]), weights))
    images, _ = read_example("t10k", 50)
    write_split(tmp_path, "t10k", images, (images.reshape(50, -1) @ weights).argmax(1))
    assert lutra.json("eval", g.save(tmp_path / "m.onnx"), "--data", tmp_path)["top1"] == 100


def test_example_matches_onnx_runtime_and_degrades_with_width(lutra):
    images, labels = read_example("t10k", 1000)
    wanted = 100 * (runtime_logits(MODEL, images[:, None] / 255).argmax(1) == labels).mean()
    job = ["eval", MODEL, "--data", DATA, "--limit", 1000]
    result = lutra.json(*job)
    assert (result["top1"], result["images"]) == (pytest.approx(wanted), 1000)
    quantised = lutra.json(*job, "--bits", 8)
    assert quantised["top1"] == pytest.approx(wanted, abs=0.4)
    assert "row tables" in quantised["kernel"]
    assert 20 < lutra.json(*job, "--bits", "2x3")["top1"] < wanted - 3


@pytest.mark.parametrize(
    ("model", "options", "top1"),
    [
        ("resnet20", RESNET, 91.73),
        ("resnet56", [*RESNET, "--limit", 1000], 92.6),
        ("vit-small", DENSENET, 73.72),
    ],
)
def test_published_accuracy(lutra, shared, model, options, top1):
    job = [shared / f"models/{model}.onnx", "--data", shared / "cifar10", *options]
    assert lutra.json("eval", *job)["top1"] == pytest.approx(top1, abs=0.015)


def test_published_multipliers_are_not_taken_for_recoded_ones(lutra, shared):
    for file in shared.glob("multipliers/**/*.blif"):
        result = lutra.json("eval", MODEL, "--data", DATA, "--limit", 1, "--multiplier", file)
        assert "recoded" not in result["arithmetic"], file


def test_densenet_in_float_and_at_8_bits(lutra, shared):
    job = [shared / "models/densenet-bc-100.onnx", "--data", shared / "cifar10", *DENSENET]
    top1 = lutra.json("eval", *job, "--limit", 400)["top1"]
    assert top1 > 92
    assert lutra.json("eval", *job, "--limit", 400, "--bits", 8)["top1"] >= top1 - 0.75


def test_bench_has_a_baseline_in_every_row(lutra, tmp_path):
    result = lutra.json("bench", MODEL, "--data", small_data(tmp_path), "--quick")
    assert len(result["rows"]) >= 60
    few = lutra.json("bench", "--quick", "--only", "circuits")["rows"]
    assert [row["case"].split()[0] for row in few] == ["tabulate", "error", "map"]
    assert all(row["value"] > 0 and row["baseline_value"] > 0 for row in result["rows"])
