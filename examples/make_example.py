"""Rebuilds the example model and data from the full Fashion-MNIST files.

.conda/bin/python examples/make_example.py /usr/share/datasets/fashion-mnist
"""

import argparse
import gzip
import struct
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

HERE = Path(__file__).parent
SHIPPED_IMAGES = {"train": 3000, "t10k": 4000}
EPOCHS = 4
BATCH = 128


def read_split(folder: Path, split: str) -> tuple[Tensor, Tensor]:
    def read(name: str, header: int) -> Tensor:
        data = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return torch.from_numpy(np.frombuffer(data, np.uint8, offset=header).copy())

    return read("images-idx3", 16).view(-1, 28, 28), read("labels-idx1", 8)


def write_idx(path: Path, values: Tensor) -> None:
    header = struct.pack(f">HBB{values.dim()}I", 0, 8, values.dim(), *values.shape)
    path.write_bytes(gzip.compress(header + values.numpy().tobytes(), mtime=0))


def conv(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = conv(inputs, outputs, 3, stride)
        self.second = conv(outputs, outputs, 3)
        self.shortcut = nn.Identity() if stride == 1 else conv(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.second(torch.relu(self.first(x))) + self.shortcut(x))


def train(images: Tensor, labels: Tensor) -> nn.Module:
    model = nn.Sequential(
        conv(1, 16, 3),
        nn.ReLU(),
        Block(16, 16, 1),
        Block(16, 32, 2),
        Block(32, 64, 2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(64, 10),
    )
    optimiser = torch.optim.SGD(model.parameters(), 0.1, 0.9, weight_decay=5e-4)
    steps = EPOCHS * -(-len(images) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.1, steps)
    padded = nn.functional.pad(images, (3, 3, 3, 3))
    for _ in range(EPOCHS):
        for batch in torch.split(torch.randperm(len(images)), BATCH):
            top, left = torch.randint(7, (2,)).tolist()
            x = padded[batch, None, top : top + 28, left : left + 28] / 255
            optimiser.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(model(x), labels[batch].long()))
            optimiser.step()
            schedule.step()
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder with the four Fashion-MNIST files")
    source = parser.parse_args().source
    folder = HERE / "fashion-mnist"
    folder.mkdir(exist_ok=True)
    for split, count in SHIPPED_IMAGES.items():
        images, labels = read_split(source, split)
        write_idx(folder / f"{split}-images-idx3-ubyte.gz", images[:count])
        write_idx(folder / f"{split}-labels-idx1-ubyte.gz", labels[:count])
    torch.manual_seed(0)
    torch.onnx.export(
        train(*read_split(source, "train")),
        (torch.zeros(1, 1, 28, 28),),
        HERE / "fashion-cnn.onnx",
        input_names=["images"],
        output_names=["logits"],
        dynamic_axes={"images": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
