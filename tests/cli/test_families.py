"""Every family of networks, as the exporters write it, against ONNX Runtime."""

import shutil
from pathlib import Path

import families
import numpy as np
import onnx
import pytest
import torch
from networks import assert_close, lutra_outputs, runtime_outputs
from onnxruntime import quantization

STEP = ["--method", "tram", "--bits", 6, "--columns", 2, "--epochs", 1, "--orderings", 1]


def arrays(family, count):
    return {name: values.numpy() for name, values in families.examples(family, count).items()}


def check_logits(lutra, model, inputs, tolerance=1e-4):
    assert_close(lutra_outputs(lutra, model, inputs), runtime_outputs(model, inputs), tolerance)


def design_step(lutra, model, inputs, *options):
    """Designs without labels, and checks that the folder gives the same figures again."""
    data, out = model.parent / "data.npz", model.parent / "out"
    splits = {"train": slice(24, None), "test": slice(24)}
    np.savez(data, **{f"{n}_{s}": inputs[n][rows] for n in inputs for s, rows in splits.items()})
    result = lutra.json("design", model, "--data", data, *STEP, *options, "-o", out)
    again = lutra.json("eval", out, "--data", data, "--logits", model.parent / "logits.npy")
    for key in ("images", "top1", "divergence"):
        assert again[key] == result[key]
    # Random networks magnify errors, but what sets the examples apart must survive.
    both = np.load(model.parent / "logits.npy"), runtime_outputs(model, inputs)[:24]
    assert np.corrcoef([(logits - logits.mean(0)).flatten() for logits in both])[0, 1] > 0.5
    design = lutra.record(out)
    assert all(np.isfinite(stage["loss"]).all() for stage in design["training"])
    return result, design


@pytest.mark.parametrize("family", families.FAMILIES)
def test_family(lutra, tmp_path, family):
    model = families.export(family, tmp_path / "m.onnx")
    check_logits(lutra, model, arrays(family, 5))
    result, design = design_step(lutra, model, arrays(family, 56))
    assert 0 < result["power_ratio"] < 0.8
    assert result["metric"] == "agreement" and result["held_out_images"] == 24
    # One count comes from ONNX's shape inference, and the other from running the model.
    listed = lutra.json("inspect", model)["layers"]
    assert [(layer["name"], layer["multiplications"]) for layer in design["layers"]] == [
        (layer["name"], layer["multiplications"]) for layer in listed if layer["approximated"]
    ]


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("mobilenet_v3", {"opset": 11, "batch": 1}),
        ("convnext", {"opset": 11}),
        ("deepfm", {"opset": 11, "batch": 3}),
        ("torchvision_swin", {"opset": 14, "batch": 2}),
        ("resnet", {"dynamo": True, "batch": 1}),
        ("hugging_face_vit", {"dynamo": True}),
        ("vit", {"dynamo": True, "opset": 23}),
    ],
)
def test_other_exports(lutra, tmp_path, family, options):
    model = families.export(family, tmp_path / "m.onnx", **options)
    check_logits(lutra, model, arrays(family, 5))
    assert lutra.json("inspect", model)["multiplications"] > 0


@pytest.mark.parametrize(
    ("name", "shape"), [("cnn", (16, 16, 3)), ("tcn", (30, 6)), ("vit", (16, 16, 3))]
)
def test_keras_through_tf2onnx(lutra, tmp_path, name, shape):
    model = Path(shutil.copy(Path(__file__).parent / f"keras_models/{name}.onnx", tmp_path))
    inputs = {"x": np.random.default_rng(0).standard_normal((56, *shape), np.float32)}
    check_logits(lutra, model, inputs)
    result, design = design_step(lutra, model, inputs)
    listed = lutra.json("inspect", model)["layers"]
    assert len(design["layers"]) == sum(layer["approximated"] for layer in listed) >= 4
    assert result["divergence"] < 0.05


def test_attention_products_of_a_model_with_a_fixed_batch(lutra, tmp_path):
    model = families.export("torchvision_vit", tmp_path / "m.onnx", dynamo=True, batch=1)
    assert (tmp_path / "m.onnx.data").exists()
    inputs = arrays("torchvision_vit", 56)
    check_logits(lutra, model, inputs)
    options = ["--attention", "--exclude", "conv_proj,layer_1*mlp"]
    listed = lutra.json("inspect", model, *options)["layers"]
    assert [layer["kind"] for layer in listed if layer["approximated"]].count("attention") == 4
    assert sum(layer["arithmetic"] == "exact 8x8" for layer in listed) == 3

    result, design = design_step(lutra, model, inputs, *options)
    assert result["divergence"] < 0.02
    *body, _classifier = zip(design["layers"], listed, strict=True)
    for built, planned in body:
        assert built["multiplications"] == planned["multiplications"]
        assert (built["circuit"] is not None) == planned["approximated"]

    # With all else at 8 bits, the error must come from the attention products' multiplier.
    wanted = runtime_outputs(model, inputs)
    only = ["--attention", "--include", ",".join(x["name"] for x in listed if not x["weights"])]
    errors = [
        np.abs(lutra_outputs(lutra, model, inputs, "--bits", bits, *only) - wanted).mean()
        for bits in (8, 2)
    ]
    assert errors[0] < 0.01 * np.ptp(wanted) and errors[1] > 4 * errors[0]


@pytest.mark.parametrize("precision", [torch.float16, torch.bfloat16])
def test_16_bit_weights_run_as_float32(lutra, tmp_path, precision):
    network, inputs = families.build("vit").to(precision), families.examples("vit", 5)["pixels"]
    model = tmp_path / "m.onnx"
    families.export_module(network, {"x": inputs.to(precision)}, model)
    wanted = network.float()(inputs).detach().numpy()
    # The exporter also rounds the constants that it folds.
    assert_close(lutra_outputs(lutra, model, {"x": inputs.numpy()}), wanted, 2e-3)


def test_a_model_that_is_already_quantised(lutra, tmp_path):
    inputs = arrays("mobilenet_v2", 56)

    class Reader(quantization.CalibrationDataReader):
        batches = iter([inputs])

        def get_next(self):
            return next(self.batches, None)

    model = tmp_path / "qdq.onnx"
    original = families.export("mobilenet_v2", tmp_path / "m.onnx")
    quantization.quantize_static(original, model, Reader(), per_channel=True)
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(model).graph.node}
    # A sum that lands on a tie may round either way, and then moves a logit by a step.
    same = np.isclose(
        lutra_outputs(lutra, model, inputs), runtime_outputs(model, inputs), atol=1e-5
    )
    assert same.mean() > 0.9
    result, design = design_step(lutra, model, inputs)
    assert len(design["layers"]) == 11 and result["divergence"] < 0.05


def test_external_data_stays_in_its_folder(lutra, tmp_path):
    proto = onnx.load(families.export("tcn", tmp_path / "m.onnx"))
    model = tmp_path / "inner/m.onnx"
    model.parent.mkdir()
    onnx.save(proto, model, save_as_external_data=True, location="weights", size_threshold=0)
    check_logits(lutra, model, arrays("tcn", 3))
    data = (model.parent / "weights").rename(tmp_path / "weights")
    lutra.refuses("inspect", model, saying=["weights", "missing"])
    (model.parent / "weights").symlink_to(data)
    lutra.refuses("inspect", model, saying=["outside its folder"])
    for location in ("../weights", str(data)):
        for tensor in proto.graph.initializer:
            tensor.external_data[0].value = location
        model.write_bytes(proto.SerializeToString())
        lutra.refuses("inspect", model, saying=[location, "outside its folder"])
