import copy
import io
import subprocess

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from fashion import PROGRAM, examples, network, save_arrays
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.data import DataLoader

import lutra
from lutra import Multiplier, Structure

TRUNCATED = Multiplier.generate(8, truncate=6)


def approximated(multiplier, **options):
    model = lutra.approximate(network(), multiplier, **options)
    lutra.calibrate(model, examples("train", 64)[0])
    return model


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 2), (1, 2), 2), (8, 4, 9, 7)),
        (lambda: nn.Conv2d(3, 5, 4, padding="same", bias=False), (8, 3, 6, 7)),
        (lambda: nn.Conv2d(3, 3, 3, padding=1, groups=3, padding_mode="reflect"), (3, 9, 9)),
        (lambda: nn.Conv1d(3, 5, 3, 2, 2, 2), (8, 3, 21)),
        (lambda: nn.Linear(12, 5), (4, 3, 6, 12)),
        (lambda: nn.Linear(12, 5), (70, 12)),
    ],
)
def test_an_exact_layer_stands_in_for_the_float_one(make, shape):
    reference, x = nn.Sequential(make(), nn.LeakyReLU(0.9, inplace=True)), torch.randn(shape)
    model = lutra.approximate(copy.deepcopy(reference), Multiplier.generate(8))
    lutra.calibrate(model, x)
    y, wanted = model(x), reference(x)
    assert y.shape == wanted.shape and y.is_contiguous()
    assert 0 < (y - wanted).norm() < 0.03 * wanted.norm()
    for output in y, wanted:
        output.square().sum().backward()
    ours, floats = (each[0].weight.grad for each in (model, reference))
    unclamped = ours != 0  # An output's two extreme weights may lie just beyond its levels.
    assert (~unclamped).flatten(1).sum(1).max() <= 2
    assert F.cosine_similarity(ours[unclamped], floats[unclamped], 0) > 0.99


def test_accumulators_are_sums_of_the_multipliers_products():
    model, x = nn.Sequential(nn.Linear(33, 9)), torch.randn(20, 33)
    lutra.calibrate(lutra.approximate(model, TRUNCATED), x)
    codes, weights, accumulators = (each.flatten(1).long() for each in model[0].integers(x))
    products = torch.from_numpy(TRUNCATED.table())[weights[None], codes[:, None]].sum(2)
    assert torch.equal(accumulators, products - model[0].weight_zero * codes.sum(1, True))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_python_and_the_program_give_the_same_integers(tmp_path):
    # One example, so that the order in which the program draws them cannot matter.
    model, x = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1)), torch.randn(1, 3, 24, 24)
    torch.onnx.export(model, (x,), tmp_path / "m.onnx", dynamo=False)
    data = save_arrays(tmp_path / "data", train=(x, torch.zeros(1)), test=(x, torch.zeros(1)))
    TRUNCATED.save(tmp_path / "t.blif")
    command = [PROGRAM, "eval", "m.onnx", "--data", data, "--no-labels", "--multiplier", "t.blif"]
    subprocess.run([*command, "--logits", "y.npy"], cwd=tmp_path, check=True)
    lutra.calibrate(lutra.approximate(model, tmp_path / "t.blif"), x)
    assert np.array_equal(model(x).detach().flatten(), np.load(tmp_path / "y.npy").flatten())


def test_every_operator_passes_opcheck():
    model, x = nn.Sequential(nn.Conv2d(4, 6, 3, 2, 1, groups=2)), torch.randn(3, 4, 7, 6)
    lutra.calibrate(lutra.approximate(model, Structure("4x5")), x)
    layer, calls = model[0], {}

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if operator.namespace == "lutra":
                calls[operator] = torch.utils._pytree.tree_map_only(
                    torch.Tensor, lambda each: each.detach().clone(), args
                )
            return operator(*args, **kwargs or {})

    with Recorder():
        model(x).sum().backward()
    operators = torch.ops.lutra
    for tensor in calls[operators.table_conv2d.default][0][:5]:
        tensor.requires_grad_()
    tensors = [each.detach().requires_grad_(each.requires_grad) for each in layer.tensors()]
    calls[operators.quantized_conv2d.default] = (x, tensors, layer.theta, layer.settings())
    calls[operators.modelled_power.default] = (layer.theta, layer.savings)
    assert len(calls) == 6
    for operator, args in calls.items():
        torch.library.opcheck(operator, args)


def test_the_compiled_model_is_one_graph_with_the_same_gradients():
    model, x = approximated(Structure()), examples("t10k", 8)[0]
    gradients = []
    for run in model, torch.compile(model, backend="aot_eager", fullgraph=True):
        model.zero_grad()
        run(x).square().mean().backward()
        gradients.append([each.grad for each in model.parameters()])
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("multiplier", [TRUNCATED, Structure()])
def test_a_frozen_model_gives_the_same_outputs_and_thaws(multiplier):
    model, x = approximated(multiplier), examples("t10k", 3)[0]
    wanted = model(x)
    with lutra.frozen(model.train()):
        assert torch.equal(model(x), wanted)
        model[3].weight.zero_()
        assert torch.equal(model(x), wanted)
    assert model.training and not torch.equal(model.eval()(x), wanted)


