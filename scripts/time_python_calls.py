"""Times the Python package's calls beside the kernel or the command under each.

PATH=build/bin:$PATH PYTHONPATH=build/python .conda/bin/python scripts/time_python_calls.py
"""

import json
import subprocess
import tempfile
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import lutra
from lutra import _core

MULTIPLIER = lutra.Multiplier.generate(8, truncate=6)


def best_seconds(call: Callable[[], object]) -> float:
    first = timeit.timeit(call, number=1)
    return min(first, *timeit.repeat(call, number=1, repeat=1 + min(200, int(0.2 / first))))


def report(case: str, ours: float, baseline: str, theirs: float) -> None:
    times = f"{1e3 * ours:9.3f} ms  {baseline:10} {1e3 * theirs:9.3f} ms"
    print(f"{case:40} {times}  {ours / theirs:5.2f}x", flush=True)


def program(*words: object) -> Any:
    command = ["lutra", *map(str, words), "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def time_gemm() -> None:
    table = _core.PackedTable(MULTIPLIER)
    for rows, outputs, depth in (7, 13, 29), (1, 1001, 1283), (197, 385, 1531), (31360, 67, 577):
        x, w = (
            np.random.randint(256, size=(each, depth), dtype=np.uint8) for each in (rows, outputs)
        )
        kernel = best_seconds(partial(table.gemm, x, w))
        for kind in np.uint8, np.int64:
            ours = best_seconds(
                partial(lutra.table_gemm, MULTIPLIER, x.astype(kind), w.astype(kind))
            )
            report(f"table_gemm {rows}x{outputs}x{depth}, {kind.__name__}", ours, "kernel", kernel)


def networks() -> dict[str, tuple[nn.Module, tuple[int, ...]]]:
    def stage(inputs: int, outputs: int) -> list[nn.Module]:
        return [
            nn.Conv2d(inputs, outputs, 3, 2, 1),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, 1, 1),
        ]

    cnn = *stage(3, 37), *stage(37, 75), *stage(75, 150), nn.Flatten(), nn.Linear(150 * 48, 10)
    mlp = nn.Linear(61, 301), nn.ReLU(), nn.Linear(301, 301), nn.ReLU(), nn.Linear(301, 10)
    return {"CNN": (nn.Sequential(*cnn), (3, 57, 43)), "MLP": (nn.Sequential(*mlp), (61,))}


def time_inference(name: str, model: nn.Module, shape: tuple[int, ...]) -> None:
    lutra.calibrate(lutra.approximate(model, MULTIPLIER), torch.randn(32, *shape))
    for batch in 1, 33, 330:
        x = torch.randn(batch, *shape)
        layers, y = [], x
        with torch.no_grad():
            for module in model.children():
                if isinstance(module, lutra.Layer):
                    image = module.as_image(y).contiguous(memory_format=torch.channels_last)
                    layers.append(partial(module.freeze().run, image))
                y = module(y)
            plain = best_seconds(partial(model, x))
        cpp = sum(map(best_seconds, layers))
        report(f"{name}, batch {batch}", plain, "C++ layers", cpp)
        with lutra.frozen(model):
            report(
                f"{name}, batch {batch}, frozen", best_seconds(partial(model, x)), "C++ layers", cpp
            )


def time_retraining(name: str, model: nn.Module, shape: tuple[int, ...], folder: Path) -> None:
    x = torch.randn(200_000 // max(10, int(np.prod(shape)) // 10), *shape)
    y = model(x).argmax(1)
    for split in "train", "test":
        np.savez(folder / f"{split}.npz", x=x.numpy(), y=y.numpy())
    file, circuit = folder / "model.onnx", folder / "multiplier.blif"
    torch.onnx.export(
        model, (x[:2],), file, dynamo=False, input_names=["x"], dynamic_axes={"x": {0: "batch"}}
    )
    MULTIPLIER.save(circuit)
    loader = DataLoader(TensorDataset(x, y), 256)
    options: dict[str, Any] = {"multiplier": circuit, "epochs": 2, "orderings": 1, "force": True}
    design = partial(lutra.design, model, loader, loader, folder / "out", **options)
    command = partial(
        lutra.command,
        "retrain",
        file,
        data=folder,
        output=folder / "out",
        threads=torch.get_num_threads(),
        **options,
    )
    report(
        f"design, {name} on {len(x)} examples",
        timeit.timeit(design, number=1),
        "retrain",
        timeit.timeit(command, number=1),
    )


def time_commands(folder: Path) -> None:
    for model, batch in ("llama2-7b", 1), ("llama2-13b", 80):
        ours = best_seconds(partial(lutra.simulate, model, batch=batch))
        theirs = best_seconds(partial(program, "sim", model, "--batch", batch))
        report(f"simulate {model}, batch {batch}", ours, "sim", theirs)
    for bits in "3x5", "8x8", "11x11":
        lutra.Multiplier.generate(bits, truncate=3).save(file := folder / "circuit.blif")
        ours = best_seconds(lambda: lutra.Multiplier.load(file).errors())  # noqa: B023
        theirs = best_seconds(partial(program, "mul", "info", file, "--no-power"))
        report(f"Multiplier.load and errors, {bits}", ours, "mul info", theirs)


def main() -> None:
    warnings.simplefilter("ignore", DeprecationWarning)
    torch.manual_seed(0)
    time_gemm()
    for name, (model, shape) in networks().items():
        time_inference(name, model, shape)
    with tempfile.TemporaryDirectory() as folder:
        time_commands(Path(folder))
        for name, (model, shape) in networks().items():
            time_retraining(name, model, shape, Path(folder))


if __name__ == "__main__":
    main()
