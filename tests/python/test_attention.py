import copy
import itertools

import numpy as np
import pytest
import torch
from fashion import save_arrays
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from torchvision.models import VisionTransformer

import lutra
from lutra.attention import Attention


@pytest.mark.filterwarnings("ignore:Support for mismatched")
@pytest.mark.parametrize("options", [{}, {"kdim": 5, "vdim": 7, "bias": False}])
@pytest.mark.parametrize(("batch", "batch_first"), [((3,), True), ((3,), False), ((), False)])
def test_split_attention_is_pytorchs(options, batch, batch_first):
    source = nn.MultiheadAttention(12, 2, batch_first=batch_first, **options)
    for parameter in source.parameters():
        nn.init.normal_(parameter, std=0.3)
    sizes = (4, 12), (6, source.kdim), (6, source.vdim)
    inputs = [torch.randn(*batch, *size) for size in sizes]
    if batch and not batch_first:
        inputs = [each.transpose(0, 1) for each in inputs]
    paddings = None, torch.arange(6) > torch.randint(6, (*batch, 1))
    masks = None, torch.ones(4, 6).triu(1).bool(), torch.randn(6 if batch else 2, 4, 6)
    for rest in itertools.product(paddings, (True, False), masks, (True, False)):
        torch.testing.assert_close(Attention(source)(*inputs, *rest), source(*inputs, *rest))


def test_attention_with_a_learned_key_stays_in_float():
    model = nn.Sequential(nn.MultiheadAttention(4, 2, add_bias_kv=True), nn.Linear(4, 4))
    with pytest.warns(UserWarning, match="stay in float: 0$"):
        lutra.approximate(model, lutra.Multiplier.generate(8))
    assert not isinstance(model[0].out_proj, lutra.Layer)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_a_torchvision_transformer_exports_with_every_layer_in_integers(tmp_path):
    reference = VisionTransformer(8, 4, 1, 2, 16, 32, num_classes=3).eval()
    nn.init.normal_(reference.heads.head.weight)
    images = torch.randn(32, 3, 8, 8)
    labels = reference(images).argmax(1)
    loader = DataLoader(TensorDataset(images, labels), 16)
    model = lutra.approximate(copy.deepcopy(reference), lutra.Multiplier.generate(5))
    lutra.calibrate(model, loader)
    lutra.export(model, reference, loader, loader, tmp_path / "out", orderings=1)
    data = save_arrays(tmp_path / "data", test=(images, labels))
    lutra.command("eval", tmp_path / "out", data=data, logits=tmp_path / "y.npy")
    outputs = model(images).detach()
    assert (outputs - reference(images)).abs().max() > 0.05
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), outputs, atol=1e-4)
