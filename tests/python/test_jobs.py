import json
import random
import re
import runpy
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from fashion import ROOT, examples, loader, network, save_arrays
from torch.utils.data import DataLoader, Dataset

import lutra
from lutra.data import LoaderExamples

QUICK = {"orderings": 1}


def in_top_two(outputs, targets):
    return (outputs.topk(2).indices == targets[:, None]).any(1)


@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
def test_an_exported_design_gives_the_modules_outputs_bit_for_bit(tmp_path):
    train, test = loader("train", 64), loader("t10k", 100)
    model = lutra.approximate(network(), lutra.Structure("5x6"), exclude="6")
    lutra.calibrate(model, train, compensate=True)
    with pytest.raises(lutra.InputError, match="map_structure"):
        lutra.export(model, network(), train, test, tmp_path / "out")
    lutra.map_structure(model, train)
    results = lutra.export(model, network(), train, test, tmp_path / "out", **QUICK)
    images, labels = examples("t10k", 100)
    outputs = model(images).detach()
    assert results["top1"] == (outputs.argmax(1) == labels).sum().item() > 60
    assert 0 < results["power_ratio"] < 1
    data = save_arrays(tmp_path / "data", test=(images, labels))
    lutra.command("eval", tmp_path / "out", data=data, logits=tmp_path / "y.npy")
    assert np.array_equal(np.load(tmp_path / "y.npy"), outputs)


def test_design_trains_on_the_users_loss_and_reports_their_metric(tmp_path):
    def loss(outputs, targets):
        return F.cross_entropy(outputs, targets) + 100

    sets = loader("train", 96), loader("t10k", 100)
    options = dict(method="tram", lambda_=1, epochs=1, loss=loss, metric=in_top_two, **QUICK)
    results = lutra.design(network(), *sets, tmp_path, **options)
    images, labels = examples("t10k", 100)
    assert results["float_top1"] == in_top_two(network()(images), labels).sum().item()
    assert results["metric"] == "score" and len(results["theta"]) == 8
    curves = json.loads((tmp_path / "design.json").read_text())["training"]
    assert all(100 < curve["loss"][0] < 103 for curve in curves)
    with pytest.raises(lutra.InputError, match="finished design"):
        lutra.design(network(), *sets, tmp_path, **options)


def test_the_search_holds_a_budget_in_the_users_metric(tmp_path):
    def confidence(outputs, targets):
        return outputs.softmax(1).gather(1, targets[:, None])[:, 0]

    sets = loader("train", 96), loader("t10k", 200)
    options = {"bits": "5x5", "epochs": 0, "max_drop": 3, "metric": confidence, **QUICK}
    results = lutra.design(network(), *sets, tmp_path, **options)
    images, labels = examples("t10k", 200)
    wanted = 100 * confidence(network()(images), labels).mean().item()
    assert results["float_top1"] == pytest.approx(wanted, abs=1e-3)
    assert results["held_out_drop"] < 3 and results["held_out_images"] == 100


@pytest.mark.parametrize("draw", [random.random, np.random.rand, lambda: torch.rand(()).item()])
def test_a_random_transform_depends_on_the_seed_and_the_example_alone(draw):
    class LaterOnesDraw(Dataset):
        def __len__(self):
            return 4

        def __getitem__(self, index):
            return torch.tensor(draw() if index >= 2 else 0.0), index

    def read(batches, seed):
        source = LoaderExamples(DataLoader(LaterOnesDraw(), 2))
        return torch.cat([source.batch(each, seed)[0][0] for each in batches])

    whole = read([[0, 1, 2, 3]], 7)
    draw()
    assert torch.equal(read([[0], [1, 2], [3]], 7), whole) and whole[2] != whole[3]
    assert not torch.equal(read([[0, 1, 2, 3]], 8), whole)


def test_design_names_what_is_wrong(tmp_path):
    sets = loader("train", 32), loader("t10k", 32)
    with pytest.raises(lutra.InputError, match="one finite score for each example"):
        lutra.design(network(), *sets, tmp_path, metric=lambda *_: torch.ones(()), **QUICK)
    with pytest.raises(lutra.InputError, match="DataLoader"):
        lutra.design(network(), *sets, tmp_path, mean=0.5)
    with pytest.raises(lutra.InputError, match="--max-drip"):
        lutra.design(network(), *sets, tmp_path, max_drip=1)
    with pytest.raises(lutra.InputError, match="--device cuda:99: .*CUDA"):
        lutra.design(network(), *sets, tmp_path, device="cuda:99")


@pytest.fixture
def run_example(monkeypatch, capsys):
    def run(name, *args):
        monkeypatch.setattr(sys, "argv", [name, *map(str, args)])
        runpy.run_path(str(ROOT / "examples/python" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_torchvision_example(run_example, tmp_path):
    printed = run_example("torchvision_cnn.py", "-o", tmp_path, "--steps", 2, "--images", 32)
    assert 0 < float(re.search(r"measured power: ([\d.]+)", printed)[1]) < 1
    assert (tmp_path / "multiplier.v").exists()


def test_the_gpt2_example(run_example):
    steps = re.findall(r"loss ([\d.]+), modelled power ([\d.]+)", run_example("gpt2_structure.py"))
    first, last = np.array([steps[0], steps[-1]], float)
    assert (last < first).all()