def test_a_state_dict_restores_a_model_that_was_never_calibrated():
    model, x = approximated(Structure(per_layer=True)), examples("t10k", 8)[0]
    lutra.theta_parameters(model)[1].data.fill_(0.7)
    fresh = lutra.approximate(network(), Structure(per_layer=True))
    with pytest.raises(lutra.InputError, match="lutra.calibrate"):
        fresh(x)
    fresh.load_state_dict(model.state_dict())
    assert torch.equal(fresh(x), model(x)) and lutra.power(fresh) == lutra.power(model)

    circuits = lutra.map_structure(model, x)
    mapped = lutra.approximate(network(), circuits)
    mapped.load_state_dict(model.state_dict())
    torch.save(model, file := io.BytesIO())
    file.seek(0)
    for other in mapped, copy.deepcopy(model), torch.load(file, weights_only=False):
        assert torch.equal(other(x), model(x))
    with pytest.raises(lutra.InputError, match="another multiplier"):
        lutra.approximate(network(), TRUNCATED).load_state_dict(model.state_dict())


def test_the_power_loss_is_the_programs_and_theta_stays_in_range(tmp_path):
    model = approximated(Structure(columns=4))
    (theta,) = lutra.theta_parameters(model)
    theta.data.copy_(torch.tensor([3, 0.5, 0.25, -1]))
    mapped = lutra.command("mul", "map", theta="1,0.5,0.25,0", output=tmp_path / "m.blif")
    assert lutra.power(model).item() == pytest.approx(mapped["model_power"])
    circuit = lutra.map_structure(model, examples("train", 32)[0])["0"]
    assert np.array_equal(circuit.table(), Multiplier.load(tmp_path / "m.blif").table())
    assert not lutra.theta_parameters(model)


def test_layers_are_chosen_by_name():
    model = approximated(TRUNCATED, exclude="3", keep_float="6")
    assert model[0].multiplier is TRUNCATED and model[3].left_exact
    assert type(model[6]) is nn.Linear
    with pytest.raises(lutra.InputError, match="typo"):
        lutra.approximate(network(), TRUNCATED, exclude="typo")
    with pytest.raises(lutra.InputError, match="calibrated already"):
        lutra.calibrate(model, examples("train", 8)[0])


def test_a_layer_keeps_its_sizes_and_takes_an_empty_batch():
    model = approximated(TRUNCATED)
    assert (model[3].out_channels, model[3].stride, model[6].in_features) == (16, (2, 2), 784)
    y = model(torch.empty(0, 1, 28, 28))
    y.sum().backward()
    assert y.shape == (0, 10) and not model[0].weight.grad.any()


def test_lost_hooks_are_named():
    model = network()
    model[3].register_forward_hook(lambda *_: None)
    with pytest.warns(UserWarning, match="forward hooks: 3$"):
        lutra.approximate(model, TRUNCATED)


def test_a_loader_of_keyword_arguments_calibrates_as_their_batch_does():
    x = examples("train", 64)[0]
    model = lutra.approximate(network(), TRUNCATED)
    with pytest.raises(lutra.InputError, match="differ in shape"):
        lutra.calibrate(model, DataLoader([x[0], x[1, :, 1:]]))
    with pytest.raises(TypeError, match="ndarray"):
        lutra.calibrate(model, x.numpy())
    lutra.calibrate(model, DataLoader([{"input": each, "file": "name"} for each in x], 24))
    assert torch.equal(model(x), approximated(TRUNCATED)(x))


def test_channels_last_and_autocast_change_no_integer():
    model, x = approximated(TRUNCATED)[3], torch.rand(2, 8, 14, 14)
    wanted = model(x)
    with torch.autocast("cpu"):
        y = model(x.contiguous(memory_format=torch.channels_last))
    assert torch.equal(y, wanted) and y.is_contiguous(memory_format=torch.channels_last)
    y.relu_().sum().backward()


@pytest.mark.parametrize(("keep_float", "swapped"), [((), 6), ("self_attn", 2)])
def test_a_fused_transformer_layer_does_not_skip_the_multiplier(keep_float, swapped):
    model, x = nn.TransformerEncoderLayer(16, 2, 32, 0, batch_first=True), torch.randn(8, 9, 16)
    lutra.approximate(model, Multiplier.generate(3), keep_float=keep_float)
    assert sum(isinstance(each, lutra.Layer) for each in model.modules()) == swapped
    lutra.calibrate(model, x)
    trained = model(x)
    with torch.no_grad():
        torch.testing.assert_close(model.eval()(x), trained, atol=1e-3, rtol=0)
